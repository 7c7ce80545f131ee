"""Gather a cohort's relatives, and compute its principal components."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from twasflow.cohort.markers import Markers
from twasflow.cohort.structure import Structure
from twasflow.data.phenotype import Pairs
from twasflow.io.genotypes import Genotypes
from twasflow.io.kinship import listed_pairs
from twasflow.io.store import read_array, read_record, write_records
from twasflow.settings import StructureSettings


def run(
    *,
    name: str,
    settings: StructureSettings,
    manifest: str,
    structure: str,
    markers: str = "",
    planes: str = "",
    pairs: Sequence[str] = (),
) -> None:
    """The last three are given only where `settings` needs them."""
    genotypes = Genotypes(manifest)
    found = Structure.none(genotypes.n_people)
    if settings.kinship:
        listed, qc = listed_pairs(name, settings.kinship, genotypes.people)
        found = replace(found, pairs=listed, qc=qc)
    if settings.searches or settings.pcs:
        chosen, bits = read_record(markers, Markers), read_array(planes)
    if settings.searches:
        searched = Pairs.joined([read_record(path, Pairs) for path in pairs])
        found = found.with_search(name, chosen, bits, searched)
    if settings.pcs:
        found = found.with_components(name, chosen, bits, settings.pcs)
    for row in found.qc:
        logging.info("%s", row.reason)
    write_records(structure, [found])
