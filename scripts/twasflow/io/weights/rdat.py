"""R's files, above all a model's .wgt.RDat. Only this module uses pyreadr, which is AGPL."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyreadr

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


def _scores(performance: pd.DataFrame | None, methods: list[str]) -> np.ndarray:
    """The rsq and the pval of each method; NaN where there is none.

    As in FUSION.assoc_test.R, any row whose name holds `pval` counts, and the least is taken.
    """
    scores = np.full((2, len(methods)), np.nan)
    if performance is None or len(performance) < 2:
        return scores
    rows = [str(name).lower() for name in performance.index]
    rsq, pval = ([at for at, name in enumerate(rows) if part in name] for part in ("rsq", "pval"))
    if not pval:
        rsq, pval = [0], [1]
    table = performance.to_numpy(np.float64)
    values = [np.fmax.reduce(table[rsq], initial=np.nan), np.fmin.reduce(table[pval])]
    names = [str(name).lower() for name in performance.columns]
    if not set(methods) <= set(names) and len(names) == len(methods):
        names = methods
    for index, method in enumerate(methods):
        if method in names:
            scores[:, index] = [row[names.index(method)] for row in values]
    return scores


def _first_number(found: pd.DataFrame | None) -> float | None:
    if found is None or found.empty:
        return None
    value = float(pd.to_numeric(found.iloc[:1, 0], errors="coerce").iloc[0])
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
        with warnings.catch_warnings(action="ignore"):
            objects = pyreadr.read_r(path, use_objects=_OBJECTS)
        snps = objects["snps"].to_numpy(object)[:, [0, 1, 3, 4, 5]]
        matrix = objects["wgt.matrix"].to_numpy(np.float64)
        methods = [str(name).lower() for name in objects["wgt.matrix"].columns]
        rsq, pval = _scores(objects.get("cv.performance"), methods)
        hsq, n = (_first_number(objects.get(name)) for name in ("hsq", "N.tot"))
    except (
        pyreadr.PyreadrError,
        pyreadr.LibrdataError,
        LookupError,
        ValueError,
        TypeError,
    ) as error:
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
        return pyreadr.read_r(path)[None].to_numpy(np.float64)
    except (pyreadr.PyreadrError, pyreadr.LibrdataError, KeyError, TypeError) as error:
        raise ValueError("it holds no plain numeric matrix") from error
