"""A trait's GWAS (before a run, only its first rows), or its phenotype."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from twasflow.cohort.structure import Structure
from twasflow.cohort.trait import common_enough, judge_rarity, prepare_trait
from twasflow.harmonise.gwas_alignment import FrequencyMismatch
from twasflow.io.phenotypes.read import read_phenotype
from twasflow.io.qtl.donors import trained_in
from twasflow.io.sumstats.matched import MatchedSumstats, match_sumstats
from twasflow.io.sumstats.pooled import PooledReferences
from twasflow.io.sumstats.read import Sumstats, iter_sumstats, read_sumstats
from twasflow.methods.protocol import find_method
from twasflow.settings import PhenotypeSource, StructureSettings, SumstatsSource, Trait
from twasflow.workflow.check.cohorts import listed_structure
from twasflow.workflow.check.genotypes import Extent, Survey
from twasflow.workflow.check.report import CheckReport
from twasflow.workflow.check.sampling import compare_with_genotypes, confirmed
from twasflow.workflow.jobs.learn import read_priors

SAMPLE_ROWS = 200_000
# How far to look for the chosen chromosomes, where the first rows are on others.
SEARCH_ROWS = 3_000_000
_ENOUGH_ROWS = 1000


def check_trait(
    trait: Trait,
    survey: Survey,
    chromosomes: Sequence[str],
    report: CheckReport,
    structure: Callable[[StructureSettings], Structure] | None = None,
    donors: Sequence[tuple[str, list[str]]] = (),
) -> np.ndarray | None:
    """Returns z-scores on the surveyed variants, if it is known which are missing.

    For a cohort's trait, `donors` has each file of expression and the people of its genotypes.
    """
    if isinstance(trait.source, SumstatsSource):
        matched = check_gwas(trait.name, trait.source, survey, chromosomes, report)
        return matched.z if matched else None
    assert isinstance(trait.source, PhenotypeSource)
    whole: list[np.ndarray] = []
    report.section(f"Trait {trait.name}: {trait.source.path}")
    with report.collecting():
        if survey.people is None:
            report.note("not checked until the cohort's people can be read")
        else:
            structure = structure or partial(listed_structure, people=survey.people, report=report)
            whole += _check_phenotype(trait.source, survey, structure, donors, report)
    return whole[-1] if whole else None


def check_gwas(
    trait: str,
    source: SumstatsSource,
    survey: Survey,
    chromosomes: Sequence[str],
    report: CheckReport,
    pooled: PooledReferences | None = None,
) -> MatchedSumstats | None:
    """Returns the GWAS on the surveyed variants, if it was read whole."""
    whole: list[MatchedSumstats] = []
    report.section(f"Trait {trait}: {source.path}")
    with report.collecting():
        _check_sumstats(source, survey, chromosomes, report, whole, pooled)
    return whole[-1] if whole else None


def check_priors(trait: Trait, methods: Sequence[str], report: CheckReport) -> None:
    for method in map(find_method, methods):
        if trait.priors and getattr(method, "priors_file", None) == "priors.json":
            learner: Any = method()
            with report.collecting():
                learner.learn([], [["any", "expression"]], read_priors(trait.priors))


def _check_phenotype(
    source: PhenotypeSource,
    survey: Survey,
    structure: Callable[[StructureSettings], Structure],
    donors: Sequence[tuple[str, list[str]]],
    report: CheckReport,
) -> list[np.ndarray]:
    assert survey.people
    phenotype = read_phenotype(source, survey.people)
    report.note(*phenotype.notes)
    found, trained = structure(source.structure), trained_in(donors, survey.people)
    trait = prepare_trait(source, phenotype, found, len(survey.people), trained)
    report.findings(trait.qc)
    frequency = survey.frequencies.frequency
    if (measured := ~np.isnan(frequency)).any():
        report.findings(judge_rarity(source.phenotype, frequency[measured], trait.people))
    if not (len(measured) and measured.all()):
        return []
    return [np.where(common_enough(frequency, trait.people), 0, np.nan)]


def _rows_read(sumstats: Sumstats) -> int:
    return sumstats.qc[0].kept


def _read_through(source: SumstatsSource, chromosomes: Sequence[str]) -> Sumstats:
    """The last batch, once the whole file has passed the reader."""
    return deque(iter_sumstats(source, chromosomes), maxlen=1)[0]


def _check_sumstats(
    source: SumstatsSource,
    survey: Survey,
    chromosomes: Sequence[str],
    report: CheckReport,
    whole: list[MatchedSumstats],
    pooled: PooledReferences | None,
) -> None:
    first_rows = cache(partial(read_sumstats, source))
    start = confirmed(
        lambda: first_rows(tuple(chromosomes), SAMPLE_ROWS),
        lambda: _read_through(source, chromosomes),
    )
    roles = {role: " or ".join(names) for role, names in start.columns.roles.items()}
    effect = roles.get("effect_allele")
    report.note(
        f"layout: {start.layout}",
        *[f"effect allele: the column {effect}"] * bool(effect),
        f"columns: {', '.join(f'{role} = {name}' for role, name in roles.items())}",
    )
    known, surveyed = survey.known, tuple(survey.chromosomes)
    if known is None:
        return

    measured = not np.isnan(survey.frequencies.frequency).any()
    if not measured:
        report.sampled("the genotypes' allele frequencies")

    def match(limit: int | None) -> list[str]:
        def read() -> Iterator[Sumstats]:
            return iter([first_rows(surveyed, limit)]) if limit else iter_sumstats(source, surveyed)

        try:
            matched = match_sumstats(source, read, known, survey.frequencies, survey.build, pooled)
        except FrequencyMismatch as error:
            # Any sample of the variants tells a mixture.
            if pooled and not limit:
                report.problem(str(error))
                return []
            if limit or measured:
                raise
            report.warn(f"In a sample of the genotypes' variants: {error}")
            return []
        if limit is None and survey.extent is not Extent.FRAGMENT:
            report.findings(matched.qc)
            whole.append(matched)
        return matched.notes

    def match_sample() -> list[str]:
        for limit in (SAMPLE_ROWS, SEARCH_ROWS):
            sample = first_rows(surveyed, limit)
            if _rows_read(sample) < limit:
                return match(None)
            report.sampled(source.path)
            if len(sample.table) >= _ENOUGH_ROWS:
                return [f"in its first {limit:,} rows:", *match(limit)]
        return [f"not compared: its first {limit:,} rows are on other chromosomes"]

    def match_whole() -> list[str]:
        return match(None)

    compare_with_genotypes(
        match_sample if report.quick else match_whole, match_whole, survey, report
    )
