# Blocks, their windows and packs, and LD. None of it depends on a trait.


def design_sources(wildcards):
    design = plan.designs[wildcards.design]
    genes = {"genes": plan.settings.genes} if plan.settings.genes else {}
    return {"blocks": launch.nearby(design.blocks), **genes}


def design_inputs(wildcards):
    design = plan.designs[wildcards.design]
    return {
        "variants": of_genotypes(design.genotypes, "variants.parquet"),
        "manifest": of_genotypes(design.genotypes, "manifest.json"),
        "panel_models": of_panels(design.genotypes, design.panels, "models.parquet"),
        "panel_weights": of_panels(design.genotypes, design.panels, "weights.npz"),
        **design_sources(wildcards),
    }


rule download_blocks:
    """Fetch a published LDetect set. Local, as compute nodes often have no internet."""
    output:
        output=CACHE + "/blocks/{name,[A-Z]+}.{build,GRCh3[78]}.bed",
    log:
        LOGS + "/download_blocks/{name}.{build}.log",
    benchmark:
        BENCHMARKS + "/download_blocks/{name}.{build}.tsv"
    localrule: True
    resources:
        mem_mb=scaled(500, 0),
        runtime=scaled(5, 0),
    params:
        files=files,
        settings=lambda w: settings(name=w.name, build=w.build),
    shell:
        step("download_blocks")


rule windows:
    """Give each gene a home block and each block a window, and deal the blocks into packs."""
    input:
        lambda w: stamps.design(w.design),
        unpack(design_inputs),
    output:
        models=CACHE + "/designs/{design}/models.parquet",
        block_table=CACHE + "/designs/{design}/blocks.parquet",
        tissues=CACHE + "/designs/{design}/tissues.json",
        packs=directory(CACHE + "/designs/{design}/packs"),
    log:
        LOGS + "/windows/{design}.log",
    benchmark:
        BENCHMARKS + "/windows/{design}.tsv"
    resources:
        mem_mb=scaled(1000, 3),
        runtime=scaled(10, 0.02),
    params:
        files=files,
        settings=lambda w: settings(
            build=plan.designs[w.design].genotypes.source.build,
            chromosomes=CHROMOSOMES,
            n_packs=plan.designs[w.design].n_packs,
        ),
    shell:
        step("windows")


rule ld:
    """Compute the LD of one pack's windows."""
    input:
        manifest=lambda w: of_genotypes(plan.designs[w.design].genotypes, "manifest.json"),
        packs=rules.windows.output.packs,
    output:
        windows=CACHE + "/designs/{design}/ld/{pack}.windows.npy",
        ld=CACHE + "/designs/{design}/ld/{pack}.ld.npy",
    log:
        LOGS + "/ld/{design}.{pack}.log",
    benchmark:
        BENCHMARKS + "/ld/{design}.{pack}.tsv"
    resources:
        mem_mb=memory(costs.ld),
        runtime=minutes(costs.ld),
    params:
        files=files,
        settings=lambda w: settings(pack=int(w.pack)),
    shell:
        step("ld")
