# Folders, and the rules' look-ups from a job's wildcards to its files and settings.

import re
from pathlib import Path

from twasflow.methods.protocol import LearningMethod, find_method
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


def one_of(keys):
    """A wildcard's constraint, which nothing meets if there are no keys."""
    return "|".join(keys) or "none"


# For genotypes.smk.


def member_files(wildcards):
    at = paths.where(genotypes=[each.key for each in plan.genotypes[wildcards.genotypes].members])
    return at.named(manifests="manifest", tables="variants", filters="genotypes_qc")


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
    found = design.of_panels(paths, *PANEL_FILES, "eqtl_fits")
    homes = [paths.where(genotypes=home.key).variants for _, home in moved_panels(design)]
    blocks, fits = launch.nearby(design.blocks), found.pop("eqtl_fits")
    return {"blocks": blocks, "fits": fits, "homes": homes, **found, **genes}


def moved_panels(design):
    """A file of each panel that is aligned on other genotypes than the design's, and those."""
    placed = [(plan.panels[fitting.panels[0]], home) for fitting, home in design.placed]
    return [(file, home) for file, home in placed if home.key != design.genotypes.key]


def transfer_settings(design):
    moved = [
        {"panel": file.panel, "reference": home.source.name, "min_tested": file.min_tested}
        for file, home in moved_panels(design)
    ]
    return {"name": design.genotypes.source.name, "moved": moved}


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


def mixture_files(wildcards):
    is_mixture = plan.studies[wildcards.study].genotypes.members
    return paths_at(wildcards).named("manifest") if is_mixture else {}


def part_files(wildcards):
    parts = [part.key for part in plan.studies[wildcards.study].parts]
    names = {f"study_{name}": name for name in ("z", "sampling", "errors")}
    return SUMSTATS.where(study=parts).named("study_qc", study_summary="gwas_summary", **names)


def part_settings(wildcards):
    study = plan.studies[wildcards.study]
    studies = [
        {
            "name": own.name,
            "reference": study.trait.references.index(own.reference),
            "on_build": part.genotypes.source.build == study.genotypes.source.build,
        }
        for own, part in zip(study.trait.source.studies, study.parts)
    ]
    return settings(trait=study.trait.name, studies=studies)


def checksummed(wildcards):
    return stamps.study_files(wildcards.study)


# For twas.smk.


def loci(linearised_at):
    """The inputs that make a pack's loci."""

    def inputs(wildcards):
        own = {"sampling": "sampling"}
        if in_sample(wildcards):
            own = {"linearised": f"{linearised_at}_scores"}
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
    design, study = (analysis := plan.traits[wildcards.trait]).design, analysis.study
    own = {each.key for each in design.genotypes.references}
    references = [
        design.genotypes.key,
        *(each.key for each in design.references if each.key not in own),
    ]
    panels = design.of_panels(paths, "panel_qc")["panel_qc"]
    read = at.where(study=[each.key for each in study.parts or [study]]).study_checksums
    return {
        **{name: found[name] for name in names},
        **(at.named("pooling", "estimates") if study.parts else {}),
        "qc": [
            *at.where(genotypes=references).genotypes_qc,
            *panels,
            at.design_qc,
            *people,
            at.study_qc,
        ],
        "study": [at.outcome, at.information] if found["in_sample"] else [at.gwas_summary],
        "checksums": [*read, at.design_checksums],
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
