"""A cohort's relatives and ancestry. They are about people, and stay in the cache."""

from dataclasses import dataclass, replace

import numpy as np

from twasflow.cohort.ancestry import Components, find_components, spans_enough
from twasflow.cohort.kinship import THIRD_DEGREE, chance_kinship, kinships
from twasflow.cohort.markers import MAX_MARKERS, Markers
from twasflow.cohort.unrelated import unrelated
from twasflow.data.phenotype import Pairs
from twasflow.qc import QcRow, warning

# A leading component with more noise than this leaves confounding behind.
_ROUGH = 0.1
_DEGREES = {
    2**-3.5: "relatives of the third degree",
    2**-2.5: "relatives of the second degree or beyond",
    2**-1.5: "siblings, parents and more distant relatives",
    0.5: "all but identical twins and repeated samples",
}


@dataclass(frozen=True)
class Structure:
    pairs: Pairs
    components: Components
    qc: list[QcRow]

    @classmethod
    def none(cls, n_people: int) -> "Structure":
        return cls(Pairs.joined([]), Components.none(n_people), [])

    def with_search(
        self, name: str, markers: Markers, planes: np.ndarray, pairs: Pairs
    ) -> "Structure":
        qc = _describe_search(
            name, pairs, markers, chance_kinship(markers, planes), planes.shape[1]
        )
        return replace(self, pairs=pairs, qc=self.qc + qc)

    def with_families(
        self, name: str, planes: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> "Structure":
        """Of these pairs, each in one family, add those that the markers do not show unrelated."""
        values = kinships(planes, first, second)[0]
        # A family id is evidence in itself, so no margin is left for chance.
        related = ~(values < THIRD_DEGREE)
        found = Pairs(first[related], second[related], np.fmax(values[related], THIRD_DEGREE))
        text = (
            f"KING's .kin0 has no pair within a family. Of those {len(first):,}, the genotypes "
            f"leave {len(found.first):,} as relatives"
        )
        qc = [*self.qc, QcRow(name, "kinship", planes.shape[1], 0, text, "people")]
        return replace(self, pairs=Pairs.joined([self.pairs, found]), qc=qc)

    def with_components(
        self, name: str, markers: Markers, planes: np.ndarray, pcs: int | str
    ) -> "Structure":
        n_people = planes.shape[1]
        if not spans_enough(markers):
            text = (
                "The genotypes cover too little of the genome to tell ancestry from LD, so no "
                "principal components were added. Give them as covariates, and set `pcs: 0`."
            )
            return replace(self, qc=[*self.qc, warning(name, text, n_people, "people")])
        everyone = np.ones(n_people, bool)
        found = find_components(markers, planes, unrelated(self.pairs, everyone, everyone), pcs)
        kind = "that reflect ancestry" if pcs == "auto" else "computed"
        text = f"principal components {kind}: {len(found.noise)}"
        qc = [QcRow(name, "ancestry", n_people, 0, text, "people")]
        if found.noise[:1].sum() > _ROUGH and len(markers.variants) < MAX_MARKERS / 2:
            text = (
                f"The people differ in ancestry, which these genotypes measure only roughly "
                f"({found.noise[0]:.0%} of the first component is noise), so some inflation may "
                "remain. Give principal components of the whole genome as covariates."
            )
            qc.append(warning(name, text, n_people, "people"))
        return replace(self, components=found, qc=self.qc + qc)


def _describe_search(
    name: str, pairs: Pairs, markers: Markers, chance: float, n_people: int
) -> list[QcRow]:
    """What was found from the genotypes, and what could not have been."""
    count, least = f"{len(markers.variants):,} independent markers", max(chance, THIRD_DEGREE)
    fix = "Give the cohort a `kinship` file, or analyse more chromosomes."
    if chance >= 0.5:
        text = f"Relatives were not removed: {count} are too few to tell them from chance. {fix}"
        return [warning(name, text, n_people, "people")]
    text = f"{len(pairs.first):,} pairs have a kinship over {least:.3f}, on {count}"
    rows = [QcRow(name, "kinship", n_people, 0, text, "people")]
    if chance > THIRD_DEGREE:
        missed = next(words for bound, words in _DEGREES.items() if chance < bound)
        text = (
            f"The genotypes cover too little of the genome to tell all degrees of kinship. Only "
            f"certain relatives were removed, and {missed} may remain. {fix}"
        )
        rows.append(warning(name, text, n_people, "people"))
    return rows
