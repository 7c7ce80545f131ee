"""Whether a GWAS leaves a panel's models testable. It may cover some regions only."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from twasflow.constants import CONSTANTS
from twasflow.data.catalogue import Catalogue
from twasflow.data.sites import position_of, sites_of
from twasflow.qc import QcRow, refuse_if_gutted

# A GWAS's region ends where it has no variant for this long, and reaches a little past its last.
_GAP_BASES, _REACH_BASES = 200_000, 25_000
LEAST_MODELS = 5


def in_regions(tested: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Which spans lie within one region of the ascending `tested`. All are site keys."""
    if not len(tested):
        return np.zeros(len(first), bool)
    starts = np.flatnonzero(np.diff(tested, prepend=-_GAP_BASES) > _GAP_BASES)
    stops = np.append(starts[1:], len(tested)) - 1
    region = np.searchsorted(tested[starts], first + _REACH_BASES, side="right") - 1
    return (region >= 0) & (last <= tested[stops][region] + _REACH_BASES)


def refuse_if_untested(
    path: str, catalogue: Catalogue, z: np.ndarray, twas: pd.DataFrame, least: Mapping[str, float]
) -> None:
    """`least` is each panel's `min_tested`, and `path` the trait's file."""
    variants, models = catalogue.variants, catalogue.models
    sites = sites_of(variants["chrom"], variants["pos"])
    models = models[(models["status"] == "ok") & (models["present"] >= CONSTANTS.min_coverage)]
    # These rows are those of the weights with a margin.
    first, last = sites[models["first_row"]], sites[models["stop_row"] - 1]
    middle = first - position_of(first) + models["anchor"].to_numpy(int)
    span = (
        np.minimum(first + CONSTANTS.margin_bases, middle),
        np.maximum(last - CONSTANTS.margin_bases, middle),
    )
    models = models[in_regions(sites[~np.isnan(z)], *span)]
    for panel, lost in (twas["status"][models.index] == "low_coverage").groupby(models["panel"]):
        if len(lost) >= LEAST_MODELS:
            reason = f"of the panel {panel}, whose variants it lacks and cannot impute"
            row = QcRow(path, "models", int((~lost).sum()), int(lost.sum()), reason, "models")
            fix = (
                "Use the full, imputed GWAS: an untested gene leaves its signal to its neighbours. "
                "To go on all the same, lower the panel's `min_tested:`."
            )
            refuse_if_gutted(path, [row], fix, least[str(panel)])
