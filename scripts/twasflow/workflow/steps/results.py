"""Genome-wide tables, the gene step and the reports."""

from dataclasses import replace

from twasflow.methods.genes.weights import shipped_weights
from twasflow.methods.protocol import LearningMethod, find_method
from twasflow.settings import Settings, SignalTrait
from twasflow.workflow import costs
from twasflow.workflow.step import Job, Options, Step, inputs, step
from twasflow.workflow.steps.analysis import Analysis
from twasflow.workflow.steps.panels import aligned_files

# A kind of trait has its own rule, since its tables differ.
TABLE_RULES = {
    "sumstats": "trait_tables",
    "studies": "meta_analysis_tables",
    "quantitative": "quantitative_tables",
    "binary": "binary_tables",
}
# A trait's tables with their types and row numbers lie here, as NAME.parquet.
FRAMES = "{cache}/tables/{results}.{job}"
_OF_EVERY_TRAIT = {
    "gene_frames": f"{FRAMES}/genes/",
    "summary": "{outdir}/{job}/summary.json",
    "record": "{outdir}/{job}/run.json",
}


@step(costs.by_input(mb=(3000, 0), minutes=(30, 0)), "gene_inputs/")
def gene_inputs(settings: Settings) -> Options:
    """Read the annotation, the gene sets and the coding variants."""
    return {
        "genes": next(iter(inputs("genes", settings.genes)), None),
        "gene_sets": inputs("gene_sets", *settings.gene_sets),
        "coding": next(iter(inputs("coding", settings.coding)), None),
    }


@step(costs.by_input(mb=(1500, 4), minutes=(20, 0.03)), _OF_EVERY_TRAIT)
def trait_tables(
    analysis: Analysis, methods: list[str], annotation: Job | None, recorded: Options
) -> Options:
    """Gather a trait's blocks for genome-wide q-values, and weigh the genes near each signal."""
    design, study, null_model = analysis.design, analysis.study.job, analysis.study.null_model
    own = {each.job for each in design.genotypes.members}
    homes = [panel.home.job for panel in design.panels if panel.home.job not in own]
    filtered = dict.fromkeys([design.genotypes.job, *homes])
    aligned = [job for panel in design.panels for job in panel.aligned]
    learned = {name: job for name, job in analysis.learned.items() if name in methods}
    copies = {_priors_file(name): job.priors for name, job in learned.items()}
    return {
        "trait": analysis.trait.name,
        **design.catalogue,
        "also_check": design.genotypes.job.manifest,
        "z": study.z,
        "study": [null_model.outcome, study.information] if null_model else [study.summary],
        "pooling": study.outputs.get("pooling"),
        "estimates": study.outputs.get("estimates"),
        "twas": analysis.twas.twas.of_all_packs(),
        **_method_results(analysis, methods),
        "qc": [
            *(job.qc for job in [*filtered, *aligned]),
            design.windows.design_qc,
            *(job.qc for job in (null_model, study) if job),
        ],
        "checksums": [
            job.checksums_to for job in analysis.twas.lineage if "checksums_to" in job.outputs
        ],
        "copies": copies | ({"gwas.tsv.gz": study.gwas} if null_model else {}),
        "has_signals": "joint" in methods,
        "gene_inputs": annotation and annotation.gene_inputs,
        "gene_scores": inputs("gene_scores", *analysis.trait.gene_scores),
        "fdr": recorded["fdr"],
        "constants": [shipped_weights(), recorded],
    }


@step(costs.by_input(mb=(1500, 2), minutes=(10, 0.01)), _OF_EVERY_TRAIT)
def signal_genes(trait: SignalTrait, annotation: Job, recorded: Options) -> Options:
    """Weigh the genes near each published signal, which has no expression to weigh."""
    return {
        "trait": trait,
        "reads": [*inputs("trait", trait.signals), *inputs("gene_scores", *trait.gene_scores)],
        "gene_inputs": annotation.gene_inputs,
        "constants": [shipped_weights(), recorded],
    }


def methods_for(kind: str, settings: Settings) -> list[str]:
    kind = "sumstats" if kind == "studies" else kind
    return [name for name in settings.methods if kind in find_method(name).trait_kinds]


