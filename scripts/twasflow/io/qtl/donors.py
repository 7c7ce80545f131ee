"""Keep apart the people in whom weights are trained and those in whom they are tested.

Weights fit their donors' noise too. In those same people, a trait that merely correlates with
expression would seem to follow its genetic part.
"""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from twasflow.io.qtl.expression import donors_with_expression, find_people


def training_people(path: str, people: Sequence[str], cohort: Sequence[str] | None) -> list[str]:
    """The ids of the donors' genotypes, `people`, with "" for those who are kept for testing.

    Where the donors in the file `path` are most of the tested `cohort`, half of them are kept.
    """
    if cohort is None:
        return list(people)
    donors = donors_with_expression(path, people)
    places = find_people([people[at] for at in donors], cohort)
    if 2 * np.count_nonzero(places >= 0) <= len(cohort):
        return list(people)
    # By the id alone, so that a person is on the same side in every tissue and panel.
    kept = {
        donor
        for donor, place in zip(donors.tolist(), places.tolist(), strict=True)
        if place >= 0 and hashlib.sha256(cohort[place].encode()).digest()[0] % 2
    }
    return ["" if at in kept else name for at, name in enumerate(people)]


def trained_in(panels: Iterable[tuple[str, Sequence[str]]], cohort: Sequence[str]) -> list[int]:
    """The places in `cohort` of those who train any of these files, given with their `people`."""
    names: set[str] = set()
    for path, people in panels:
        training = training_people(path, people, cohort)
        names |= {training[at] for at in donors_with_expression(path, training)}
    return sorted(set(find_people(list(names), cohort).tolist()) - {-1})
