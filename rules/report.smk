# The report of each trait, and the index over traits.


rule trait_report:
    """Draw a trait's figures and write its page."""
    input:
        gene_frames=GENE_FRAMES,
        summary=OUT / "{trait}/summary.json",
        record=OUT / "{trait}/run.json",
    output:
        report=OUT / "{trait}/report.html",
    log:
        LOGS / "trait_report/{trait}.log",
    benchmark:
        BENCHMARKS / "trait_report/{trait}.tsv"
    # After every table that is ready to be made, so that a failure here holds up none.
    priority: -1
    resources:
        mem_mb=scaled(1500, 2),
        runtime=scaled(15, 0.02),
    params:
        files=files,
        settings=lambda w: settings(
            cache=trait_files(w),
            # No output, as Snakemake would delete the folder with a user's own files in it.
            figures=f"{OUT}/{w.trait}/figures",
            **plan.report_settings(w.trait),
        ),
    shell:
        step("report")


rule index:
    """List the traits, each with a link to its report, and draw their genes side by side."""
    input:
        REFUSED,
        stamps.summaries(),
        rows=expand(OUT / "{trait}/summary.json", trait=plan.trait_names),
        frames=ALL_FRAMES,
    output:
        page=OUT / "index.html",
    log:
        LOGS / "index/index.log",
    benchmark:
        BENCHMARKS / "index/index.tsv"
    priority: -1
    localrule: True
    resources:
        mem_mb=scaled(500, 1),
        runtime=scaled(5, 0.01),
    params:
        files=files,
        settings=lambda w: settings(fdr=plan.settings.fdr),
    shell:
        step("index")
