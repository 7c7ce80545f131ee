"""LAPACK's routines report a failure only in their last result."""

from typing import Any

import numpy as np


def checked(results: tuple[Any, ...]) -> Any:
    """The other results, or the one."""
    *values, status = results
    if status:
        raise np.linalg.LinAlgError(f"LAPACK ended with status {status}")
    return values[0] if len(values) == 1 else values
