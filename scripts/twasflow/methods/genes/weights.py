"""The gene step's weights. `make gene-weights` fits them, and writes weights.json."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# The inputs that say what a gene does. They overlap, so each combination has its own weights.
FUNCTION_INPUTS = ("sets", "pops", "magma")


@dataclass(frozen=True)
class FunctionWeights:
    # MAGMA and PoPS draw on the association beside the gene, so they take over a part of place.
    place: float = 1.0
    sets: float = 0.0
    magma_sets: float = 0.0
    pops: float = 0.0
    magma: float = 0.0


@dataclass(frozen=True)
class GeneWeights:
    # Equation G1.
    log_body_distance: float
    log_start_distance: float
    body_distance: float
    coding: float
    # Of variants in coding sequence, the share that alter the protein.
    altering_share: float
    # G2: the odds of a gene that codes for no protein of its own, and where the annotation has no
    # types, the log odds that a gene does.
    log_noncoding: float
    type_intercept: float
    type_log_length: float
    type_name: float
    # G3.
    expression: float
    modelled: float
    # G5 and G6.
    log_outside: float
    log_further: float
    further_place: float
    # G4, by combination: "sets+pops", say.
    function: dict[str, FunctionWeights]
    # The range of the scores that were fitted on.
    largest_pops: float
    largest_magma: float
    # Of protein-coding genes: their number per Mb on each chromosome and around GWAS hits, and the
    # middle of each third of their lengths.
    density: dict[str, float]
    density_at_signals: float
    lengths: list[float]


@cache
def shipped_weights() -> GeneWeights:
    values = json.loads(WEIGHTS_FILE.read_text())["weights"]
    values["function"] = {name: FunctionWeights(**own) for name, own in values["function"].items()}
    return GeneWeights(**values)
