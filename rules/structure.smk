# A cohort's relatives and ancestry, found once for all its traits.


rule markers:
    """Choose common variants in little LD, and pack their genotypes as bits."""
    input:
        needs("manifest", "variants"),
    output:
        **paths.named("markers", "planes"),
    log:
        LOGS / "markers/{genotypes}.log",
    benchmark:
        BENCHMARKS / "markers/{genotypes}.tsv"
    priority: 10
    resources:
        mem_mb=memory(costs.markers),
        runtime=minutes(costs.markers),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("markers")


rule kinship:
    """Look for relatives in one share of the pairs of people."""
    input:
        needs("markers", "planes"),
    output:
        pairs=paths.pairs,
    log:
        LOGS / "kinship/{genotypes}.{share}.{shares}.log",
    benchmark:
        BENCHMARKS / "kinship/{genotypes}.{share}.{shares}.tsv"
    wildcard_constraints:
        share=r"\d+",
        shares=r"\d+",
    priority: 10
    resources:
        mem_mb=memory(costs.kinship),
        runtime=minutes(costs.kinship),
    params:
        files=files,
        settings=lambda w: settings(pack=int(w.share), n_packs=int(w.shares)),
    shell:
        step("kinship")


rule structure:
    """Gather the relatives, and compute the principal components without them."""
    input:
        lambda w: plan.structures[w.structure].settings.kinship,
        lambda w: stamps.structure(w.structure),
        unpack(structure_inputs),
    output:
        structure=paths.structure,
    log:
        LOGS / "structure/{structure}.log",
    benchmark:
        BENCHMARKS / "structure/{structure}.tsv"
    wildcard_constraints:
        structure=KEY_PATTERN,
    priority: 10
    resources:
        mem_mb=memory(costs.structure),
        runtime=minutes(costs.structure),
    params:
        files=files,
        settings=lambda w: settings(
            source=plan.structures[w.structure].genotypes.source,
            settings=plan.structures[w.structure].settings,
            people_in=plan.structures[w.structure].settings.kinship,
        ),
    shell:
        step("structure")
