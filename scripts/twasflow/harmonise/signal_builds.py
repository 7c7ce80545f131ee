"""Whether published signals are on the build of the annotation.

builds.json holds where a few genes lie on each build, and how far GRCh38 moved each stretch of
GRCh37. `make gene-weights` writes it.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twasflow.data.guides import Guides
from twasflow.data.sites import sites_of
from twasflow.errors import InputError
from twasflow.harmonise.chromosome_ends import LENGTHS
from twasflow.qc import ENOUGH_TO_JUDGE, QcRow, warning

BUILDS_FILE = Path(__file__).with_name("builds.json")
BUILDS = ("GRCh37", "GRCh38")
# Annotations of one build agree this well on a landmark, and the builds differ by far more.
LANDMARK_BASES = 30_000
# Leads that fit neither build pass the first once in a thousand times. Those on the right build
# pass the second more seldom still.
_SURE_Z, _SUSPECT_Z = 3.1, 2.0


@cache
def _known() -> dict[str, Any]:
    return json.loads(BUILDS_FILE.read_text())


def annotation_build(genes: pd.DataFrame) -> str | None:
    landmarks = pd.DataFrame(_known()["landmarks"], columns=["symbol", "chrom", *BUILDS])
    both = genes.astype({"symbol": "str", "chrom": "str"}).merge(landmarks)
    middle = (both["start"] + both["stop"]) / 2
    votes = {build: int((abs(middle - both[build]) < LANDMARK_BASES).sum()) for build in BUILDS}
    best = max(votes, key=votes.__getitem__)
    return best if votes[best] > len(both) / 2 else None


def judge_build(
    path: str, leads: pd.DataFrame, build: str | None, genes: pd.DataFrame, its_build: str | None
) -> list[QcRow]:
    """`build` is what the user says of the leads, and `its_build` what is known of `genes`.

    The genes' `coding` is the probability that each codes for a protein.
    """
    if build and its_build and build != its_build:
        raise InputError(
            f"{path} is on {build}, but `genes:` is on {its_build}. Give a `genes:` on {build}."
        )
    if not (build := build or its_build):
        return []
    other = BUILDS[1 - BUILDS.index(build)]
    fix = f"Check the signals' build, and give a `genes:` on it. This one is taken as {build}."
    if len(beyond := leads[leads["pos"] > leads["chrom"].map(LENGTHS[build])]):
        place = f"{beyond['chrom'].iloc[0]}:{beyond['pos'].iloc[0]}"
        raise InputError(f"{path}: {place} lies past the end of its chromosome on {build}. {fix}")
    z = _gain_by_moving(leads, genes, other) if its_build and len(leads) >= ENOUGH_TO_JUDGE else 0
    text = f"its signals seem to be on {other}: moved from there, they lie nearer to genes. {fix}"
    if z > _SURE_Z:
        raise InputError(f"{path}: {text}")
    return [warning(path, text, len(leads), "signals")] * bool(z > _SUSPECT_Z)


def _gain_by_moving(leads: pd.DataFrame, genes: pd.DataFrame, from_build: str) -> float:
    """A paired z-score. Neighbouring leads move alike, so one in each megabase counts."""
    sites, shifts = np.array(_known()["shifts"], np.int64).T
    guides = Guides(sites, shifts) if from_build == "GRCh38" else _reversed(sites, shifts)
    given = sites_of(leads["chrom"], leads["pos"])
    given = given[np.unique(given // 1_000_000, return_index=True)[1]]
    coding = genes[genes["coding"] > 0.5]
    moved = given + np.nan_to_num(guides.shifts(given))
    gain = _closeness(moved, coding) - _closeness(given, coding)
    return gain.sum() / max(np.sqrt(gain @ gain), 1)


def _reversed(sites: np.ndarray, shifts: np.ndarray) -> Guides:
    order = np.argsort(sites + shifts)
    return Guides((sites + shifts)[order], -shifts[order])


def _closeness(sites: np.ndarray, genes: pd.DataFrame) -> np.ndarray:
    """GWAS hits favour the insides and the ends of protein-coding genes."""
    starts, stops = (np.sort(sites_of(genes["chrom"], genes[end])) for end in ("start", "stop"))
    ends = np.r_[-np.inf, np.sort(np.r_[starts, stops]), np.inf]
    after = ends.searchsorted(sites)
    to_end = np.log1p(
        np.minimum(np.minimum(ends[after] - sites, sites - ends[after - 1]), 3e5) / 1e3
    )
    inside = starts.searchsorted(sites, "right") > stops.searchsorted(sites)
    return -to_end * (2 - inside)
