"""Prepare summary statistics once for all the joint model's rounds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from twasflow.io.store import read_json, write_records
from twasflow.methods.joint import Locus
from twasflow.methods.joint.competition import Layout
from twasflow.workflow.jobs.records import TraitWindow, read_trait_windows


@dataclass(frozen=True)
class JointWindow:
    block: int
    # The rows of the locus's models and variants in their tables.
    models: np.ndarray
    variants: np.ndarray
    scores_converged: bool
    # None where the block is not fine-mapped.
    locus: Locus | None


def prepare(trait: TraitWindow, reference_people: int | None, fine_map_mhc: bool) -> JointWindow:
    window = trait.window
    if (window.mhc and not fine_map_mhc) or np.isnan(trait.scores.z).all():
        return JointWindow(window.block, window.models[:0], window.variants[:0], True, None)
    evidence = trait.evidence(np.ones(len(window.models), dtype=bool), reference_people)
    tested, variants = evidence.models, evidence.variants
    present, genes = np.unique(window.genes[tested], return_inverse=True)
    layout = Layout(
        genes=genes,
        tissues=window.tissues[tested],
        home_models=window.home[tested],
        home_variants=window.in_block[variants],
        positions=window.positions[variants],
        spans=window.gene_spans()[present],
        centres=window.gene_centres()[present],
    )
    rows = window.models[tested], window.variants[variants]
    return JointWindow(window.block, *rows, trait.scores.converged, Locus.of(evidence, layout))


def prepare_pack(
    windows: str, ld: str, scores: str, reference_people: int | None, fine_map_mhc: bool
) -> Iterator[JointWindow]:
    for trait in read_trait_windows(windows, ld, scores):
        yield prepare(trait, reference_people, fine_map_mhc)


def run(
    *, windows: str, ld: str, scores: str, manifest: str, fine_map_mhc: bool, evidence: str
) -> None:
    people = read_json(manifest)["n_people"]
    write_records(evidence, prepare_pack(windows, ld, scores, people, fine_map_mhc))
