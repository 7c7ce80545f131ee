"""How often the check of z-scores against LD flags clean variants, and finds corrupted ones.

    python -m benchmarks.ld_check --genotypes PREFIX --chromosome 22

The GWAS and the LD reference are separate samples, drawn as mosaics of the given genotypes.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.simulation.drift import drift
from benchmarks.simulation.real import read_founders
from twasflow.data.tiling import Tiling, number_tiles
from twasflow.methods.imputation import complete
from twasflow.simulate.founders import Founders, standardise
from twasflow.simulate.mosaic import draw, make_population

LOCUS_VARIANTS = 300
GWAS_PEOPLE = 5000
MISSING_SHARE = 0.1
SPURIOUS_Z = 8.0
FLIP_BINS = {"flip 1-2": (1, 2), "flip 2-3": (2, 3), "flip 3-5.45": (3, 5.45)}


@dataclass(frozen=True)
class Scenario:
    # Each causal variant's own z is between half of this and all of it.
    strength: float
    signals: int = 1
    reference: str = "500 people"


SCENARIOS = [
    Scenario(0),
    Scenario(10),
    Scenario(40),
    Scenario(100),
    Scenario(15, signals=3),
    Scenario(40, signals=3),
    Scenario(15, reference="100 people"),
    Scenario(15, reference="500, other LD"),
    Scenario(40, reference="500, other LD"),
]


@dataclass(frozen=True)
class Locus:
    # Variants by people, in rows of length one.
    gwas: np.ndarray
    references: dict[str, np.ndarray]
    positions: np.ndarray


def unit_rows(genotypes: np.ndarray) -> np.ndarray:
    return standardise(genotypes.astype(np.float32)) / np.float32(genotypes.shape[1] ** 0.5)


def loci(founders: Founders, rng: np.random.Generator) -> Iterator[Locus]:
    for first in range(0, len(founders.variants) - LOCUS_VARIANTS, LOCUS_VARIANTS):
        rows = slice(first, first + LOCUS_VARIANTS)
        variants = founders.variants[rows].reset_index(drop=True)
        people = make_population(
            replace(founders, variants=variants, alleles=founders.alleles[rows])
        )
        references = {
            "500 people": draw(people, 500, rng),
            "100 people": draw(people, 100, rng),
            "500, other LD": draw(drift(people, 0.3, 3, rng), 500, rng),
        }
        gwas = unit_rows(draw(people, GWAS_PEOPLE, rng))
        yield Locus(gwas, references, variants["pos"].to_numpy(dtype=np.int64))


def try_locus(locus: Locus, scenario: Scenario, rng: np.random.Generator) -> Counter:
    """Counts of variants tried and flagged, by kind."""
    reference = locus.references[scenario.reference]
    counts = np.minimum(reference.sum(axis=1), (2 - reference).sum(axis=1))
    tiling = Tiling(locus.positions, number_tiles(locus.positions), counts >= 5)
    factor = unit_rows(reference).T
    causal = LOCUS_VARIANTS // 2 + rng.choice(np.arange(-15, 15), scenario.signals, replace=False)
    effects = (
        scenario.strength * rng.uniform(0.5, 1, len(causal)) * rng.choice([-1, 1], len(causal))
    )
    trait = effects @ locus.gwas[causal] + rng.standard_normal(GWAS_PEOPLE)
    z = (locus.gwas @ trait.astype(np.float32)).astype(float)
    z[rng.random(len(z)) < MISSING_SHARE] = np.nan
    size, tally = np.nan_to_num(np.abs(z), nan=-1), Counter()

    def flagged(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        changed = z.copy()
        changed[rows] = values
        return complete(changed, factor, tiling, reference.shape[1]).outliers

    def count(kind: str, hits: np.ndarray) -> None:
        tally.update({(kind, "tried"): len(hits), (kind, "flagged"): int(hits.sum())})

    lead = np.array([size.argmax()])
    count("clean", flagged(lead, z[lead])[size >= 0])
    flips = {
        kind: rng.permutation(np.flatnonzero((size >= low) & (size < high)))[:1]
        for kind, (low, high) in FLIP_BINS.items()
    }
    flips["flip lead"] = lead[size[lead] >= 5.45]
    together = np.concatenate(list(flips.values()))
    found = flagged(together, -z[together])
    for kind, rows in flips.items():
        count(kind, found[rows])
    if len(flips["flip lead"]):
        pair = np.argsort(size)[-2:]
        count("flip top two", flagged(pair, -z[pair])[pair])
    quiet = rng.permutation(np.flatnonzero((size >= 0) & (size < 1)))[:1]
    count("spurious 8", flagged(quiet, np.full(len(quiet), SPURIOUS_Z))[quiet])
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--genotypes", required=True)
    parser.add_argument("--chromosome", default="22")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    tallies = {scenario: Counter() for scenario in SCENARIOS}
    for locus in loci(read_founders(options.genotypes, [options.chromosome]), rng):
        for scenario, tally in tallies.items():
            tally.update(try_locus(locus, scenario, rng))
    kinds = ["clean", *FLIP_BINS, "flip lead", "flip top two", "spurious 8"]
    print("| causal z up to | signals | reference |", " | ".join(kinds), "|")
    print("|---" * (3 + len(kinds)) + "|")
    for scenario, tally in tallies.items():
        cells = [f"{tally[kind, 'flagged']}/{tally[kind, 'tried']}" for kind in kinds]
        row = [f"{scenario.strength:g}", str(scenario.signals), scenario.reference, *cells]
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
