"""The one way to compile a function with numba. Importing this takes half a second."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba.core.caching import FunctionCache

_UNUSABLE = (OSError, EOFError, pickle.UnpicklingError)


class _OptionalCache(FunctionCache):
    """numba has no public way to go on when its cache is full or damaged."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(*_UNUSABLE):
            return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(*_UNUSABLE):
            super().save_overload(signature, code)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """numba.njit, with sums in any order, and kept on disk wherever that is possible."""
    # Unlike nodes that compile at the same moment must not write to the same cache file.
    function.__qualname__ += "_" + get_host_cpu_name()
    kernel: Any = numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy")(function)
    # Raised where neither the installation nor the home folder can be written to.
    with suppress(RuntimeError):
        kernel._cache = _OptionalCache(function)
    return kernel


@compiled
def decay(x: float) -> np.float32:
    """exp(-x) for x >= 0, to 1e-5. Unlike the library's, it lets loops be vectorised."""
    t = min(np.float32(x), np.float32(60)) * np.float32(-1 / 64)
    y = np.float32(1 / 120) + t * np.float32(1 / 720)
    y = np.float32(1 / 6) + t * (np.float32(1 / 24) + t * y)
    y = np.float32(1) + t * (np.float32(1) + t * (np.float32(1 / 2) + t * y))
    for _ in range(6):
        y *= y
    return y
