"""One model's .wgt.RDat. The only module that uses pyreadr, which is under the AGPL."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyreadr


class UnusableModel(Exception):
    """Its argument is the model's status."""


@dataclass(frozen=True)
class FusionModel:
    method: str
    r2: float | None
    # For each non-zero weight, on standardised genotypes: chrom, id, position, and both alleles.
    variants: np.ndarray
    weight: np.ndarray


def _scores(performance: pd.DataFrame | None, methods: list[str]) -> np.ndarray:
    """The rsq and the pval of each method; NaN where there is none."""
    scores = np.full((2, len(methods)), np.nan)
    if performance is None or len(performance) < 2:
        return scores
    rows = [str(name).lower() for name in performance.index]
    order = [rows.index("rsq"), rows.index("pval")] if {"rsq", "pval"} <= set(rows) else [0, 1]
    values = performance.to_numpy(np.float64)[order]
    names = [str(name).lower() for name in performance.columns]
    if isinstance(performance.columns, pd.RangeIndex) and len(names) == len(methods):
        names = methods
    for index, method in enumerate(methods):
        if method in names:
            scores[:, index] = values[:, names.index(method)]
    return scores


def read_rdat(path: str, method: str | None) -> FusionModel:
    """The weights of `method`, or of the one that cross-validated best."""
    try:
        with warnings.catch_warnings(action="ignore"):
            objects = pyreadr.read_r(path, use_objects=["snps", "wgt.matrix", "cv.performance"])
        snps = objects["snps"].to_numpy(object)[:, [0, 1, 3, 4, 5]]
        matrix = objects["wgt.matrix"].to_numpy(np.float64)
        methods = [str(name).lower() for name in objects["wgt.matrix"].columns]
        rsq, pval = _scores(objects.get("cv.performance"), methods)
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
    weight = np.nan_to_num(matrix[:, best])
    used = np.flatnonzero(weight)
    if methods[best] == "top1" and len(used):
        # This column holds every variant's marginal z-score.
        used = abs(weight).argmax(keepdims=True)
    r2 = float(rsq[best]) if np.isfinite(rsq[best]) else None
    return FusionModel(methods[best], r2, snps[used], weight[used])
