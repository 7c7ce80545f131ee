"""What the stored LD and a single linearisation cost in PIP, against a fit with no shortcut.

python -m benchmarks.cohort_shortcuts [--people 4000 20000 100000] [--repeats 1] [--seed 1]
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks import cohort_blocks as blocks
from benchmarks.simulation.drift import drift
from twasflow.cohort.probit import Outcome
from twasflow.data.locus import Locus
from twasflow.methods import focus
from twasflow.methods.imputation import complete
from twasflow.methods.twas import predict_models
from twasflow.simulate.mosaic import draw

VARIANTS, PAIRS = 120, 9
SIGNALS = (0, 3.5, 5, 10, 25)


@dataclass(frozen=True)
class Scenario:
    case_share: float | None = 0.2
    measured_share: float = 1.0
    covariate_effect: float = 0.2
    two_ancestries: bool = False
    genotype_covariate: bool = False


SCENARIOS = {
    "one case per control": Scenario(case_share=0.5),
    "1:50": Scenario(case_share=1 / 51),
    "half of the people": Scenario(measured_share=0.5),
    "a strong covariate": Scenario(covariate_effect=1.0),
    "two ancestries, a PC": Scenario(two_ancestries=True),
    "a genotype as covariate": Scenario(genotype_covariate=True),
    "quantitative, 3% missing": Scenario(case_share=None, measured_share=0.97),
}


@dataclass(frozen=True)
class Comparison:
    # The largest differences in FOCUS's, mFABIO's and the joint model's PIPs.
    pips: np.ndarray
    twas_z: float
    stored_ld: bool
    converged: bool


def simulate_cohort(n_people: int, two_ancestries: bool, rng: np.random.Generator) -> blocks.Block:
    first = blocks.population(VARIANTS, rng)
    second = drift(first, 0.1, 2, rng) if two_ancestries else first
    values = np.hstack([draw(each, n_people // 2, rng) for each in (first, second)])
    return blocks.make_block(values, blocks.random_weights(VARIANTS, PAIRS, rng))


def simulate_trait(
    block: blocks.Block, scenario: Scenario, z: float, rng: np.random.Generator
) -> Outcome:
    n_people = block.genotypes.n_people
    covariates = rng.normal(size=(n_people, 2))
    if scenario.two_ancestries:
        covariates[:, 1] = 2 * (np.arange(n_people) >= n_people // 2) + covariates[:, 1] / 10
    if scenario.genotype_covariate:
        covariates[:, 1] = block.genotypes.values[rng.integers(VARIANTS)]
    rows = np.flatnonzero(rng.random(n_people) < scenario.measured_share)
    effect = blocks.effect_for(z, len(rows), scenario.case_share)
    predictor = effect * block.expression([rng.integers(PAIRS)])[0]
    predictor += covariates @ [scenario.covariate_effect, 0.2]
    return blocks.draw_outcome(predictor, scenario.case_share, rng, covariates, rows)


def _results(at_null: Locus, at_fit: Locus) -> Iterator[np.ndarray]:
    completed = complete(at_null.z, at_null.ld.factor, at_null.window.tiling)
    predictions = predict_models(at_null, completed, at_null.window.home)
    tested = ~np.isnan(predictions.z)
    z, factor = predictions.z[tested], predictions.factor[:, tested]
    options = {"max_causal": 5, "prior": 1e-3, "prior_variance": 40, "level": 0.9, "seed": 0}
    genes = np.arange(len(z))
    # A model at the edge of the coverage limit may be tested in one fit alone.
    pips = np.zeros(PAIRS)
    pips[tested] = focus.fine_map(
        z, factor.T @ factor, genes, intercept_direction=None, **options
    ).pip
    yield pips
    for fit in (blocks.fit_mfabio(at_fit), blocks.fit_joint(at_fit)):
        pips, gene_pips = np.zeros(PAIRS), np.zeros(PAIRS)
        pips[fit.models], gene_pips[at_fit.window.genes[fit.models]] = fit.pip, fit.gene_pip
        yield np.concatenate([pips, gene_pips])
    yield predictions.z


def compare(block: blocks.Block, people: Outcome) -> Comparison:
    quick, exact = blocks.linearised(block, people), blocks.linearised(block, people, leniency=0)
    pairs = zip(_results(*quick), _results(*exact), strict=True)
    *pips, z = (np.nanmax(np.abs(ours - truth)) for ours, truth in pairs)
    last = quick[1]
    return Comparison(np.array(pips), z, last.ld is block.ld, last.converged)


def main(people: list[int], repeats: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    results: dict[str, list[Comparison]] = {name: [] for name in SCENARIOS}
    for n_people in people * repeats:
        cohorts = {mixed: simulate_cohort(n_people, mixed, rng) for mixed in (False, True)}
        for name, scenario in SCENARIOS.items():
            block = cohorts[scenario.two_ancestries]
            traits = (simulate_trait(block, scenario, z, rng) for z in SIGNALS)
            results[name] += [compare(block, trait) for trait in traits]
    print(f"{'largest error':26}fits  stored LD  unsettled  FOCUS mFABIO  joint TWAS z  over 0.01")
    for name, found in results.items():
        pips = np.array([each.pips for each in found])
        errors = [*pips.max(axis=0), max(each.twas_z for each in found)]
        print(
            f"{name:26}{len(found):4}{sum(each.stored_ld for each in found):11}"
            f"{sum(not each.converged for each in found):11}"
            + "".join(f"{error:7.3f}" for error in errors)
            + f"{(pips.max(axis=1) > 0.01).sum():11}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[4_000, 20_000, 100_000])
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    main(**vars(parser.parse_args()))
