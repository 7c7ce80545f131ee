# Empty files whose names hold the state of the inputs.


rule stamp:
    """Note that an input file or a setting has changed."""
    output:
        stamp=paths.stamp,
    log:
        LOGS / "stamp/{source}.{state}.log",
    benchmark:
        BENCHMARKS / "stamp/{source}.{state}.tsv"
    wildcard_constraints:
        source="[^/]+",
        state="[0-9a-f]+",
    localrule: True
    resources:
        mem_mb=scaled(100, 0),
        runtime=scaled(5, 0),
    params:
        files=files,
        settings=lambda w: settings(),
    shell:
        step("stamp")
