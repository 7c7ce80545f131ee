"""What one trait's results were made from: its part of the config, and its input files."""

from dataclasses import asdict
from typing import Any

from twasflow.workflow.graph import Plan
from twasflow.workflow.stamps import Stamps, given


def trait_settings(plan: Plan, name: str) -> dict[str, Any]:
    """Nothing of other traits is here, so that adding one changes no record."""
    settings, analysis = plan.settings, plan.traits[name]
    trait = analysis.trait
    return {
        "trait": asdict(trait),
        "genotypes": asdict(settings.genotypes[trait.genotypes]),
        "panels": {panel: list(map(asdict, settings.panels[panel])) for panel in trait.panels},
        "chromosomes": settings.chromosomes,
        "genes": settings.genes,
        "methods": [method for method in settings.methods if plan.runs(method, analysis)],
        "fdr": settings.fdr,
        "focus": asdict(settings.focus),
        "fine_map_mhc": settings.fine_map_mhc,
    }


def trait_sources(plan: Plan, stamps: Stamps, name: str) -> list[dict[str, Any]]:
    analysis = plan.traits[name]
    design, genotypes = analysis.design, analysis.design.genotypes
    parts = [stamps.part_files(genotypes.key, part) for part in genotypes.source.parts]
    roles = {
        "trait": stamps.study_files(analysis.study.key),
        "genotypes": list(dict.fromkeys(path for part in parts for path in part)),
        "blocks": [design.blocks],
        "genes": given(plan.settings.genes),
    }
    sources: list[dict[str, Any]] = [
        {"role": role, "path": path} for role, paths in roles.items() for path in paths
    ]
    for key in design.panels:
        file, state = plan.panels[key], stamps.panel_state(key)
        # One digest stands for the thousands of files that a FUSION panel names.
        whole = {"n_files": state.n_files, "identity": state.identity}
        sources.append({"role": "weights", "path": file.weights, **whole})
        sources += [{"role": "weights", "path": p} for p in given(file.gene_map, file.liftover)]
    return sources
