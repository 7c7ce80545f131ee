# Folders, and the rules' look-ups from a job's wildcards to its files and settings.

import re
from pathlib import Path

from twasflow.methods.protocol import LearningMethod, find_method
from twasflow.settings import TRAIT_KINDS
from twasflow.workflow.commands import export, files, settings, step
from twasflow.workflow.costs import Costs
from twasflow.workflow.inputs import inputs_within, refuse_overwriting, trait_results
from twasflow.workflow.keys import KEY_PATTERN
from twasflow.workflow.paths import Paths, whole
from twasflow.workflow.record import trait_settings, trait_sources
from twasflow.workflow.resources import memory, minutes, scaled
from twasflow.workflow.stamps import Stamps

OUT = Path(launch.nearby(plan.settings.outdir))
CACHE = launch.nearby(plan.settings.cachedir)
LOGS = OUT / "logs"
BENCHMARKS = OUT / "benchmarks"
CHROMOSOMES = plan.settings.chromosomes
paths = Paths(CACHE)
stamps = Stamps(plan)
costs = Costs(plan, stamps)
export(CACHE)


wildcard_constraints:
    genotypes=KEY_PATTERN,
    part=KEY_PATTERN,
    panel=KEY_PATTERN,
    fitting=KEY_PATTERN,
    gene_pack=r"\d+",
    design=KEY_PATTERN,
    annotation=KEY_PATTERN,
    study=KEY_PATTERN,
    analysis=KEY_PATTERN,
    trait="|".join(map(re.escape, plan.trait_names)),
    pack=r"\d+",
    options=KEY_PATTERN,
    priors=KEY_PATTERN,


def paths_at(wildcards, **keys):
    """The cache as one job sees it. What its wildcards leave open, such as packs, gives lists."""
    return paths.where(**plan.keys_for(dict(wildcards.items())) | keys)


def needs(*names, keys={}, **renamed):
    """A rule's inputs from the cache, by their names in workflow/paths.py."""
    return unpack(lambda wildcards: paths_at(wildcards, **keys).named(*names, **renamed))


# For panels.smk.


def panel_sources(wildcards):
    """Weights are imported once. A QTL study is too large to keep, and is read for each use."""
    if plan.panels[wildcards.panel].kind == "weights":
        return paths.where(panel=wildcards.panel).named("panel")
    donors = plan.donors(wildcards.panel, wildcards.genotypes)
    if not donors:
        return {}
    found = paths.where(genotypes=donors.key).named(donors="manifest", donor_variants="variants")
    if plan.genotypes[wildcards.genotypes].source.is_tested:
        found["cohort"] = paths.where(genotypes=wildcards.genotypes).manifest
    return found


def donor_files(wildcards):
    file = plan.panels[wildcards.panel]
    return stamps.panel_files(wildcards.panel) if file.kind == "expression" else []


def fitting_sources(wildcards):
    fitting = plan.fittings[wildcards.fitting]
    at = paths.where(genotypes=wildcards.genotypes, **fitting.keys)
    found = at.named("manifest", "variants", *PANEL_FILES)
    if donors := plan.donors(fitting.panels[0], wildcards.genotypes):
        found["donors"] = paths.where(genotypes=donors.key).manifest
    return found | ({"genes": plan.settings.genes} if plan.settings.genes else {})


def table_sources(wildcards):
    genotypes, panels, fittings = plan.weight_tables[wildcards.table]
    found = paths.where(genotypes=genotypes.key, panel=panels).named("variants", *PANEL_FILES)
    if plan.settings.genes and wildcards.table.startswith("trained/"):
        found["genes"] = plan.settings.genes
    return found | {"fits": plan.eqtl_fits(genotypes.key, fittings, paths)}


# For windows.smk.


def design_sources(wildcards):
    design = plan.designs[wildcards.design]
    genes = {"genes": plan.settings.genes} if plan.settings.genes else {}
    fits = plan.eqtl_fits(design.genotypes.key, design.fittings, paths)
    return {"blocks": launch.nearby(design.blocks), "fits": fits, **genes}


# For structure.smk.


