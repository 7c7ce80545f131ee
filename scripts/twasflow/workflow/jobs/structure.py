"""Gather a cohort's relatives, and compute its principal components."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from twasflow.cohort.markers import Markers
from twasflow.cohort.structure import Structure
from twasflow.data.phenotype import Pairs
from twasflow.io.genotypes import Genotypes
from twasflow.io.kinship import listed_pairs, pairs_within_families
from twasflow.io.store import read_array, read_record, write_records
from twasflow.settings import GenotypeSource, StructureSettings


def run(
    *,
    source: GenotypeSource,
    settings: StructureSettings,
    manifest: str,
    structure: str,
    markers: str = "",
    planes: str = "",
    pairs: Sequence[str] = (),
) -> None:
    """The last three are given only where `settings` needs them."""
    genotypes, name = Genotypes(manifest), source.name
    found = Structure.none(genotypes.n_people)
    if settings.kinship:
        listed, qc = listed_pairs(name, settings.kinship, genotypes.people)
        found = replace(found, pairs=listed, qc=qc)
    if settings.needs_markers:
        chosen, bits = read_record(markers, Markers), read_array(planes)
    if settings.lacks_families:
        found = found.with_families(name, bits, *pairs_within_families(source, genotypes.people))
    if settings.searches:
        searched = Pairs.joined([read_record(path, Pairs) for path in pairs])
        found = found.with_search(name, chosen, bits, searched)
    if settings.pcs:
        found = found.with_components(name, chosen, bits, settings.pcs)
    for row in found.qc:
        logging.info("%s", row.reason)
    write_records(structure, [found])