def table_steps(settings: Settings) -> dict[str, Step]:
    """For each kind of trait, and for "signals", the step with all the tables that it publishes."""
    has_joint = "joint" in settings.methods
    of_genes = ["genes.tsv", "qc.tsv", "methods.md"]
    of_signals = ["calls.tsv", "signals.tsv", "candidates.tsv"]
    of_signals += ["gene_sets.tsv"] if settings.gene_sets else []

    def with_tables(base: Step, name: str, **names: list[str]) -> Step:
        paths = {option: [f"{{outdir}}/{{job}}/{n}" for n in own] for option, own in names.items()}
        return replace(base, name=name, makes=base.makes | paths)

    steps = {"signals": with_tables(signal_genes, "signal_genes", tables=of_genes + of_signals)}
    of_genes += [*of_signals, "eqtl_effects.tsv"] if has_joint else []
    base = replace(trait_tables, makes=trait_tables.makes | {"frames": f"{FRAMES}/frames/"})
    for kind, rule in TABLE_RULES.items():
        tables = ["twas.tsv", "blocks.tsv", "imputed.tsv"]
        for method in map(find_method, methods_for(kind, settings)):
            tables += [f"{name}.tsv" for name in method.tables if name != "signals"]
            tables += [method.priors_file] if issubclass(method, LearningMethod) else []
        tables += ["studies.tsv"] if kind == "studies" and has_joint else []
        tables += ["gwas.tsv.gz"] if kind in ("quantitative", "binary") else []
        steps[kind] = with_tables(base, rule, tables=tables, gene_tables=of_genes)
    return steps


def _priors_file(method: str) -> str:
    return getattr(find_method(method), "priors_file")  # noqa: B009


def _method_results(analysis: Analysis, methods: list[str]) -> Options:
    found: Options = {}
    for name in methods:
        if learned := analysis.learned.get(name):
            found |= {f"{name}_results": learned.posteriors, f"{name}_priors": learned.priors}
        else:
            found[f"{name}_results"] = analysis.fits[name].fits.of_all_packs()
    return found


def cached_results(analysis: Analysis, methods: list[str], tables: Job) -> Options:
    """What the cache holds of a trait, for its report and for Python."""
    design, n_packs = analysis.design, analysis.design.ld.n_packs
    by_pack = {"windows": design.pack["windows"], "thinning": design.ld.thinning}
    by_pack |= {"twas": analysis.twas.twas, "backgrounds": analysis.twas.backgrounds}
    by_pack |= {f"{name}_fits": analysis.fits[name].fits for name in methods}
    by_pack |= analysis.linearised.outputs if analysis.study.is_cohort else {}
    return {
        **design.catalogue,
        "manifest": design.genotypes.job.manifest,
        "transfers": design.windows.transfers,
        "panel_values": aligned_files(*design.panels)["panel_values"],
        "z": analysis.study.job.z,
        "in_sample": analysis.study.is_cohort,
        **({} if analysis.study.is_cohort else {"sampling": analysis.study.job.sampling}),
        **{name: output.of_all_packs(n_packs) for name, output in by_pack.items()},
        **_method_results(analysis, methods),
        "frames": tables.frames,
        "gene_frames": tables.gene_frames,
    }


# After every table that is ready to be made, so that a failure here holds up none.
@step(
    costs.by_input(mb=(1500, 2), minutes=(15, 0.02)),
    {"report": "{outdir}/{job}/report.html"},
    module="report",
    priority=-1,
)
def trait_report(tables: Job, cached: Options, settings: Options, outdir: str) -> Options:
    """Draw a trait's figures and write its page."""
    return {
        **settings,
        **{name: tables.outputs[name] for name in _OF_EVERY_TRAIT},
        "cache": cached,
        # No output, as Snakemake would delete the folder with a user's own files in it.
        "figures": f"{outdir}/{tables.name}/figures",
    }


def _across(traits: list[Job]) -> Options:
    return {"rows": [job.summary for job in traits], "frames": [job.gene_frames for job in traits]}


@step(
    costs.by_input(mb=(500, 1), minutes=(5, 0.01)),
    {"summary": "{outdir}/summary.tsv", "genes": "{outdir}/genes.tsv"},
    local=True,
)
def summary(traits: list[Job]) -> Options:
    """Count what each method found, and follow each called gene across the traits."""
    return _across(traits)


@step(
    costs.by_input(mb=(500, 1), minutes=(5, 0.01)),
    {"page": "{outdir}/index.html"},
    priority=-1,
    local=True,
)
def index(traits: list[Job], fdr: float) -> Options:
    """List the traits, each with a link to its report, and draw their genes side by side."""
    return _across(traits) | {"fdr": fdr}