def structure_inputs(wildcards):
    structure = plan.structures[wildcards.structure]
    names = ["manifest"]
    if structure.settings.needs_markers:
        names += ["markers", "planes"]
    if structure.settings.searches:
        names += ["pairs"]
    return paths_at(wildcards).named(*names)


# For scores.smk.


def study_sources(wildcards):
    return [*stamps.study_files(wildcards.study), stamps.study(wildcards.study)]


def donor_sources(wildcards):
    study = plan.studies[wildcards.study]
    donors = [plan.donors(panel, study.genotypes.key) for panel in study.trained]
    return {"donors": paths.where(genotypes=[each.key for each in donors]).manifest}


def checksummed(wildcards):
    return stamps.study_files(wildcards.study)


# For twas.smk.


def loci(linearised_at):
    """The inputs that make a pack's loci."""

    def inputs(wildcards):
        own = {"linearised": f"{linearised_at}_scores"} if in_sample(wildcards) else {}
        return paths_at(wildcards).named("thinning", "manifest", "variants", "tissues", "z", **own)

    return unpack(inputs)


def in_sample(wildcards):
    return plan.analyses[wildcards.analysis].study.is_cohort


# For fine_mapping.smk.


def fit_settings(method):
    return lambda w: settings(
        method=method,
        options=plan.options(method, plan.analyses[w.analysis]),
        fine_map_mhc=plan.settings.fine_map_mhc,
        windows=paths_at(w).windows,
        in_sample=in_sample(w),
    )


def backgrounds(method):
    """Of all the packs, if the method needs them."""
    names = ["backgrounds"] * find_method(method).needs_background
    return unpack(lambda w: paths_at({"analysis": w.analysis}).named(*names))


def learn_settings(method):
    return lambda w: settings(
        method=method,
        options=plan.options(method, plan.analyses[w.analysis]),
        given=plan.given_priors(method, plan.analyses[w.analysis]),
    )


# For tables.smk.


def trait_files(wildcards):
    return plan.trait_files(wildcards.trait, paths)


def table_inputs(wildcards):
    at, found = paths_at(wildcards), trait_files(wildcards)
    names = ["models", "block_table", "variants", "tissues", "gene_table", "heavy", "z", "twas"]
    names += [name for name in found if name.endswith(("_results", "_priors"))]
    people = [at.people_qc] if found["in_sample"] else []
    return {
        **{name: found[name] for name in names},
        "qc": [at.genotypes_qc, *at.panel_qc, at.design_qc, *people, at.study_qc],
        "study": [at.outcome, at.information] if found["in_sample"] else [at.gwas_summary],
        "checksums": [at.study_checksums, at.design_checksums],
        "also_check": at.manifest,
    }


def all_tables(wildcards):
    wanted = [
        stamps.summaries(),
        f"{OUT}/summary.tsv",
        f"{OUT}/genes.tsv",
        *(f"{OUT}/{name}.tsv.gz" for name in plan.weight_tables),
    ]
    for name in plan.trait_names:
        tables = [f"{OUT}/{name}/{file}" for file in plan.tables_of(name)]
        # Snakemake makes a missing stamp or cached file only if a target asks for it.
        wanted += [*stamps.of_trait(name), *tables, f"{OUT}/{name}/run.json"]
        cached = plan.trait_files(name, paths)
        wanted += [whole(cached[key]) for key in ("frames", "gene_frames") if key in cached]
    return list(dict.fromkeys(wanted + REFUSED))


def traits_of(kind):
    """A cluster job is told its rule, and need not read the phenotypes to learn their kinds."""
    names = [
        name
        for name, analysis in plan.traits.items()
        if not workflow.is_main_process or plan.kind(analysis) == kind
    ]
    return "|".join(map(re.escape, names))


# For genes.smk.


def gene_inputs(wildcards):
    found = whole(paths.where(annotation=plan.annotation_key).gene_inputs)
    return {"gene_inputs": found} if plan.has_gene_inputs else {}


# For report.smk.


def all_reports(wildcards):
    return [f"{OUT}/index.html", *(f"{OUT}/{trait}/report.html" for trait in plan.trait_names)]
