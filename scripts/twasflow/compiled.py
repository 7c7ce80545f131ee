"""The one way to compile a function with numba. Importing this takes half a second."""

import hashlib
import inspect
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_UNUSABLE = (OSError, EOFError, pickle.UnpicklingError)


class _OptionalCache(FunctionCache):
    """numba has no public way to go on when its cache is full or damaged."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own would first load its whole compiler. Finished code needs only the runtime.
        rtsys.initialize(context)
        with suppress(*_UNUSABLE):
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        try:
            super().save_overload(signature, code)
        except _UNUSABLE:
            # numba writes its index first, which may now point at another signature's code.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def _is_numeric(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_numeric, value))
    return isinstance(value, int | float | np.generic | np.ndarray)


@cache
def _source_digest(module: Any) -> str:
    """Of all that a module's kernels may have built in: its text, and what it has imported."""
    digest = hashlib.sha256(numba.__version__.encode() + Path(__file__).read_bytes())
    digest.update(Path(module.__file__).read_bytes())
    for name, value in vars(module).items():
        if _is_numeric(value):
            digest.update(name.encode() + pickle.dumps(value))
        elif type(value).__module__.startswith("numba."):
            # A kernel or an intrinsic.
            home = inspect.getmodule(getattr(value, "__wrapped__", None))
            if home and home is not module:
                digest.update(_source_digest(home).encode())
    return digest.hexdigest()[:12]


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """numba.njit, with sums in any order, and kept on disk wherever that is possible."""
    # Unlike nodes that compile at the same moment must not write to the same cache file.
    # numba itself would miss a change in a kernel or a constant of another file.
    sources = _source_digest(inspect.getmodule(function))
    function.__qualname__ += f"_{get_host_cpu_name()}_{sources}"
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
