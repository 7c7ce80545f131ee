# TWAS over packs of blocks.


rule linearise:
    """Turn a cohort trait's likelihood into z-scores and LD, window by window."""
    input:
        needs("thinning", "manifest", "variants", "z", "information", "outcome", "null"),
    output:
        **paths.named("null_scores", "fitted_scores"),
    log:
        LOGS / "linearise/{analysis}.{pack}.log",
    benchmark:
        BENCHMARKS / "linearise/{analysis}.{pack}.tsv"
    resources:
        mem_mb=memory(costs.linearise),
        runtime=minutes(costs.linearise),
    params:
        files=files,
        settings=lambda w: settings(windows=paths_at(w).windows),
    shell:
        step("linearise")


rule twas:
    """Check z-scores against the LD, impute the missing, and test each model."""
    input:
        loci("null"),
    output:
        **paths.named("twas", "backgrounds", "imputations"),
    log:
        LOGS / "twas/{analysis}.{pack}.log",
    benchmark:
        BENCHMARKS / "twas/{analysis}.{pack}.tsv"
    resources:
        mem_mb=memory(costs.from_ld),
        runtime=minutes(costs.from_ld),
    params:
        files=files,
        settings=lambda w: settings(windows=paths_at(w).windows, in_sample=in_sample(w)),
    shell:
        step("twas")
