"""One block of one trait, with all that its sentences and its figure need beyond the tables."""

from dataclasses import dataclass

import numpy as np

from twasflow.results.choice import Chosen
from twasflow.results.rows import Row
from twasflow.results.signals import ListedSignal, Marker


@dataclass(frozen=True)
class TwasSource:
    """Where a tested gene's TWAS z comes from."""

    # The signals that give it, in any block, and that z given their leads.
    signals: list[ListedSignal]
    z_without: float
    # The standard deviation of z at its eQTLs from noise and the polygenic background.
    spread: float


@dataclass(frozen=True)
class EqtlTrack:
    context: str
    # By variant: eQTL z-scores, "measured" or "fitted", or else the "weights".
    values: np.ndarray
    source: str


@dataclass(frozen=True)
class Gwas:
    """The variants around a block, by position. What is not known is NaN."""

    positions: np.ndarray
    z: np.ndarray
    # With the lead variant.
    r2: np.ndarray
    outlier: np.ndarray
    # Given the predicted expression of the featured genes.
    conditional_z: np.ndarray


@dataclass(frozen=True)
class Region(Chosen):
    block: Row
    gwas: Gwas
    lead: Marker | None
    # Its z given the leads of the signals around it; NaN if there are none.
    lead_left: float
    # The eQTLs of the `featured` genes.
    tracks: dict[str, EqtlTrack]
    # By gene, for those `explained`. None where the LD was not read.
    sources: dict[str, TwasSource | None]
    # Of the best models of the genes `shown`.
    correlation: np.ndarray
