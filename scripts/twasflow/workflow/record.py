"""What one trait's results were made from: its part of the config, and its input files."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from twasflow import __version__
from twasflow.constants import CONSTANTS
from twasflow.io.patterns import is_pattern, pattern_files
from twasflow.io.store import read_json
from twasflow.methods.genes.weights import shipped_weights
from twasflow.methods.protocol import find_method
from twasflow.results.figure_files import remove_figures
from twasflow.workflow.checksums import size_and_time
from twasflow.workflow.graph import Plan
from twasflow.workflow.inputs import recorded_files
from twasflow.workflow.stamps import Stamps, given

_LIBRARIES = (
    "snakemake", "numpy", "scipy", "numba", "pandas", "pyarrow", "pgenlib", "pysam", "bgen",
    "pyreadr",
)  # fmt: skip


def trait_settings(plan: Plan, name: str) -> dict[str, Any]:
    """Nothing of other traits is here, so that adding one changes no record."""
    settings = plan.settings
    shared = ("chromosomes", "genes", "gene_sets", "coding", "fdr", "fine_map_mhc")
    found = {key: getattr(settings, key) for key in shared}
    if published := settings.signal_traits.get(name):
        return {"trait": asdict(published), "methods": [], **found}
    analysis = plan.traits[name]
    trait = analysis.trait
    return {
        "trait": asdict(trait),
        "genotypes": asdict(settings.genotypes[trait.genotypes]),
        "other_references": [
            asdict(settings.genotypes[own.source.name]) for own in analysis.design.references[1:]
        ],
        "panels": {panel: list(map(asdict, settings.panels[panel])) for panel in trait.panels},
        "methods": plan.methods_of(analysis),
        "focus": asdict(settings.focus),
        **found,
    }


def trait_sources(plan: Plan, stamps: Stamps, name: str) -> list[dict[str, Any]]:
    settings = plan.settings
    of_genes = {
        "genes": given(settings.genes),
        "gene_sets": settings.gene_sets,
        "coding": given(settings.coding),
        "gene_scores": plan.gene_scores(name),
    }
    if published := settings.signal_traits.get(name):
        return _by_role({"trait": [published.signals], **of_genes})
    analysis = plan.traits[name]
    design = analysis.design
    parts = [
        stamps.part_files(own.key, part) for own in design.references for part in own.source.parts
    ]
    roles = {
        "trait": stamps.study_files(analysis.study.key),
        "genotypes": list(dict.fromkeys(path for part in parts for path in part)),
        "donors": [path for donors in plan.donors_of(design) for path in donors.files],
        "blocks": [design.blocks],
        **of_genes,
        "priors": given(analysis.trait.priors),
    }
    sources = _by_role(roles)
    for key in design.panels:
        file, state = plan.panels[key], stamps.panel_state(key)
        # One digest stands for the thousands of files that a FUSION panel names.
        whole: dict[str, Any] = {"n_files": state.n_files, "identity": state.identity}
        if is_pattern(file.weights):
            whole |= size_and_time(*pattern_files(file.weights))
        sources.append({"role": file.kind, "path": file.weights, **whole})
        sources += [{"role": file.kind, "path": path} for path in file.companions]
    return sources


def _by_role(roles: dict[str, list[str]]) -> list[dict[str, Any]]:
    return [{"role": role, "path": path} for role, paths in roles.items() for path in paths]


def run_record(
    settings: dict[str, Any], sources: list[dict[str, Any]], checksums: list[str], files: list[str]
) -> dict[str, Any]:
    """`checksums` are the files in which jobs noted the state of what they read."""
    versions = {"twasflow": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in _LIBRARIES}
    as_read = {path: state for file in checksums for path, state in read_json(file).items()}
    inputs = [
        source
        if "bytes" in source
        else source | (as_read.get(source["path"]) or size_and_time(source["path"]))
        for source in sources
    ]
    own = {name: find_method(name).constants for name in settings["methods"]}
    own["genes"] = shipped_weights() if "calls.tsv" in files else None
    constants = {name: asdict(each) for name, each in ({"shared": CONSTANTS} | own).items() if each}
    return {
        "versions": versions,
        "settings": settings,
        "constants": constants,
        "inputs": inputs,
        "files": files,
    }


def remove_earlier_files(record: Path, spared: list[str]) -> None:
    """Remove what the run behind this run.json wrote, which would pass for the present run's."""
    for name in set(recorded_files(record)) - {record.name, *spared}:
        path = record.with_name(Path(name).name)
        if path.is_file():
            path.unlink()
    remove_figures(record.with_name("figures"))
