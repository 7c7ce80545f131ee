"""What one trait's results were made from: its part of the config, and its input files."""

import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from twasflow import __version__
from twasflow.constants import CONSTANTS
from twasflow.errors import InputError
from twasflow.io.store import read_json, remove
from twasflow.methods.protocol import find_method
from twasflow.workflow.checksums import size_and_time
from twasflow.workflow.graph import Plan
from twasflow.workflow.stamps import Stamps, given

_LIBRARIES = (
    "snakemake", "numpy", "scipy", "numba", "pandas", "pyarrow", "pgenlib", "pysam", "bgen",
    "pyreadr",
)  # fmt: skip
# What the report's job writes in a trait's folder, from the tables.
REPORT_FILES = ("report.html", "figures")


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
        "methods": plan.methods_of(analysis),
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
        "donors": [path for donors in plan.donors_of(design) for path in donors.files],
        "blocks": [design.blocks],
        "genes": given(plan.settings.genes),
        "priors": given(analysis.trait.priors),
    }
    sources: list[dict[str, Any]] = [
        {"role": role, "path": path} for role, paths in roles.items() for path in paths
    ]
    for key in design.panels:
        file, state = plan.panels[key], stamps.panel_state(key)
        # One digest stands for the thousands of files that a FUSION panel names.
        whole = {"n_files": state.n_files, "identity": state.identity}
        sources.append({"role": file.kind, "path": file.weights, **whole})
        beside = given(file.gene_map, file.liftover, file.covariates)
        sources += [{"role": file.kind, "path": path} for path in beside]
    return sources


def inputs_within(plan: Plan, name: str) -> list[str]:
    """The files in a trait's folder that the config takes as input: one run's GWAS, say."""
    folder = Path(plan.settings.outdir, name)
    traits = plan.settings.traits.values()
    inputs = map(
        Path, (path for trait in traits for path in given(trait.source.path, trait.priors))
    )
    return sorted({path.name for path in inputs if path.parent == folder})


def run_record(
    settings: dict[str, Any], sources: list[dict[str, Any]], checksums: list[str], files: list[str]
) -> dict[str, Any]:
    """`checksums` are the files in which jobs noted the state of what they read."""
    versions = {"twasflow": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in _LIBRARIES}
    as_read = {path: state for file in checksums for path, state in read_json(file).items()}
    inputs = [
        source | (as_read.get(source["path"]) or size_and_time(source["path"]))
        for source in sources
    ]
    own = {name: find_method(name).constants for name in settings["methods"]}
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
    try:
        earlier = read_json(record)
    except (OSError, InputError):
        return
    if (names := earlier.get("files")) is None:
        # Release 0.2.0 did not list them.
        settings = earlier["settings"]
        names = [f"{t}.tsv" for method in settings["methods"] for t in find_method(method).tables]
        names += ["gwas.tsv.gz"] * ("phenotype" in settings["trait"]["source"])
    for path in record.parent.iterdir():
        if path.name in {*names, *REPORT_FILES} - set(spared):
            remove(path)
