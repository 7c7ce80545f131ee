"""A cohort's relatives and ancestry, found by the run's own steps where the cohort is small."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace

from twasflow.cohort.structure import Structure
from twasflow.io.genotypes import genotype_files
from twasflow.io.genotypes.index import index_genotypes
from twasflow.io.kinship import listed_pairs, pairs_within_families
from twasflow.io.store import read_record
from twasflow.settings import GenotypeSource, StructureSettings
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.jobs import kinship, markers, structure

# A few seconds of work.
_MOST_PEOPLE, _MOST_BYTES = 5000, 10_000_000


def find_structure(
    source: GenotypeSource,
    settings: StructureSettings,
    people: list[str],
    chromosomes: Sequence[str],
    report: CheckReport,
) -> Structure:
    files = [file for part in source.parts.values() for file in genotype_files(part)]
    is_small = len(people) <= _MOST_PEOPLE and sum(map(os.path.getsize, files)) <= _MOST_BYTES
    if settings.needs_markers and is_small and not report.quick:
        found = _as_in_a_run(source, settings, list(chromosomes))
        report.note(*(row.reason for row in found.qc))
        return replace(found, qc=[])
    found = listed_structure(settings, people, report)
    if settings.lacks_families:
        pairs_within_families(source, people)
    if settings.searches or settings.lacks_families:
        report.note("the run will look for relatives in the genotypes, and leave them out")
    if settings.pcs:
        report.note("the run will add any principal components that these covariates lack")
    if settings.needs_markers:
        report.left_to_run(f"finding the relatives and ancestry of {source.name}")
    return found


def listed_structure(
    settings: StructureSettings, people: list[str], report: CheckReport
) -> Structure:
    found = Structure.none(len(people))
    if settings.kinship:
        pairs, (row,) = listed_pairs("", settings.kinship, people)
        found = replace(found, pairs=pairs)
        report.note(row.reason)
    return found


def _as_in_a_run(
    source: GenotypeSource, settings: StructureSettings, chromosomes: list[str]
) -> Structure:
    with tempfile.TemporaryDirectory() as folder:
        manifest, variants = index_genotypes(source, chromosomes, folder)
        chosen = {"markers": f"{folder}/markers.rec", "planes": f"{folder}/markers.npy"}
        pairs, output = f"{folder}/pairs.rec", f"{folder}/structure.rec"
        markers.run(manifest=manifest, variants=variants, **chosen)
        if settings.searches:
            kinship.run(pack=0, n_packs=1, pairs=pairs, **chosen)
        structure.run(
            source=source,
            settings=settings,
            manifest=manifest,
            structure=output,
            pairs=[pairs],
            **chosen,
        )
        return read_record(output, Structure)
