# Genome-wide tables and FDR.


# Never made, so that the summary and the index wait for the traits that were left out.
REFUSED = [f"{LOGS}/refuse/never"] if plan.settings.refused_traits else []
GENE_FRAMES = whole(paths.where(outdir=plan.outdir_key).gene_frames)
ALL_FRAMES = [GENE_FRAMES.replace("{trait}", trait) for trait in plan.trait_names]
TABLE_RULES = {
    "sumstats": "trait_tables",
    "studies": "meta_analysis_tables",
    "quantitative": "quantitative_tables",
    "binary": "binary_tables",
}


with launch.plain_errors():
    KINDS = {kind: traits for kind in TABLE_RULES if (traits := traits_of(kind))}

for kind, traits in KINDS.items():

    rule:
        """Gather a trait's blocks, and compute q-values over the whole genome."""
        name:
            TABLE_RULES[kind]
        input:
            lambda w: stamps.of_trait(w.trait),
            lambda w: list(plan.copies(w.trait, paths).values()),
            unpack(table_inputs),
        output:
            tables=[OUT / "{trait}" / file for file in plan.published(kind)],
            frames=whole(paths.where(outdir=plan.outdir_key).frames),
            # The job reads the last run's, for what that run wrote.
            record=update(OUT / "{trait}/run.json"),
        log:
            LOGS / "trait_tables/{trait}.log",
        benchmark:
            BENCHMARKS / TABLE_RULES[kind] / "{trait}.tsv"
        wildcard_constraints:
            trait=traits,
        resources:
            mem_mb=scaled(1000, 4),
            runtime=scaled(10, 0.02),
        params:
            files=files,
            settings=lambda w: settings(
                trait=w.trait,
                settings=trait_settings(plan, w.trait),
                sources=trait_sources(plan, stamps, w.trait),
                spared=inputs_within(plan, OUT / w.trait),
                results=trait_results(plan, w.trait),
                copies=plan.copies(w.trait, paths),
            ),
        shell:
            step("tables")


rule refuse:
    """Name the traits that --keep-going left out, and fail."""
    output:
        LOGS / "refuse/never",
    log:
        LOGS / "refuse/refuse.log",
    benchmark:
        BENCHMARKS / "refuse/refuse.tsv"
    localrule: True
    resources:
        mem_mb=scaled(100, 0),
        runtime=scaled(5, 0),
    params:
        files=files,
        settings=lambda w: settings(problems=plan.settings.refused_traits),
    shell:
        step("refuse")


rule summary:
    """Count what each method found, and follow each called gene across the traits."""
    input:
        REFUSED,
        stamps.summaries(),
        rows=expand(OUT / "{trait}/summary.json", trait=plan.trait_names),
        frames=ALL_FRAMES,
    output:
        summary=OUT / "summary.tsv",
        genes=OUT / "genes.tsv",
    log:
        LOGS / "summary/summary.log",
    benchmark:
        BENCHMARKS / "summary/summary.tsv"
    localrule: True
    resources:
        mem_mb=scaled(500, 1),
        runtime=scaled(5, 0.01),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("summary")
