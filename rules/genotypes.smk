# A reference's or cohort's people and variants.


rule scan_genotypes:
    """Choose the people of one genotype file, and measure its variants among them."""
    input:
        lambda w: stamps.part_files(w.genotypes, w.part),
        lambda w: stamps.part(w.genotypes, w.part),
    output:
        output=paths.scan,
    log:
        LOGS / "scan_genotypes/{genotypes}.{part}.log",
    benchmark:
        BENCHMARKS / "scan_genotypes/{genotypes}.{part}.tsv"
    resources:
        mem_mb=memory(costs.scan_genotypes),
        runtime=minutes(costs.scan_genotypes),
    params:
        files=files,
        settings=lambda w: settings(
            source=plan.genotypes[w.genotypes].source,
            part=w.part,
            chromosomes=CHROMOSOMES,
            people_in=stamps.part_files(w.genotypes, w.part),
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
        LOGS / "variants/{genotypes}.log",
    benchmark:
        BENCHMARKS / "variants/{genotypes}.tsv"
    resources:
        mem_mb=memory(costs.variants),
        runtime=minutes(costs.variants),
    params:
        files=files,
        settings=lambda w: settings(source=plan.genotypes[w.genotypes].source),
    shell:
        step("variants")


rule list_matrices:
    """List the variants of a reference that has LD matrices in place of genotypes."""
    input:
        lambda w: stamps.part(w.genotypes, "all"),
    output:
        **paths.named("manifest", "variants", qc="genotypes_qc"),
    log:
        LOGS / "list_matrices/{genotypes}.log",
    benchmark:
        BENCHMARKS / "list_matrices/{genotypes}.tsv"
    wildcard_constraints:
        genotypes=one_of(key for key, own in plan.genotypes.items() if own.source.matrices),
    resources:
        mem_mb=memory(costs.list_matrices),
        runtime=minutes(costs.list_matrices),
    params:
        files=files,
        settings=lambda w: settings(
            source=plan.genotypes[w.genotypes].source,
            gwas=plan.genotypes[w.genotypes].gwas,
            chromosomes=CHROMOSOMES,
        ),
    shell:
        step("list_matrices")


rule mix_references:
    """Join the variants of the references that make up a meta-analysis."""
    input:
        unpack(member_files),
    output:
        **paths.named("manifest", "variants", qc="genotypes_qc"),
    log:
        LOGS / "mix_references/{genotypes}.log",
    benchmark:
        BENCHMARKS / "mix_references/{genotypes}.tsv"
    wildcard_constraints:
        genotypes=one_of(key for key, own in plan.genotypes.items() if own.members),
    resources:
        mem_mb=scaled(1200, 12),
        runtime=scaled(10, 0.05),
    params:
        files=files,
        settings=lambda w: settings(
            names=[each.source.name for each in plan.genotypes[w.genotypes].members]
        ),
    shell:
        step("mix_references")


ruleorder: mix_references > list_matrices > variants
