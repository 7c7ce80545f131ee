"""The workflow's config for scenarios that run together."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from benchmarks.calibration.layout import Layout
from benchmarks.calibration.scenarios import Scenario


def make_config(
    layout: Layout, form: str, scenarios: Sequence[Scenario], methods: Sequence[str]
) -> dict[str, Any]:
    chromosomes = pd.read_csv(layout.blocks, sep="\t")["chr"].str.removeprefix("chr").unique()
    config: dict[str, Any] = {
        "cachedir": str(layout.runs / "cache"),
        "chromosomes": [int(chrom) for chrom in chromosomes],
        "methods": list(methods),
        "jobs_per_step": 1,
        "panels": {},
        "traits": {},
    }
    if form != "bare":
        config["genes"] = str(layout.genes(scenarios[0].panel.genes))
    for scenario in scenarios:
        prefix, path = layout.sample(scenario).prefix, str(layout.trait(scenario))
        source = {"genotypes": str(prefix), "build": "GRCh37", "blocks": str(layout.blocks)}
        if scenario.ld.is_cohort:
            config["cohorts"] = {prefix.name: source | {"phenotypes": path}}
            trait = {"cohort": prefix.name, "phenotype": "trait"}
        else:
            config.setdefault("references", {})[prefix.name] = source
            trait = {"sumstats": path, "reference": prefix.name}
        file = layout.panel(scenario.panel, form)
        panel = {"eqtls" if form == "eqtls" else "weights": str(file)}
        if form == "expression":
            panel = {form: f"{file}/{{tissue}}.bed", "genotypes": str(file.with_name("donors"))}
        config["panels"][scenario.panel.name] = panel
        config["traits"][scenario.name] = trait | {"panels": [scenario.panel.name]}
    return config
