# Panels: each file is aligned to each set of genotypes, and a panel's files fine-mapped together.

PANEL_FILES = ("panel_models", "panel_weights", "panel_values")


rule import_panel:
    """Read one file of prediction models."""
    input:
        lambda w: stamps.panel(w.panel),
    output:
        output=paths.panel,
    log:
        LOGS / "import_panel/{panel}.log",
    benchmark:
        BENCHMARKS / "import_panel/{panel}.tsv"
    resources:
        mem_mb=memory(costs.import_panel),
        runtime=minutes(costs.import_panel),
    params:
        files=files,
        settings=lambda w: settings(source=plan.panels[w.panel], chromosomes=CHROMOSOMES),
    shell:
        step("import_panel")


rule align_panel:
    """Put a panel's weights, eQTL tests or donors on the genotypes' variants and alleles."""
    input:
        lambda w: stamps.panel(w.panel),
        unpack(panel_sources),
        **paths.named("variants"),
    output:
        **paths.named(models="panel_models", weights="panel_weights", qc="panel_qc"),
        model_values=paths.panel_values,
    log:
        LOGS / "align_panel/{genotypes}.{panel}.log",
    benchmark:
        BENCHMARKS / "align_panel/{genotypes}.{panel}.tsv"
    resources:
        mem_mb=memory(costs.align_panel),
        runtime=minutes(costs.align_panel),
    params:
        files=files,
        settings=lambda w: settings(
            source=plan.panels[w.panel],
            build=plan.genotypes[w.genotypes].source.build,
            chromosomes=CHROMOSOMES,
            people_in=donor_files(w),
        ),
    shell:
        step("align_panel")


rule eqtl_prior:
    """Learn the sizes, distances and sharing of a panel's eQTLs from a sample of its genes."""
    input:
        lambda w: stamps.genes(),
        unpack(fitting_sources),
    output:
        eqtl_prior=paths.eqtl_prior,
    log:
        LOGS / "eqtl_prior/{genotypes}.{fitting}.log",
    benchmark:
        BENCHMARKS / "eqtl_prior/{genotypes}.{fitting}.tsv"
    resources:
        mem_mb=memory(costs.fit_eqtls),
        runtime=minutes(costs.fit_eqtls),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("eqtl_prior")


rule fit_eqtls:
    """Fine-map a pack of a panel's genes across its tissues, and train weights if it has none."""
    input:
        lambda w: stamps.genes(),
        unpack(fitting_sources),
        eqtl_prior=paths.eqtl_prior,
    output:
        fits=paths.eqtl_fits,
    log:
        LOGS / "fit_eqtls/{genotypes}.{fitting}.{gene_pack}.log",
    benchmark:
        BENCHMARKS / "fit_eqtls/{genotypes}.{fitting}.{gene_pack}.tsv"
    resources:
        mem_mb=memory(costs.fit_eqtls),
        runtime=minutes(costs.fit_eqtls),
    params:
        files=files,
        settings=lambda w: settings(pack=int(w.gene_pack), n_packs=plan.fittings[w.fitting].n_packs),
    shell:
        step("fit_eqtls")


rule weights_used:
    """List the variants and weights that each model has, as used or as trained."""
    input:
        unpack(table_sources),
    output:
        output=OUT / "{table}.tsv.gz",
    log:
        LOGS / "weights_used/{table}.log",
    benchmark:
        BENCHMARKS / "weights_used/{table}.tsv"
    wildcard_constraints:
        table="(weights|trained)/.+",
    resources:
        mem_mb=memory(costs.windows),
        runtime=minutes(costs.windows),
    params:
        files=files,
        settings=lambda w: settings(trained=w.table.startswith("trained/")),
    shell:
        step("weights_used")
