# Genome-wide tables and FDR.

from twasflow.workflow.record import trait_settings, trait_sources
from twasflow.settings import METHOD_TABLES

# Never made, so that the summary and the index wait for the traits that were left out.
REFUSED = [f"{LOGS}/refuse/never"] if plan.settings.refused_traits else []


def trait_tables(methods):
    names = ["twas", "blocks", "qc", "imputed"]
    names += [name for method in methods for name in METHOD_TABLES[method]]
    return [f"{OUT}/{{trait}}/{name}.tsv" for name in names]


def trait_inputs(wildcards):
    analysis = plan.traits[wildcards.trait]
    design, study, genotypes = analysis.design, analysis.study, analysis.design.genotypes

    def packs(method, name):
        return of_packs(analysis, name) if plan.runs(method, analysis) else []

    return {
        "models": of_design(design, "models.parquet"),
        "blocks": of_design(design, "blocks.parquet"),
        "tissues": of_design(design, "tissues.json"),
        "variants": of_genotypes(genotypes, "variants.parquet"),
        "z": of_study(study, "z.npy"),
        "qc": [
            of_genotypes(genotypes, "qc.json"),
            *of_panels(genotypes, design.panels, "qc.json"),
            *([of_study(study, "people.qc.json")] if study.is_cohort else []),
            of_study(study, "qc.json"),
        ],
        "twas": of_packs(analysis, "twas/{pack}.npy"),
        "focus": packs("focus", analysis.focus_key + "/{pack}.npy"),
        "mfabio": packs("mfabio", "mfabio/{pack}.npy"),
        "joint": packs("joint", f"joint/{JOINT_ROUNDS}/{{pack}}.npy"),
        "tallies": packs("joint", f"joint/{JOINT_ROUNDS}/{{pack}}.tallies.npy"),
    }


def mfabio_inputs(wildcards):
    inputs = trait_inputs(wildcards)
    return {name: inputs[name] for name in ("models", "blocks", "z", "twas", "mfabio")}


def tables_of(name):
    analysis = plan.traits[name]
    methods = [method for method in METHOD_TABLES if plan.runs(method, analysis)]
    gwas = [f"{OUT}/{name}/gwas.tsv.gz"] if analysis.study.is_cohort else []
    return expand(trait_tables(methods), trait=name) + gwas


def all_tables(wildcards):
    paths = [f"{OUT}/summary.tsv", *(f"{OUT}/weights/{name}.tsv.gz" for name in plan.weight_tables)]
    for name in plan.traits:
        # Snakemake makes a missing stamp only if a target asks for it.
        paths += [*stamps.of_trait(name), *tables_of(name), f"{OUT}/{name}/run.json"]
    return list(dict.fromkeys(paths + REFUSED))


rule trait_tables:
    """Gather a trait's blocks, and compute q-values over the whole genome."""
    input:
        lambda w: stamps.results(w.trait),
        unpack(trait_inputs),
    output:
        trait_tables([method for method in plan.settings.methods if method != "mfabio"]),
        summary=OUT + "/{trait}/summary.json",
    log:
        LOGS + "/trait_tables/{trait}.log",
    benchmark:
        BENCHMARKS + "/trait_tables/{trait}.tsv"
    resources:
        mem_mb=scaled(1000, 4),
        runtime=scaled(10, 0.02),
    params:
        files=files,
        settings=lambda w: settings(
            trait=w.trait,
            gwas_p=plan.settings.focus.gwas_p,
            fdr=plan.settings.fdr,
            fine_map_mhc=FINE_MAP_MHC,
        ),
    shell:
        step("tables")


rule mfabio_tables:
    """Gather mFABIO's blocks, and compute q-values over the whole genome."""
    input:
        lambda w: stamps.results(w.trait),
        unpack(mfabio_inputs),
    output:
        pairs=OUT + "/{trait}/mfabio.pairs.tsv",
        genes=OUT + "/{trait}/mfabio.genes.tsv",
    log:
        LOGS + "/mfabio_tables/{trait}.log",
    benchmark:
        BENCHMARKS + "/mfabio_tables/{trait}.tsv"
    resources:
        mem_mb=scaled(1000, 4),
        runtime=scaled(10, 0.02),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("mfabio_tables")


rule publish_gwas:
    """Copy a cohort trait's GWAS to its results."""
    input:
        lambda w: stamps.results(w.trait),
        cached=lambda w: of_study(plan.traits[w.trait].study, "gwas.tsv.gz"),
    output:
        published=OUT + "/{trait}/gwas.tsv.gz",
    log:
        LOGS + "/publish_gwas/{trait}.log",
    benchmark:
        BENCHMARKS + "/publish_gwas/{trait}.tsv"
    localrule: True
    resources:
        mem_mb=scaled(500, 0),
        runtime=scaled(5, 0.01),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("publish")


rule record:
    """Record the versions, settings and input files behind a trait's tables."""
    input:
        lambda w: stamps.of_trait(w.trait) + tables_of(w.trait),
    output:
        record=OUT + "/{trait}/run.json",
    log:
        LOGS + "/record/{trait}.log",
    benchmark:
        BENCHMARKS + "/record/{trait}.tsv"
    localrule: True
    resources:
        mem_mb=scaled(200, 0),
        runtime=scaled(5, 0.01),
    params:
        files=files,
        settings=lambda w: settings(
            settings=trait_settings(plan, w.trait), sources=trait_sources(plan, stamps, w.trait)
        ),
    shell:
        step("record")


rule refuse:
    """Name the traits that --keep-going left out, and fail."""
    output:
        LOGS + "/refuse/never",
    log:
        LOGS + "/refuse/refuse.log",
    benchmark:
        BENCHMARKS + "/refuse/refuse.tsv"
    localrule: True
    resources:
        mem_mb=scaled(100, 0),
        runtime=scaled(5, 0),
    params:
        files=files,
        settings=lambda w: settings(problems=plan.settings.refused_traits),
    shell:
        step("refuse")


rule summary:
    """Count what each method found, trait by trait."""
    input:
        REFUSED,
        rows=expand(OUT + "/{trait}/summary.json", trait=plan.traits),
    output:
        summary=OUT + "/summary.tsv",
    log:
        LOGS + "/summary/summary.log",
    benchmark:
        BENCHMARKS + "/summary/summary.tsv"
    localrule: True
    resources:
        mem_mb=scaled(500, 1),
        runtime=scaled(5, 0.01),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("summary")
