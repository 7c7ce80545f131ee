# A trait's z-scores on the genotypes' variants: from summary statistics, or from a cohort.


def study_sources(wildcards):
    return [*stamps.study_files(wildcards.study), stamps.study(wildcards.study)]


def from_genotypes(name):
    return lambda w: of_genotypes(plan.studies[w.study].genotypes, name)


def score_packs(wildcards):
    study = plan.studies[wildcards.study]
    return [of_study(study, f"scores/{pack}.npy") for pack in range(study.n_packs)]


rule sumstats:
    """Read a GWAS and match it to the reference. Early, so that a bad file stops a run soon."""
    input:
        study_sources,
        variants=from_genotypes("variants.parquet"),
    output:
        z=CACHE + "/sumstats/{study}/z.npy",
        summary=CACHE + "/sumstats/{study}/summary.rec",
        qc=CACHE + "/sumstats/{study}/qc.json",
    log:
        LOGS + "/sumstats/{study}.log",
    benchmark:
        BENCHMARKS + "/sumstats/{study}.tsv"
    priority: 10
    resources:
        mem_mb=memory(costs.sumstats),
        runtime=minutes(costs.sumstats),
    params:
        files=files,
        settings=lambda w: settings(
            source=plan.studies[w.study].trait.source,
            build=plan.studies[w.study].genotypes.source.build,
            chromosomes=CHROMOSOMES,
        ),
    shell:
        step("sumstats")


rule null_model:
    """Fit a cohort's trait on its covariates."""
    input:
        study_sources,
        manifest=from_genotypes("manifest.json"),
    output:
        outcome=CACHE + "/cohorts/{study}/outcome.npy",
        null=CACHE + "/cohorts/{study}/null.npy",
        qc=CACHE + "/cohorts/{study}/people.qc.json",
    log:
        LOGS + "/null_model/{study}.log",
    benchmark:
        BENCHMARKS + "/null_model/{study}.tsv"
    priority: 10
    resources:
        mem_mb=memory(costs.null_model),
        runtime=minutes(costs.null_model),
    params:
        files=files,
        settings=lambda w: settings(source=plan.studies[w.study].trait.source),
    shell:
        step("null_model")


rule scores:
    """Score one share of the variants."""
    input:
        manifest=from_genotypes("manifest.json"),
        variants=from_genotypes("variants.parquet"),
        null=rules.null_model.output.null,
    output:
        scores=CACHE + "/cohorts/{study}/scores/{pack}.npy",
    log:
        LOGS + "/scores/{study}.{pack}.log",
    benchmark:
        BENCHMARKS + "/scores/{study}.{pack}.tsv"
    resources:
        mem_mb=memory(costs.scores),
        runtime=minutes(costs.scores),
    params:
        files=files,
        settings=lambda w: settings(pack=int(w.pack), n_packs=plan.studies[w.study].n_packs),
    shell:
        step("scores")


rule gwas:
    """Gather the scores into z-scores and a GWAS-SSF table."""
    input:
        scores=score_packs,
        variants=from_genotypes("variants.parquet"),
        outcome=rules.null_model.output.outcome,
    output:
        z=CACHE + "/cohorts/{study}/z.npy",
        information=CACHE + "/cohorts/{study}/information.npy",
        gwas=CACHE + "/cohorts/{study}/gwas.tsv.gz",
        qc=CACHE + "/cohorts/{study}/qc.json",
    log:
        LOGS + "/gwas/{study}.log",
    benchmark:
        BENCHMARKS + "/gwas/{study}.tsv"
    resources:
        mem_mb=scaled(1000, 6),
        runtime=scaled(10, 0.02),
    params:
        files=files,
        settings=lambda w: settings(label=plan.studies[w.study].trait.source.phenotype),
    shell:
        step("gwas")
