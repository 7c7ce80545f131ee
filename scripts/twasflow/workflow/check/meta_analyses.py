"""A pooled GWAS against its mixture of references, and separate studies against each other."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from twasflow.harmonise.gwas_alignment import Frequencies
from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.harmonise.references import unite
from twasflow.harmonise.variant_ids import variant_sites
from twasflow.io.genotypes.index import SCHEMA
from twasflow.io.sumstats.pooled import PooledReferences
from twasflow.methods.meta_analysis import plan_pooling, study_on
from twasflow.qc import WARNING
from twasflow.settings import MetaSource, SumstatsSource, Trait
from twasflow.workflow.check.genotypes import Extent, Survey
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.check.traits import check_gwas


def is_meta_analysis(trait: Trait) -> bool:
    return bool(trait.other_references or trait.parts)


def check_meta_analysis(
    trait: Trait, surveys: Mapping[str, Survey], chromosomes: Sequence[str], report: CheckReport
) -> None:
    own = {name: surveys[name] for name in trait.references}
    with report.collecting():
        if isinstance(trait.source, MetaSource):
            _check_studies(trait, trait.source, own, chromosomes, report)
        elif isinstance(trait.source, SumstatsSource):
            _check_pooled(trait, trait.source, own, chromosomes, report)


def _table(survey: Survey) -> pa.Table:
    """As a run's table of variants, with no spread where the frequency was not measured."""
    assert survey.variants
    spreads = np.where(np.isnan(survey.frequencies.frequency), np.nan, survey.spreads)
    table = survey.variants.append_column("sd", [spreads.astype(float)])
    table = table.append_column("minor_count", [survey.frequencies.minor_count.astype(float)])
    return table.cast(SCHEMA)


def _is_whole(survey: Survey) -> bool:
    return survey.extent is Extent.ALL and not np.isnan(survey.frequencies.frequency).any()


def _check_pooled(
    trait: Trait,
    source: SumstatsSource,
    surveys: dict[str, Survey],
    chromosomes: Sequence[str],
    report: CheckReport,
) -> None:
    first = surveys[trait.genotypes]
    if any(np.isnan(survey.frequencies.frequency).all() for survey in surveys.values()):
        unknown = Survey(first.build, None, None, first.frequencies, Extent.FRAGMENT)
        check_gwas(trait.name, source, unknown, chromosomes, report)
        report.left_to_run(f"finding the mixture of {trait.name}")
        return
    union, members, qc = unite({name: _table(survey) for name, survey in surveys.items()})
    extent = Extent.ALL
    if all(map(_is_whole, surveys.values())):
        report.findings(row for row in qc if row.step == WARNING)
    else:
        # A variant that was not measured would pass for one that does not vary.
        shared, extent = members.rows.min(axis=0) >= 0, Extent.SOME_CHROMOSOMES
        union, members = union.filter(shared), members.on(shared)
    frequencies = Frequencies(*(union[name].to_numpy() for name in ("frequency", "minor_count")))
    mixed = Survey(
        first.build, None, KnownVariants(union.select(KNOWN_COLUMNS)), frequencies, extent
    )
    people = np.array([survey.frequencies.n_people for survey in surveys.values()])
    pooled = PooledReferences(members, people, trait.shares)
    check_gwas(trait.name, source, mixed, chromosomes, report, pooled)


def _check_studies(
    trait: Trait,
    source: MetaSource,
    surveys: dict[str, Survey],
    chromosomes: Sequence[str],
    report: CheckReport,
) -> None:
    read = [
        (study, check_gwas(trait.name, study.source, surveys[study.reference], chromosomes, report))
        for study in source.studies
    ]
    if not (all(matched for _, matched in read) and all(map(_is_whole, surveys.values()))):
        report.left_to_run(f"comparing the scales and the people of the studies of {trait.name}")
        return
    report.section(f"Trait {trait.name}: its studies together")
    union, members, joined = unite({name: _table(survey) for name, survey in surveys.items()})
    scores = [
        study_on(
            members,
            study.name,
            trait.references.index(study.reference),
            own.z,
            own.se,
            own.sampling,
            own.summary,
        )
        for study, own in read
        if own
    ]
    qc = plan_pooling(scores, members.variances, variant_sites(union), trait.name)[1]
    report.note(*(row.reason for row in qc if row.step == "study"))
    report.findings(row for row in [*joined, *qc] if row.step == WARNING)
