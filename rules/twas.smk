# TWAS over packs of blocks.


def linearise_inputs(wildcards):
    study = plan.analyses[wildcards.analysis].study
    names = ("z", "information", "outcome", "null")
    return {
        **pack_ld(wildcards),
        **{name: of_study(study, f"{name}.npy") for name in names},
        "manifest": of_genotypes(study.genotypes, "manifest.json"),
    }


def twas_inputs(wildcards):
    study = plan.analyses[wildcards.analysis].study
    scores = rules.linearise.output.null_scores.format(**wildcards)
    return {
        **pack_ld(wildcards),
        **({"scores": scores} if study.is_cohort else {}),
        "z": of_study(study, "z.npy"),
        "manifest": of_genotypes(study.genotypes, "manifest.json"),
    }


rule linearise:
    """Turn a cohort trait's likelihood into z-scores and LD, window by window."""
    input:
        unpack(linearise_inputs),
    output:
        null_scores=CACHE + "/traits/{analysis}/linearised/{pack}.null.npy",
        fitted_scores=CACHE + "/traits/{analysis}/linearised/{pack}.fitted.npy",
    log:
        LOGS + "/linearise/{analysis}.{pack}.log",
    benchmark:
        BENCHMARKS + "/linearise/{analysis}.{pack}.tsv"
    resources:
        mem_mb=memory(costs.linearise),
        runtime=minutes(costs.linearise),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("linearise")


rule twas:
    """Check z-scores against the LD, impute the missing, and test each model."""
    input:
        unpack(twas_inputs),
    output:
        twas=CACHE + "/traits/{analysis}/twas/{pack}.npy",
        checked=CACHE + "/traits/{analysis}/twas/{pack}.checked.npy",
    log:
        LOGS + "/twas/{analysis}.{pack}.log",
    benchmark:
        BENCHMARKS + "/twas/{analysis}.{pack}.tsv"
    resources:
        mem_mb=memory(costs.from_ld),
        runtime=minutes(costs.from_ld),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("twas")
