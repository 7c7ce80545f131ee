"""One simulated block of a cohort, taken through the cohort steps without the workflow."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from twasflow.cohort.probit import Outcome, Scorer, design_matrix, fit_null
from twasflow.cohort.trait import common_enough
from twasflow.data.locus import Locus
from twasflow.data.window import Window
from twasflow.ld.factor import Ld, filled
from twasflow.ld.genotypes import GenotypeLd
from twasflow.methods.joint.method import Joint
from twasflow.methods.mfabio import Mfabio
from twasflow.methods.posterior import EffectsBlock
from twasflow.simulate.haplotypes import simulate_founders
from twasflow.simulate.mosaic import Population, draw, make_population
from twasflow.workflow.jobs.linearise import linearise_window

TISSUES = 3
SPACING = 1_000


@dataclass(frozen=True)
class HeldGenotypes:
    """Variants by people, read as a cohort's files are."""

    values: np.ndarray
    # For scratch files. None is the system's.
    folder: Path | None = None

    @property
    def n_people(self) -> int:
        return self.values.shape[1]

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    def read(self, variants: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return self.values[variants]


@dataclass(frozen=True)
class Block:
    genotypes: HeldGenotypes
    window: Window
    ld: Ld

    def expression(self, models: list[int]) -> np.ndarray:
        """Models by people, standardised."""
        window = self.window
        weights = window.weights(np.ones(len(window.models), dtype=bool))[:, models]
        used = np.flatnonzero(weights.any(axis=1))
        counts = filled(self.genotypes.read(used), window.means[used], np.float64)
        return standardise((weights[used] / window.sds[used, None]).T @ counts)


def standardise(rows: np.ndarray) -> np.ndarray:
    return (rows - rows.mean(axis=-1, keepdims=True)) / rows.std(axis=-1, keepdims=True)


def population(n_variants: int, rng: np.random.Generator) -> Population:
    """Exactly `n_variants`, with the LD of common variants a kilobase apart."""
    founders, _ = simulate_founders(["22"], 1, rng, 2 * n_variants * SPACING, SPACING)
    kept = slice(n_variants)
    fewer = type(founders)(founders.variants[kept], founders.alleles[kept], phased=True)
    return make_population(fewer)


def random_weights(n_variants: int, n_pairs: int, rng: np.random.Generator) -> np.ndarray:
    """Variants by pairs. A gene's tissues share five eQTLs, with weights that differ a little."""
    weights = np.zeros((n_variants, n_pairs))
    for first in range(0, n_pairs, TISSUES):
        pairs = weights[:, first : first + TISSUES]
        cis = (rng.integers(n_variants) + np.arange(n_variants // 3 + 5)) % n_variants
        shared = rng.normal(size=(5, 1))
        pairs[rng.choice(cis, 5, replace=False)] = shared + 0.3 * rng.normal(size=pairs[:5].shape)
    return weights


def make_block(values: np.ndarray, weights: np.ndarray, genes: np.ndarray | None = None) -> Block:
    means = np.array([row[row >= 0].mean(dtype=float) for row in values])
    sds = [np.where(row >= 0, row, mean).std() for row, mean in zip(values, means, strict=True)]
    genotypes, window = HeldGenotypes(values), make_window(means, np.array(sds), weights, genes)
    return Block(genotypes, window, GenotypeLd(genotypes, means).ld(window.variants))


def make_window(
    means: np.ndarray, sds: np.ndarray, weights: np.ndarray, genes: np.ndarray | None = None
) -> Window:
    n_variants, n_pairs = weights.shape
    pairs, positions = np.arange(n_pairs), np.arange(n_variants) * SPACING
    genes = pairs // TISSUES if genes is None else genes
    window = Window.from_weights(weights, genes, pairs % TISSUES, positions)
    return replace(window, means=means, sds=sds)


def simulate_block(n_people: int, n_variants: int, n_pairs: int, rng: np.random.Generator) -> Block:
    values = draw(population(n_variants, rng), n_people, rng)
    return make_block(values, random_weights(n_variants, n_pairs, rng))


def effect_for(z: float, n_people: int, case_share: float | None) -> float:
    """The effect on the liability, per standard deviation, that gives about this z."""
    if case_share is None:
        return z / n_people**0.5
    density = np.exp(-(ndtri(case_share) ** 2) / 2) / (2 * np.pi) ** 0.5
    return z / (n_people * density**2 / (case_share * (1 - case_share))) ** 0.5


def draw_outcome(
    predictor: np.ndarray,
    case_share: float | None,
    rng: np.random.Generator,
    covariates: np.ndarray | None = None,
    rows: np.ndarray | None = None,
) -> Outcome:
    """A liability trait, measured in `rows`. It is quantitative where `case_share` is None."""
    n_people = len(predictor)
    rows = np.arange(n_people) if rows is None else rows
    covariates = np.zeros((n_people, 0)) if covariates is None else covariates
    values = (predictor + rng.normal(size=n_people))[rows]
    if case_share is not None:
        values = (values > np.quantile(values, 1 - case_share)).astype(float)
    return Outcome(n_people, rows, values, case_share is not None, design_matrix(covariates[rows]))


def linearised(block: Block, people: Outcome, leniency: float = 1.0) -> list[Locus]:
    """The trait at its null model and at its fitted effects."""
    null, window = fit_null(people), block.window
    scores = Scorer(null).score(block.genotypes.values, window.means)
    tested = common_enough(scores.frequency, people) & (scores.information > 0)
    z = scores.score / np.sqrt(np.where(tested, scores.information, np.nan))
    both = linearise_window(
        block.genotypes, window, block.ld, null, people, z, scores.information, leniency
    )
    tissues = [[f"t{number}", "expression"] for number in range(TISSUES)]
    return [
        Locus(
            window,
            each.z,
            each.ld or block.ld,
            people.n_people,
            True,
            tissues,
            each.scale,
            each.converged,
        )
        for each in both
    ]


def fit_mfabio(trait: Locus) -> EffectsBlock:
    return Mfabio().fit(trait)


def fit_joint(trait: Locus) -> EffectsBlock:
    """With the cautious priors."""
    return Joint().learn([Joint().fit(trait)], trait.tissues, None).results[0]
