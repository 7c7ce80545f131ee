# A trait's z-scores on the genotypes' variants: from summary statistics, or from a cohort.


SUMSTATS, COHORTS = paths.where(studies="sumstats"), paths.where(studies="cohorts")


rule sumstats:
    """Read a GWAS and match it to the reference. Early, so that a bad file stops a run soon."""
    input:
        study_sources,
        needs("variants"),
        unpack(mixture_files),
    output:
        **SUMSTATS.named("z", "sampling", summary="gwas_summary", qc="study_qc"),
        **SUMSTATS.named("errors", checksums_to="study_checksums"),
    log:
        LOGS / "sumstats/{study}.log",
    benchmark:
        BENCHMARKS / "sumstats/{study}.tsv"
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
            shares=plan.studies[w.study].trait.shares,
            checksums_of=checksummed(w),
        ),
    shell:
        step("sumstats")


rule meta_analysis:
    """Pool a trait's separate GWAS, allowing for their scales and for people that they share."""
    input:
        unpack(part_files),
        needs("manifest", "variants"),
    output:
        **SUMSTATS.named("z", "sampling", summary="gwas_summary", qc="study_qc"),
        **SUMSTATS.named("estimates", "pooling"),
    log:
        LOGS / "meta_analysis/{study}.log",
    benchmark:
        BENCHMARKS / "meta_analysis/{study}.tsv"
    wildcard_constraints:
        study=one_of(key for key, own in plan.studies.items() if own.parts),
    priority: 10
    resources:
        mem_mb=scaled(1200, 5),
        runtime=scaled(10, 0.01),
    params:
        files=files,
        settings=part_settings,
    shell:
        step("meta_analysis")


ruleorder: meta_analysis > sumstats


rule null_model:
    """Fit a cohort's trait on its covariates."""
    input:
        study_sources,
        lambda w: list(map(stamps.panel, plan.studies[w.study].trained)),
        needs("manifest", "structure"),
        unpack(donor_sources),
    output:
        **COHORTS.named("outcome", "null", qc="people_qc", checksums_to="study_checksums"),
    log:
        LOGS / "null_model/{study}.log",
    benchmark:
        BENCHMARKS / "null_model/{study}.tsv"
    priority: 10
    resources:
        mem_mb=memory(costs.null_model),
        runtime=minutes(costs.null_model),
    params:
        files=files,
        settings=lambda w: settings(
            source=plan.studies[w.study].trait.source,
            checksums_of=checksummed(w),
            people_in=checksummed(w),
            expression=[plan.panels[key].weights for key in plan.studies[w.study].trained],
        ),
    shell:
        step("null_model")


rule scores:
    """Score one share of the variants."""
    input:
        needs("manifest", "variants", "null"),
    output:
        scores=paths.scores,
    log:
        LOGS / "scores/{study}.{pack}.log",
    benchmark:
        BENCHMARKS / "scores/{study}.{pack}.tsv"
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
        needs("scores", "variants", "outcome", "null"),
    output:
        **COHORTS.named("z", "information", "gwas", qc="study_qc"),
    log:
        LOGS / "gwas/{study}.log",
    benchmark:
        BENCHMARKS / "gwas/{study}.tsv"
    resources:
        mem_mb=scaled(1000, 6),
        runtime=scaled(10, 0.02),
    params:
        files=files,
        settings=lambda w: settings(label=plan.studies[w.study].trait.source.phenotype),
    shell:
        step("gwas")
