"""Memory and time for a job, from the size of its inputs, growing with each attempt."""

from collections.abc import Callable
from typing import Any


def scaled(base: float, per_input_mb: float) -> Callable[[Any, Any, int], int]:
    def need(wildcards: Any, input: Any, attempt: int) -> int:
        return int((base + per_input_mb * input.size_mb) * 2 ** (attempt - 1))

    return need
