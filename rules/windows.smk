# Blocks, their windows and packs, and LD. None of it depends on a trait.


rule download_blocks:
    """Fetch a published LDetect set. Local, as compute nodes often have no internet."""
    output:
        output=paths.published_blocks,
    log:
        LOGS / "download_blocks/{name}.{build}.log",
    benchmark:
        BENCHMARKS / "download_blocks/{name}.{build}.tsv"
    wildcard_constraints:
        name="[A-Z]+",
        build="GRCh3[78]",
    localrule: True
    resources:
        mem_mb=scaled(500, 0),
        runtime=scaled(5, 0),
    params:
        files=files,
        settings=lambda w: settings(name=w.name, build=w.build),
    shell:
        step("download_blocks")


rule cut_blocks:
    """Cut the chromosomes into blocks where the least LD crosses."""
    input:
        **paths.named("manifest", "variants"),
    output:
        output=paths.cut_blocks,
    log:
        LOGS / "cut_blocks/{genotypes}.log",
    benchmark:
        BENCHMARKS / "cut_blocks/{genotypes}.tsv"
    resources:
        mem_mb=memory(costs.cut_blocks),
        runtime=minutes(costs.cut_blocks),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("cut_blocks")


rule windows:
    """Give each gene a home block and each block a window, and deal the blocks into packs."""
    input:
        lambda w: stamps.design(w.design),
        needs("variants", "manifest"),
        unpack(design_sources),
    output:
        **paths.named("models", "block_table", "tissues", checksums_to="design_checksums"),
        **paths.named("gene_table", "heavy", "design_qc", "transfers"),
        packs=whole(paths.packs),
    log:
        LOGS / "windows/{design}.log",
    benchmark:
        BENCHMARKS / "windows/{design}.tsv"
    resources:
        mem_mb=memory(costs.windows),
        runtime=minutes(costs.windows),
    params:
        files=files,
        settings=lambda w: settings(
            build=plan.designs[w.design].genotypes.source.build,
            chromosomes=CHROMOSOMES,
            n_packs=plan.designs[w.design].n_packs,
            checksums_of=[plan.designs[w.design].blocks],
            **transfer_settings(plan.designs[w.design]),
        ),
    shell:
        step("windows")


rule ld:
    """Compute the LD of one pack's windows, where the same variants' is not yet stored."""
    input:
        whole(paths.packs),
        needs("manifest", "variants"),
    output:
        thinning=paths.thinning,
    log:
        LOGS / "ld/{design}.{pack}.log",
    benchmark:
        BENCHMARKS / "ld/{design}.{pack}.tsv"
    resources:
        mem_mb=memory(costs.ld),
        runtime=minutes(costs.ld),
    params:
        files=files,
        settings=lambda w: settings(windows=paths_at(w).windows),
    shell:
        step("ld")
