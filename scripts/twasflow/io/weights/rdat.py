"""R's files, above all a model's .wgt.RDat."""

from dataclasses import dataclass

import numpy as np

from twasflow.io.weights.r_objects import RObject, read_objects

_OBJECTS = ["snps", "wgt.matrix", "cv.performance", "hsq", "N.tot"]
_LEAST_GIVEN = 0.9
_LEAST_SQUARE = 0.25


class UnusableModel(Exception):
    """Its argument is the model's status."""


@dataclass(frozen=True)
class FusionModel:
    method: str
    r2: float | None
    hsq: float | None
    n: float | None
    # For each variant with a weight or a z-score: chrom, id, position, and both alleles.
    variants: np.ndarray
    # On standardised genotypes.
    weight: np.ndarray
    # Marginal z-scores; NaN where the file has none.
    z: np.ndarray


def _scores(performance: RObject | None, methods: list[str]) -> np.ndarray:
    """The rsq and the pval of each method; NaN where there is none.

    As in FUSION.assoc_test.R, any row whose name holds `pval` counts, and the least is taken.
    """
    scores = np.full((2, len(methods)), np.nan)
    if performance is None or len(performance.cells(object)) < 2:
        return scores
    rows, names = performance.labels()
    rsq, pval = ([at for at, name in enumerate(rows) if part in name] for part in ("rsq", "pval"))
    if not pval:
        rsq, pval = [0], [1]
    table = performance.cells(np.float64)
    values = [np.fmax.reduce(table[rsq], initial=np.nan), np.fmin.reduce(table[pval])]
    if not set(methods) <= set(names) and len(names) == len(methods):
        names = methods
    for index, method in enumerate(methods):
        if method in names:
            scores[:, index] = [row[names.index(method)] for row in values]
    return scores


def _first_number(found: RObject | None) -> float | None:
    try:
        value = float(found.vectors[0][0]) if found else np.nan
    except (IndexError, TypeError, ValueError):
        return None
    return value if np.isfinite(value) else None


def _marginal_z(matrix: np.ndarray, methods: list[str]) -> np.ndarray:
    """The column top1, unless its maker kept only the best variants or wrote effects there."""
    if "top1" in methods:
        z = matrix[:, methods.index("top1")]
        z = np.where(z == 0, np.nan, z)
        given = z[~np.isnan(z)]
        # Even without an eQTL, z-scores have a mean square of 1. Effects stay far below it.
        if len(given) >= max(_LEAST_GIVEN * len(z), 2) and np.mean(given**2) > _LEAST_SQUARE:
            return z
    return np.full(len(matrix), np.nan)


def read_rdat(path: str, method: str | None) -> FusionModel:
    """The weights of `method`, or of the one that cross-validated best."""
    try:
        objects = read_objects(path, _OBJECTS)
        snps = objects["snps"].cells(object)[:, [0, 1, 3, 4, 5]]
        matrix = objects["wgt.matrix"].cells(np.float64)
        _, methods = objects["wgt.matrix"].labels()
        rsq, pval = _scores(objects.get("cv.performance"), methods)
        hsq, n = (_first_number(objects.get(name)) for name in ("hsq", "N.tot"))
    except (LookupError, ValueError, TypeError) as error:
        raise UnusableModel("unreadable_file") from error
    if len(snps) != len(matrix) or np.isinf(matrix).any():
        raise UnusableModel("unreadable_file")

    if method is None:
        if np.isnan(pval).all():
            raise UnusableModel("no_cv_performance")
        # Of equal p-values, such as those that underflow to 0, FUSION too takes the first.
        best = int(np.nanargmin(pval))
    elif method.lower() in methods:
        best = methods.index(method.lower())
    else:
        raise UnusableModel("method_missing")
    weight, z = np.nan_to_num(matrix[:, best]), _marginal_z(matrix, methods)
    used = (weight != 0) | ~np.isnan(z)
    r2 = float(rsq[best]) if np.isfinite(rsq[best]) else None
    return FusionModel(methods[best], r2, hsq, n, snps[used], weight[used], z[used])


def read_rds_matrix(path: str) -> np.ndarray:
    """The one matrix of an .RDS file. Raises ValueError if it holds none."""
    try:
        return read_objects(path, [None])[None].cells(np.float64)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError("it holds no plain numeric matrix") from error
