"""A panel's molecular traits, each with its models in all tissues, dealt into packs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.data.genes import unversioned

# LeafCutter numbers an intron's cluster anew in each tissue.
_CLUSTER = re.compile(r"clu_\d+(_[-+?]|_NA)?")


@dataclass(frozen=True)
class MolecularTrait:
    panel: str
    # Rows of the panel's models.
    models: np.ndarray
    chrom: int
    # Its transcription start twice, else its gene's ends, else NaN.
    start: float
    stop: float
    # Those, widened to where the panel puts the trait itself: an intron, say.
    near: tuple[int, int]
    # Each model's number among the panel's tissues.
    tissues: np.ndarray


def tissue_numbers(models: pd.DataFrame) -> np.ndarray:
    return models.groupby(["tissue", "modality"]).ngroup().to_numpy()


def traits_of_pack(models: pd.DataFrame, pack: int, n_packs: int) -> Iterator[MolecularTrait]:
    """In the genome's order, so that neighbours share genotypes. Takes a panel's joined models."""
    tissues = tissue_numbers(models)[models["status"] == "ok"]
    models = models[models["status"] == "ok"]
    several = models.duplicated(["gene", "tissue"]).groupby(models["gene"]).transform("any")
    own_id = models["model"].map(lambda name: _CLUSTER.sub("", unversioned(name)))
    name = own_id.where(several | (models["modality"].str.lower() != "expression"), "")
    placed = models["placed_by"] != "weights"
    table = pd.DataFrame(
        {
            "chrom": models["chrom"].map({name: at for at, name in enumerate(CHROMOSOMES, 1)}),
            "place": models.groupby("gene")["anchor"].transform("min"),
            "gene": models["gene"],
            "name": name,
            "has_z": models["stop_at"] > models["first"],
        }
    )
    number = table.groupby(list(table.columns)).ngroup().to_numpy()
    ends = [models["tss"].fillna(models[end]).where(placed) for end in ("start", "stop")]
    start, stop = (end.to_numpy(float, na_value=np.nan) for end in ends)
    panel, index = models["panel"].tolist(), models.index.to_numpy()
    anchors = models["anchor"].to_numpy(float)
    order, chrom = np.argsort(number, kind="stable"), table["chrom"].to_numpy()
    bounds = np.append(np.flatnonzero(np.diff(number[order], prepend=-1)), len(order))
    for at in np.flatnonzero(bounds[:-1] * n_packs // max(len(order), 1) == pack):
        rows = order[bounds[at] : bounds[at + 1]]
        one = rows[0]
        places = [start[one], stop[one], *anchors[rows]]
        near = int(np.nanmin(places)), int(np.nanmax(places))
        place = int(chrom[one]), start[one], stop[one], near
        yield MolecularTrait(panel[one], index[rows], *place, tissues[rows])
