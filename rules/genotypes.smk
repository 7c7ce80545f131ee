# A reference's or cohort's people and variants.


rule scan_genotypes:
    """Choose the people of one genotype file, and measure its variants among them."""
    input:
        lambda w: stamps.part_files(w.genotypes, w.part),
        lambda w: stamps.part(w.genotypes, w.part),
    output:
        output=paths.scan,
    log:
        LOGS + "/scan_genotypes/{genotypes}.{part}.log",
    benchmark:
        BENCHMARKS + "/scan_genotypes/{genotypes}.{part}.tsv"
    resources:
        mem_mb=memory(costs.scan_genotypes),
        runtime=minutes(costs.scan_genotypes),
    params:
        files=files,
        settings=lambda w: settings(
            source=plan.genotypes[w.genotypes].source, part=w.part, chromosomes=CHROMOSOMES
        ),
    shell:
        step("scan_genotypes")


rule variants:
    """Filter the variants, and number them along the genome."""
    input:
        needs(parts="scan"),
    output:
        **paths.named("manifest", "variants", qc="genotypes_qc"),
    log:
        LOGS + "/variants/{genotypes}.log",
    benchmark:
        BENCHMARKS + "/variants/{genotypes}.tsv"
    resources:
        mem_mb=memory(costs.variants),
        runtime=minutes(costs.variants),
    params:
        files=files,
        settings=lambda w: settings(source=plan.genotypes[w.genotypes].source),
    shell:
        step("variants")
