"""Put summary statistics in the eigenbasis of their LD, once for all the joint model's rounds."""

import numpy as np

from twasflow.formats.store import read_json, write_records
from twasflow.stats.evidence import Evidence
from twasflow.steps.records import TraitWindow, read_trait_windows


def is_fitted(trait: TraitWindow, fine_map_mhc: bool) -> bool:
    return (fine_map_mhc or not trait.window.mhc) and not np.isnan(trait.scores.z).all()


def of_all_models(trait: TraitWindow, reference_people: int | None) -> Evidence:
    return trait.evidence(np.ones(len(trait.window.models), dtype=bool), reference_people)


def run(
    *, windows: str, ld: str, scores: str, manifest: str, fine_map_mhc: bool, evidence: str
) -> None:
    people = read_json(manifest)["n_people"]
    traits = read_trait_windows(windows, ld, scores)
    write_records(
        evidence, (of_all_models(t, people) for t in traits if is_fitted(t, fine_map_mhc))
    )
