# FOCUS, mFABIO and the joint model over packs of blocks.

FINE_MAP_MHC = plan.settings.fine_map_mhc


def from_design(name):
    return lambda w: of_design(plan.analyses[w.analysis].design, name)


def joint_inputs(wildcards):
    analysis, before = plan.analyses[wildcards.analysis], int(wildcards.round) - 1
    own_ld = analysis.study.is_cohort
    scores = rules.linearise.output.fitted_scores if own_ld else rules.twas.output.checked
    priors = f"{CACHE}/traits/{analysis.key}/joint/{before}/priors.npy"
    return {
        **pack_ld(wildcards),
        **({"priors": priors} if before else {}),
        "scores": scores.format(**wildcards),
        "tissues": of_design(analysis.design, "tissues.json"),
        **({} if own_ld else {"evidence": rules.evidence.output.evidence.format(**wildcards)}),
    }


def of_round(name):
    return lambda w: of_packs(plan.analyses[w.analysis], f"joint/{w.round}/{name}")


rule focus:
    """Weigh the sets of causal models in each risk region."""
    input:
        twas=rules.twas.output.twas,
        tissues=from_design("tissues.json"),
    output:
        focus=CACHE + "/traits/{analysis}/{focus,focus-[0-9a-f]+}/{pack}.npy",
    log:
        LOGS + "/focus/{analysis}.{focus}.{pack}.log",
    benchmark:
        BENCHMARKS + "/focus/{analysis}.{focus}.{pack}.tsv"
    resources:
        mem_mb=memory(costs.focus),
        runtime=minutes(costs.focus),
    params:
        files=files,
        settings=lambda w: settings(
            settings=plan.settings.focus,
            tissue=plan.analyses[w.analysis].trait.tissue,
            fine_map_mhc=FINE_MAP_MHC,
        ),
    shell:
        step("focus")


rule mfabio:
    """Fine-map a binary trait with the probit model."""
    input:
        unpack(pack_ld),
        scores=rules.linearise.output.fitted_scores,
    output:
        effects=CACHE + "/traits/{analysis}/mfabio/{pack}.npy",
    log:
        LOGS + "/mfabio/{analysis}.{pack}.log",
    benchmark:
        BENCHMARKS + "/mfabio/{analysis}.{pack}.tsv"
    resources:
        mem_mb=memory(costs.from_ld),
        runtime=minutes(costs.from_ld),
    params:
        files=files,
        settings=lambda w: settings(fine_map_mhc=FINE_MAP_MHC),
    shell:
        step("mfabio")


rule evidence:
    """Put summary statistics in the eigenbasis of their LD, once for all the joint rounds."""
    input:
        unpack(pack_ld),
        scores=rules.twas.output.checked,
        manifest=lambda w: of_genotypes(plan.analyses[w.analysis].design.genotypes, "manifest.json"),
    output:
        evidence=temp(CACHE + "/traits/{analysis}/evidence/{pack}.npy"),
    log:
        LOGS + "/evidence/{analysis}.{pack}.log",
    benchmark:
        BENCHMARKS + "/evidence/{analysis}.{pack}.tsv"
    resources:
        mem_mb=memory(costs.from_ld),
        runtime=minutes(costs.from_ld),
    params:
        files=files,
        settings=lambda w: settings(fine_map_mhc=FINE_MAP_MHC),
    shell:
        step("evidence")


rule joint:
    """Let genes and variants compete for each signal, under the last round's priors."""
    input:
        unpack(joint_inputs),
    output:
        effects=CACHE + "/traits/{analysis}/joint/{round}/{pack}.npy",
        tallies=CACHE + "/traits/{analysis}/joint/{round}/{pack}.tallies.npy",
    log:
        LOGS + "/joint/{analysis}.{round}.{pack}.log",
    benchmark:
        BENCHMARKS + "/joint/{analysis}.{round}.{pack}.tsv"
    resources:
        mem_mb=memory(costs.from_ld),
        runtime=minutes(costs.from_ld),
    params:
        files=files,
        settings=lambda w: settings(
            final=int(w.round) == JOINT_ROUNDS,
            fine_map_mhc=FINE_MAP_MHC,
        ),
    shell:
        step("joint")


rule priors:
    """Learn the joint model's priors from all blocks."""
    input:
        effects=of_round("{pack}.npy"),
        tallies=of_round("{pack}.tallies.npy"),
    output:
        priors=CACHE + "/traits/{analysis}/joint/{round}/priors.npy",
    log:
        LOGS + "/priors/{analysis}.{round}.log",
    benchmark:
        BENCHMARKS + "/priors/{analysis}.{round}.tsv"
    # It takes a second, and every round waits for it.
    localrule: True
    resources:
        mem_mb=scaled(500, 4),
        runtime=scaled(5, 0.02),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("priors")
