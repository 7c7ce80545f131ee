# Prediction models: imported once per file, then aligned to each set of genotypes.


def aligned_panel(wildcards):
    genotypes, panels = plan.weight_tables[wildcards.table]
    at = paths.where(genotypes=genotypes.key, panel=panels)
    return at.named("variants", models="panel_models", weights="panel_weights")


rule import_panel:
    """Read one file of prediction models."""
    input:
        lambda w: plan.panels[w.panel].weights,
        lambda w: stamps.panel(w.panel),
    output:
        output=paths.panel,
    log:
        LOGS + "/import_panel/{panel}.log",
    benchmark:
        BENCHMARKS + "/import_panel/{panel}.tsv"
    resources:
        mem_mb=memory(costs.import_panel),
        runtime=minutes(costs.import_panel),
    params:
        files=files,
        settings=lambda w: settings(source=plan.panels[w.panel], chromosomes=CHROMOSOMES),
    shell:
        step("import_panel")


rule align_panel:
    """Put a panel's weights on the genotypes' variants and alleles."""
    input:
        **paths.named("panel", "variants"),
    output:
        **paths.named(models="panel_models", weights="panel_weights", qc="panel_qc"),
    log:
        LOGS + "/align_panel/{genotypes}.{panel}.log",
    benchmark:
        BENCHMARKS + "/align_panel/{genotypes}.{panel}.tsv"
    resources:
        mem_mb=scaled(1000, 6),
        runtime=scaled(10, 0.01),
    params:
        files=files,
        settings=lambda w: settings(
            source=plan.panels[w.panel],
            build=plan.genotypes[w.genotypes].source.build,
            chromosomes=CHROMOSOMES,
        ),
    shell:
        step("align_panel")


rule weights_used:
    """List the variants and weights that each model has after alignment."""
    input:
        unpack(aligned_panel),
    output:
        output=OUT + "/weights/{table}.tsv.gz",
    log:
        LOGS + "/weights_used/{table}.log",
    benchmark:
        BENCHMARKS + "/weights_used/{table}.tsv"
    resources:
        mem_mb=scaled(1500, 1),
        runtime=scaled(10, 0.02),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("weights_used")
