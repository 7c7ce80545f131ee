"""Round a cohort's statistics to their sampling error.

With more digits, two sets of statistics that differ by one person spell out that one's genotypes.
"""

import numpy as np


def _rounded(values: np.ndarray, most: np.ndarray | float) -> np.ndarray:
    """To the coarsest of the steps 1, 2, 5, 10 and so on that is at most `most`."""
    decade = 10 ** np.floor(np.log10(most))
    step = decade * np.select([most >= 5 * decade, most >= 2 * decade], [5, 2], 1)
    # Adding zero turns -0 into 0.
    return np.rint(values / step) * step + 0.0


def rounded_frequency(frequency: np.ndarray, n: int) -> np.ndarray:
    return _rounded(frequency, np.sqrt(frequency * (1 - frequency) / (2 * n)))


def rounded_error(error: np.ndarray, n: int) -> np.ndarray:
    """A standard error is itself known to one part in the root of 2n. Half of that is kept."""
    return _rounded(error, error / np.sqrt(8 * n))


def rounded_z(z: np.ndarray, n: int) -> np.ndarray:
    """To about what one person adds, as fine-mapping a large cohort needs more than a tenth."""
    return _rounded(z, min(2 / np.sqrt(n), 0.08))


def significant(values: np.ndarray, digits: int) -> np.ndarray:
    """For what is computed from rounded statistics. Zero and NaN stay."""
    with np.errstate(divide="ignore", invalid="ignore"):
        step = 10 ** np.maximum(np.floor(np.log10(abs(values))) + 1 - digits, -307)
    return np.where(abs(values) > 1e-300, np.rint(values / step) * step, values)
