"""A trait's z-scores on the genotypes' variants: from summary statistics, or from a cohort."""

from dataclasses import dataclass

from twasflow.settings import MetaSource, PhenotypeSource, SumstatsSource, Trait
from twasflow.workflow import costs
from twasflow.workflow.step import Job, Options, inputs, step
from twasflow.workflow.steps.genotypes import GenotypeSet
from twasflow.workflow.steps.panels import PlacedPanel, panel_inputs


@dataclass(frozen=True)
class Scoring:
    """The job that gives a trait's z-scores, and a cohort's trait's null model."""

    job: Job
    null_model: Job | None = None

    @property
    def is_cohort(self) -> bool:
        return self.null_model is not None


@step(
    costs.sumstats,
    "z.npy sampling.rec errors.npy summary.rec qc.json checksums_to.json",
    priority=10,
)
def sumstats(
    source: SumstatsSource,
    reference: GenotypeSet,
    shares: list[float] | None,
    chromosomes: list[str],
) -> Options:
    """Read a GWAS and match it to the reference. Early, so that a bad file stops a run soon."""
    return {
        "source": source,
        "checksums_of": inputs("trait", source.path, source.liftover),
        "variants": reference.job.variants,
        "build": reference.source.build,
        "chromosomes": chromosomes,
        **({"manifest": reference.job.manifest, "shares": shares} if reference.members else {}),
    }


@step(
    costs.by_input(mb=(1200, 5), minutes=(10, 0.01)),
    "z.npy sampling.rec summary.rec qc.json estimates.npy pooling.rec",
    priority=10,
)
def meta_analysis(trait: Trait, mixture: GenotypeSet, matched: list[Job]) -> Options:
    """Pool a trait's separate GWAS, allowing for their scales and for people that they share."""
    assert isinstance(trait.source, MetaSource)
    names = ("z", "sampling", "errors", "summary", "qc")
    return {
        "trait": trait.name,
        **mixture.files,
        **{f"study_{name}": [job.outputs[name] for job in matched] for name in names},
        "studies": [
            {
                "name": study.name,
                "reference": trait.references.index(study.reference),
                "on_build": job.options["build"] == mixture.source.build,
            }
            for study, job in zip(trait.source.studies, matched, strict=True)
        ],
    }


@step(costs.null_model, "outcome.rec null.rec qc.json checksums_to.json", priority=10)
def null_model(
    source: PhenotypeSource,
    cohort: GenotypeSet,
    structure: Job,
    panels: list[PlacedPanel],
    chromosomes: list[str],
) -> Options:
    """Fit a cohort's trait on its covariates, without the people who trained its panels."""
    trained = [(file, panel.donors) for panel in panels if panel.donors for file in panel.files]
    files = inputs("trait", *source.files)
    return {
        "source": source,
        "checksums_of": files,
        "people_in": files,
        "manifest": cohort.job.manifest,
        "structure": structure.structure,
        "expression": [panel_inputs(file, chromosomes)[0] for file, _ in trained],
        "donors": [donors.job.manifest for _, donors in trained],
    }


@step(costs.scores, "scores.{pack}.rec")
def scores(cohort: GenotypeSet, fitted: Job, n_packs: int) -> Options:
    """Score one share of the variants."""
    return cohort.files | {"null": fitted.null, "packs": n_packs, "n_packs": n_packs}


@step(costs.by_input(mb=(1000, 6), minutes=(10, 0.02)), "z.npy information.npy gwas.tsv.gz qc.json")
def gwas(cohort: GenotypeSet, fitted: Job, scored: Job) -> Options:
    """Gather the scores into z-scores and a GWAS-SSF table."""
    return {
        "label": fitted.options["source"].phenotype,
        "variants": cohort.job.variants,
        "scores": scored.scores.of_all_packs(),
        "outcome": fitted.outcome,
        "null": fitted.null,
    }
