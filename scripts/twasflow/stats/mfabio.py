"""mFABIO's priors: a Dirichlet hierarchy over genes and tissues, and a ridge for each block."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twasflow.stats.candidates import VARIANCES, Candidates
from twasflow.stats.evidence import Evidence
from twasflow.stats.single_effects import Effect, Engine, ModelPosterior, summarise

MAX_EFFECTS = 10
GENE_RATE = 0.01
# Near to an inverse gamma of shape 1/2: most effects are small, and none is ruled out.
VARIANCE_WEIGHTS = VARIANCES**-0.5 / (VARIANCES**-0.5).sum()
# The ridge variance is summed over this grid, under an inverse gamma prior.
RIDGES = np.geomspace(1e-4, 10, 16)
_RIDGE_SHAPE, _RIDGE_SCALE = 0.5, 1e-3
LOG_RIDGE_WEIGHTS = -_RIDGE_SHAPE * np.log(RIDGES) - _RIDGE_SCALE / RIDGES


def _count_distribution(chances: np.ndarray) -> np.ndarray:
    """For each column, the distribution of how many of the rows' events happen."""
    counts = np.zeros((len(chances) + 1, chances.shape[1]))
    counts[0] = 1
    for chance in chances:
        moved = counts[:-1] * chance
        counts[:-1] -= moved
        counts[1:] += moved
    return counts


class Hierarchy:
    """Both Dirichlet(1) levels, integrated out exactly: each choice adds one to its urn."""

    def __init__(self, genes: np.ndarray) -> None:
        self._genes = genes
        self._tissues = np.bincount(genes)
        self._log_rate = np.log(GENE_RATE * len(self._tissues))
        # Columns: the pairs, the genes, and the whole block.
        self._membership = np.hstack([np.eye(len(self._tissues))[genes], np.ones((len(genes), 1))])

    def _expected_logs(self, effects: Sequence[Effect], cumulative: bool) -> tuple[np.ndarray, ...]:
        """The expected log of the next draw's urn terms, or of all the draws' so far."""
        pairs = np.array([effect.probability for effect in effects]).reshape(-1, len(self._genes))
        counts = _count_distribution(np.hstack([pairs, pairs @ self._membership]))
        by_pair, by_gene, in_block = np.split(counts, [len(self._genes), -1], axis=1)
        draws = np.arange(len(counts))[:, None]

        def expect(distribution: np.ndarray, logs: np.ndarray) -> np.ndarray:
            return (distribution * (np.cumsum(logs, axis=0) - logs if cumulative else logs)).sum(0)

        return (
            expect(by_pair, np.log(1 + draws)),
            expect(by_gene, np.log((1 + draws) / (self._tissues + draws))),
            expect(in_block, self._log_rate - np.log(len(self._tissues) + draws)),
        )

    def log_weights(self, others: Sequence[Effect]) -> np.ndarray:
        pair, gene, block = self._expected_logs(others, cumulative=False)
        return (pair + gene[self._genes] + block)[:, None] + np.log(VARIANCE_WEIGHTS)

    def expected_log_weight(self, effects: Sequence[Effect]) -> float:
        choices = sum(part.sum() for part in self._expected_logs(effects, cumulative=True))
        sizes = sum(effect.posterior.sum(axis=0) @ np.log(VARIANCE_WEIGHTS) for effect in effects)
        return float(choices + sizes)


@dataclass(frozen=True)
class MfabioResult:
    posterior: ModelPosterior
    converged: bool


def engine_at(evidence: Evidence, genes: np.ndarray, ridge: float) -> tuple[Engine, Candidates]:
    likelihood = evidence.spectrum.likelihood(evidence.model_factor, ridge)
    candidates = Candidates(likelihood.columns, genes, np.zeros(len(genes)))
    return Engine(likelihood, candidates, Hierarchy(genes), MAX_EFFECTS), candidates


def fine_map(evidence: Evidence, genes: np.ndarray) -> MfabioResult:
    """`genes` numbers the evidence's models by gene, from zero."""
    posteriors, log_weights, converged = [], [], []
    for ridge, log_prior in zip(RIDGES, LOG_RIDGE_WEIGHTS, strict=True):
        engine, candidates = engine_at(evidence, genes, ridge)
        fit = engine.fit()
        posteriors.append(summarise(fit, candidates, genes))
        log_weights.append(fit.bound + evidence.spectrum.log_background(ridge) + log_prior)
        converged.append(fit.converged)
    weights = np.exp(np.array(log_weights) - max(log_weights))
    weights /= weights.sum()
    pips = np.array([posterior.pip for posterior in posteriors])
    effects = np.array([posterior.effect for posterior in posteriors])
    given_inclusion = weights[:, None] * np.maximum(pips, 1e-30)
    averaged = ModelPosterior(
        pip=weights @ pips,
        gene_pip=weights @ np.array([posterior.gene_pip for posterior in posteriors]),
        effect=(given_inclusion * effects).sum(axis=0) / given_inclusion.sum(axis=0),
        in_set=posteriors[int(weights.argmax())].in_set,
    )
    return MfabioResult(averaged, bool(weights @ converged > 0.99))
