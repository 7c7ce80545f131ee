"""UCSC chain files, as a function that lifts whole arrays of positions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from twasflow.data.sites import CHROMOSOME_BASES
from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import chromosome_numbers
from twasflow.io.text import open_text, refuse_large


@dataclass(frozen=True)
class Chain:
    """Aligned stretches in sites, sorted by `first`."""

    first: np.ndarray
    last: np.ndarray
    # Where `first` lands, or 0 on another contig; from there, positions go by `direction`.
    target: np.ndarray
    direction: np.ndarray

    def __call__(self, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lifted sites (0 unless exactly one stretch holds the site), and which turn strand."""
        begun = np.searchsorted(self.first, sites, side="right")
        ended = np.searchsorted(np.sort(self.last), sites)
        # With one stretch open at a site, it is the one that reaches furthest of those begun.
        furthest = np.maximum.accumulate(self.last)
        holder = np.maximum.accumulate(np.arange(len(furthest)) * (self.last == furthest))
        at = holder[begun - 1]
        lifted = (begun - ended == 1) & (self.target[at] > 0)
        moved = self.target[at] + self.direction[at] * (sites - self.first[at])
        return moved * lifted, lifted & (self.direction[at] < 0)


def _stretches(header: list[str], numbers: list[str]) -> np.ndarray:
    source, target = chromosome_numbers(pa.array([header[2], header[7]])).tolist()
    size, source_gap, target_gap = np.array([*numbers, 0, 0], np.int64).reshape(-1, 3).T
    source_end = int(header[5]) + np.cumsum(size + source_gap)
    if source_end[-1] != int(header[6]):
        raise ValueError("a chain is cut short")
    first = source * CHROMOSOME_BASES + source_end - size - source_gap + 1
    offset = int(header[10]) + np.cumsum(size + target_gap) - size - target_gap
    direction = -1 if header[9] == "-" else 1
    # A minus-strand chain counts from the far end of its target.
    landing = target * CHROMOSOME_BASES + (offset + 1 if direction > 0 else int(header[8]) - offset)
    columns = [first, first + size - 1, landing * (target > 0), np.full(len(size), direction)]
    return np.column_stack(columns)[: len(size) * (source > 0)]


def read_chain(path: str | Path) -> Chain:
    chains: list[tuple[list[str], list[str]]] = []
    refuse_large(path)
    try:
        with open_text(path) as stream:
            for line in stream:
                if line.startswith("chain"):
                    chains.append((line.split(), []))
                elif line.strip() and not line.startswith("#"):
                    chains[-1][1].extend(line.split())
        stretches = np.concatenate([_stretches(*chain) for chain in chains])
        if not len(stretches):
            raise ValueError("no chain starts on a chromosome")
    except (ValueError, IndexError, OverflowError, InputError) as error:
        raise InputError(
            f"{path}: not a whole chain file. Give `liftover:` a UCSC chain "
            "such as hg38ToHg19.over.chain.gz."
        ) from error
    # Some chains list every alignment twice, for 22 and for chr22. This also sorts them.
    return Chain(*np.ascontiguousarray(np.unique(stretches, axis=0).T))
