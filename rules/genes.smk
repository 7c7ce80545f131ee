# The gene step: which gene each signal acts through. The calls come from here.


rule gene_inputs:
    """Read the annotation, the gene sets and the coding variants."""
    input:
        stamps.gene_inputs(),
    output:
        gene_inputs=whole(paths.gene_inputs),
    log:
        LOGS / "gene_inputs/{annotation}.log",
    benchmark:
        BENCHMARKS / "gene_inputs/{annotation}.tsv"
    resources:
        mem_mb=scaled(3000, 0),
        runtime=scaled(30, 0),
    params:
        files=files,
        settings=lambda w: settings(
            genes=plan.settings.genes,
            gene_sets=plan.settings.gene_sets,
            coding=plan.settings.coding,
        ),
    shell:
        step("gene_inputs")


if plan.traits:

    rule trait_genes:
        """Weigh the genes near each signal by place, coding variants, expression and function."""
        input:
            unpack(gene_inputs),
            needs("models"),
            frames=whole(paths.where(outdir=plan.outdir_key).frames),
        output:
            tables=[OUT / "{trait}" / file for file in plan.gene_tables(of_signals=False)],
            gene_frames=GENE_FRAMES,
            summary=OUT / "{trait}/summary.json",
        log:
            LOGS / "trait_genes/{trait}.log",
        benchmark:
            BENCHMARKS / "trait_genes/{trait}.tsv"
        wildcard_constraints:
            trait="|".join(map(re.escape, plan.traits)),
        resources:
            mem_mb=scaled(1500, 2),
            runtime=scaled(10, 0.01),
        params:
            files=files,
            settings=lambda w: settings(
                has_signals="joint" in plan.settings.methods,
                gene_scores=plan.gene_scores(w.trait),
                fdr=plan.settings.fdr,
            ),
        shell:
            step("genes")


if plan.settings.signal_traits:

    rule signal_genes:
        """The same for published signals, which have no expression to weigh."""
        input:
            lambda w: stamps.of_trait(w.trait),
            unpack(gene_inputs),
        output:
            tables=[OUT / "{trait}" / file for file in plan.gene_tables(of_signals=True)],
            gene_frames=GENE_FRAMES,
            summary=OUT / "{trait}/summary.json",
            # The job reads the last run's, for what that run wrote.
            record=update(OUT / "{trait}/run.json"),
        log:
            LOGS / "trait_tables/{trait}.log",
        benchmark:
            BENCHMARKS / "signal_genes/{trait}.tsv"
        wildcard_constraints:
            trait="|".join(map(re.escape, plan.settings.signal_traits)),
        resources:
            mem_mb=scaled(1500, 2),
            runtime=scaled(10, 0.01),
        params:
            files=files,
            settings=lambda w: settings(
                trait=plan.settings.signal_traits[w.trait],
                settings=trait_settings(plan, w.trait),
                sources=trait_sources(plan, stamps, w.trait),
                spared=inputs_within(plan, OUT / w.trait),
                results=trait_results(plan, w.trait),
            ),
        shell:
            step("signal_genes")
