"""mFABIO's priors: a Dirichlet hierarchy over genes and tissues, and a ridge for each block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from twasflow.data.locus import Locus
from twasflow.methods.candidates import VARIANCE_WEIGHTS, VARIANCES
from twasflow.methods.evidence import Evidence, Likelihood, evidence_of
from twasflow.methods.posterior import EffectsBlock, ModelPosterior, credible_set
from twasflow.methods.protocol import Findings, Fitted, Method, Tables
from twasflow.methods.single_effects import Effect, Engine, Fit, summarise

MAX_EFFECTS = 10
GENE_RATE = 0.01
# The ridge variance is summed over this grid, under an inverse gamma prior.
RIDGES = np.geomspace(1e-4, 10, 16)
_RIDGE_SHAPE, _RIDGE_SCALE = 0.5, 1e-3
LOG_RIDGE_WEIGHTS = -_RIDGE_SHAPE * np.log(RIDGES) - _RIDGE_SCALE / RIDGES
_TOLERANCE, _MAX_SWEEPS = 1e-3, 300
# No more effects are added to a fit that has less of the posterior than this.
_NEGLIGIBLE = 0.005
_LEADING_PAIRS = 30
# For choosing a start: an effect's prior variance, and a gain in chi-square.
_TYPICAL_VARIANCE, _CLEAR_GAIN = 100, 9
# Added to every log weight, so that no effect is nothing. It cancels in the bound.
_CERTAINLY_SOMETHING = 100


def _count_distribution(probabilities: np.ndarray) -> np.ndarray:
    """For each column, the distribution of how many of the rows' events happen."""
    counts = np.zeros((len(probabilities) + 1, probabilities.shape[1]))
    counts[0] = 1
    for probability in probabilities:
        moved = counts[:-1] * probability
        counts[:-1] -= moved
        counts[1:] += moved
    return counts


class Hierarchy:
    """Both Dirichlet(1) levels, integrated out exactly: each choice adds one to its urn."""

    def __init__(self, genes: np.ndarray) -> None:
        self.genes = genes
        self._tissues = np.bincount(genes)
        self._log_rate = np.log(GENE_RATE * len(self._tissues))
        # Columns: the pairs, the genes, and the whole block.
        self._membership = np.hstack([np.eye(len(self._tissues))[genes], np.ones((len(genes), 1))])
        self._first_choice = self._next_choice([])

    def _expected_logs(self, effects: Sequence[Effect], cumulative: bool) -> tuple[np.ndarray, ...]:
        """The expected log of the next draw's urn terms, or of all the draws' so far."""
        pairs = np.array([effect.probability for effect in effects]).reshape(-1, len(self.genes))
        counts = _count_distribution(np.hstack([pairs, pairs @ self._membership]))
        by_pair, by_gene, in_block = np.split(counts, [len(self.genes), -1], axis=1)
        draws = np.arange(len(counts))[:, None]

        def expect(distribution: np.ndarray, logs: np.ndarray) -> np.ndarray:
            return (distribution * (np.cumsum(logs, axis=0) - logs if cumulative else logs)).sum(0)

        return (
            expect(by_pair, np.log(1 + draws)),
            expect(by_gene, np.log((1 + draws) / (self._tissues + draws))),
            expect(in_block, self._log_rate - np.log(len(self._tissues) + draws)),
        )

    def _next_choice(self, others: Sequence[Effect]) -> np.ndarray:
        if len(others) == 1:  # Most updates, and far quicker than the general sum.
            pairs, tissues = others[0].probability, self._tissues
            gene = np.bincount(self.genes, pairs) * np.log(2 * tissues / (tissues + 1))
            block = self._log_rate - np.log(len(tissues) + 1)
            return pairs * np.log(2) + (gene - np.log(tissues))[self.genes] + block
        pair, gene, block = self._expected_logs(others, cumulative=False)
        return pair + gene[self.genes] + block

    def log_weights(self, others: Sequence[Effect]) -> np.ndarray:
        choice = self._next_choice(others) if others else self._first_choice
        return choice[:, None] + np.log(VARIANCE_WEIGHTS) + _CERTAINLY_SOMETHING

    def log_two_choices(self, first: np.ndarray) -> np.ndarray:
        """The log weight of picking each of the pairs `first`, and then each pair."""
        same_pair = first[:, None] == np.arange(len(self.genes))
        same_gene = self.genes[first, None] == self.genes
        second = (1 + same_pair) * (1 + same_gene) / (self._tissues[self.genes] + same_gene)
        second = np.log(second / (len(self._tissues) + 1)) + self._log_rate
        return self._first_choice[first, None] + second

    def expected_log_weight(self, effects: Sequence[Effect]) -> float:
        if len(effects) == 1:
            choices = effects[0].probability @ self._first_choice
        else:
            choices = sum(part.sum() for part in self._expected_logs(effects, cumulative=True))
        sizes = sum(effect.posterior.sum(axis=0) @ np.log(VARIANCE_WEIGHTS) for effect in effects)
        return float(choices + sizes)


@dataclass(frozen=True)
class MfabioResult:
    posterior: ModelPosterior
    converged: bool


def _dependence(effects: Sequence[Effect], columns: np.ndarray) -> float:
    """What the bound misses of the log evidence, as it takes the effects to be independent."""
    if len(effects) == 1:
        return 0.0
    roots = np.sqrt([effect.probability for effect in effects])
    # Effects that share their candidates count each set of them in more than one order.
    orders = np.tril((roots @ roots.T) ** 2).sum(axis=1)
    leading = np.unique(np.argsort(-roots, axis=1, kind="stable")[:, :_LEADING_PAIRS])
    information = (columns[:, leading].T @ columns[:, leading]).astype(float)
    variances = VARIANCES / (1 + VARIANCES * np.diag(information)[:, None])
    spreads = np.array([(effect.posterior[leading] * variances).sum(axis=1) for effect in effects])
    # Two sizes can trade off, as far as their pairs correlate. Each effect takes its closest rival.
    r_squared = np.tril(spreads @ information**2 @ spreads.T, -1).max(axis=1)
    return float(-np.log(orders).sum() - np.log1p(-r_squared).sum() / 2)


def _two_effects(
    fit: Fit, likelihood: Likelihood, prior: Hierarchy
) -> tuple[float, ModelPosterior] | None:
    """The exact log weight and PIPs of two effects, of which one is on a leading pair.

    Two effects can be explained by several sets of pairs, and coordinate ascent finds only one.
    None if the fit is too diffuse for a few pairs to hold one of its effects.
    """
    columns, score = likelihood.columns, likelihood.score
    own = np.einsum("ij,ij->j", columns, columns, dtype=float)
    probabilities = np.array([effect.probability for effect in fit.effects])
    merits = np.vstack([probabilities, score**2 / (own + 1 / _TYPICAL_VARIANCE)])
    rows = np.unique(np.argsort(-merits, axis=1, kind="stable")[:, : _LEADING_PAIRS // 2])
    if np.prod(1 - probabilities[:, rows].sum(axis=1)) > _NEGLIGIBLE:
        return None
    # The axes are the first effect's variance, the second's, the first pair and the second.
    shared, precisions = (columns[:, rows].T @ columns).astype(float), own + 1 / VARIANCES[:, None]
    first, second = precisions[:, None, rows, None], precisions[:, None, :]
    determinant = first * second - shared**2
    first_mean = (second * score[rows, None] - shared * score) / determinant
    second_mean = (first * score - shared * score[rows, None]) / determinant
    sizes = np.log(VARIANCE_WEIGHTS / np.sqrt(VARIANCES))
    # A set of two leading pairs is met in both orders.
    log_weights = prior.log_two_choices(rows) - np.log(1 + np.isin(np.arange(len(own)), rows))
    log_weights = log_weights + np.add.outer(sizes, sizes)[:, :, None, None]
    log_weights += (first_mean * score[rows, None] + second_mean * score - np.log(determinant)) / 2
    top = log_weights.max()
    weights = np.exp(np.maximum(log_weights - top, -60))
    total = weights.sum()
    joint = weights.sum(axis=(0, 1)) / total

    def either(groups: np.ndarray) -> np.ndarray:
        others = (joint * (groups[rows, None] != groups)).sum(axis=0)
        return np.bincount(np.r_[groups[rows], groups], np.r_[joint.sum(axis=1), others])[groups]

    pip, means = either(np.arange(len(own))), (weights * second_mean).sum(axis=(0, 1, 2))
    means[rows] += (weights * first_mean).sum(axis=(0, 1, 3))
    posterior = ModelPosterior(
        pip, either(prior.genes), means / total / pip, np.empty((0, len(pip)))
    )
    return float(top + np.log(total)), posterior


def _partnered(first: Effect, likelihood: Likelihood) -> list[Effect]:
    """A start at one of the two pairs that fit best together, if they clearly beat any one.

    Two effects can mask each other, so that a third pair fits better than either does alone.
    """
    columns, score = likelihood.columns, likelihood.score
    own = np.einsum("ij,ij->j", columns, columns) + 1 / _TYPICAL_VARIANCE
    alone = score**2 / own
    leading = np.argsort(-alone, kind="stable")[:_LEADING_PAIRS]
    slopes = columns[:, leading].T @ columns / own[leading, None]
    left, spread = score - slopes * score[leading, None], own - slopes**2 * own[leading, None]
    together = alone[leading, None] + left**2 / spread
    row, partner = np.unravel_index(together.argmax(), together.shape)
    if together.max() < alone.max() + _CLEAR_GAIN:
        return []
    fitted = columns[:, partner] * float(left[row, partner] / spread[row, partner])
    return [replace(first, fitted=fitted, probability=1.0 * (np.arange(len(own)) == partner))]


def _with_one_more(engine: Engine, prior: Hierarchy, start: list[Effect]) -> Fit:
    effects = [*start, engine.update(start)]
    sweeps = (engine.sweep(effects) < _TOLERANCE for _ in range(_MAX_SWEEPS))
    converged = not start or any(sweeps)
    return Fit(effects, converged, engine.bound(effects) + prior.expected_log_weight(effects))


def _nested_fits(likelihood: Likelihood, prior: Hierarchy) -> Iterator[Fit]:
    """The fits with exactly one effect, exactly two, and so on."""
    engine = Engine(likelihood, prior)
    effects: list[Effect] = []
    while len(effects) < MAX_EFFECTS:
        fit = _with_one_more(engine, prior, effects)
        if len(effects) == 1 and (start := _partnered(effects[0], likelihood)):
            fit = max(fit, _with_one_more(engine, prior, start), key=lambda each: each.bound)
        effects = fit.effects
        yield fit


def fine_map(evidence: Evidence, genes: np.ndarray) -> MfabioResult:
    """Average over the ridge variance and the number of effects.

    One fit in which each effect may be nothing would settle on either the ridge or two effects,
    where both explain a signal. `genes` numbers the evidence's models by gene, from zero.
    """
    fits, posteriors, log_weights, log_total = [], [], [], -np.inf
    prior = Hierarchy(genes)
    chance_gain = np.log1p(GENE_RATE * (genes.max() + 1))
    for ridge, log_prior in zip(RIDGES, LOG_RIDGE_WEIGHTS, strict=True):
        likelihood = evidence.spectrum.likelihood(evidence.model_factor, ridge)
        previous = background = evidence.spectrum.log_background(ridge) + log_prior
        log_total = np.logaddexp(log_total, background)
        for fit in _nested_fits(likelihood, prior):
            gain = fit.bound + _dependence(fit.effects, likelihood.columns)
            posterior = summarise(fit, genes)
            if len(fit.effects) == 2 and background + gain > log_total + np.log(_NEGLIGIBLE):
                gain, posterior = _two_effects(fit, likelihood, prior) or (gain, posterior)
            log_weight = background + gain
            fits.append(fit)
            posteriors.append(posterior)
            log_weights.append(log_weight)
            log_total = np.logaddexp(log_total, log_weight)
            if log_weight < min(log_total + np.log(_NEGLIGIBLE), previous + chance_gain):
                break
            previous = log_weight
    weights = np.exp(np.array(log_weights) - log_total)
    pips = np.array([posterior.pip for posterior in posteriors])
    effects = np.array([posterior.effect for posterior in posteriors])
    given_inclusion = weights[:, None] * pips + np.finfo(float).tiny
    averaged = ModelPosterior(
        pip=np.minimum(weights @ pips, 1),
        gene_pip=np.minimum(weights @ [posterior.gene_pip for posterior in posteriors], 1),
        effect=(given_inclusion * effects).sum(axis=0) / given_inclusion.sum(axis=0),
        in_set=_credible_sets(fits, weights),
    )
    return MfabioResult(averaged, bool(weights @ [not fit.converged for fit in fits] < 0.01))


def _credible_sets(fits: list[Fit], weights: np.ndarray) -> np.ndarray:
    """Those of the weightiest fit. Its k-th largest effect exists if there are k or more."""
    counts = np.array([len(fit.effects) for fit in fits])
    ranked = sorted(fits[weights.argmax()].effects, key=lambda e: -float(e.fitted @ e.fitted))
    probabilities = [e.probability * weights[counts > rank].sum() for rank, e in enumerate(ranked)]
    return np.array([credible_set(own) for own in probabilities])


@dataclass(frozen=True)
class MfabioConstants:
    max_effects: int = MAX_EFFECTS
    gene_rate: float = GENE_RATE
    ridge_shape: float = _RIDGE_SHAPE
    ridge_scale: float = _RIDGE_SCALE
    effect_variances: tuple[float, ...] = tuple(VARIANCES.tolist())
    variance_weights: tuple[float, ...] = tuple(VARIANCE_WEIGHTS.tolist())


class Mfabio(Method):
    fit_record = EffectsBlock
    tables = ("mfabio.pairs", "mfabio.genes")
    trait_kinds = ("binary",)
    needs_eqtls = False
    constants = MfabioConstants()

    def fit(self, locus: Locus) -> EffectsBlock | None:
        window = locus.window
        if not window.home.any():
            return None
        evidence = evidence_of(locus, window.home)
        tested = np.flatnonzero(window.home)[evidence.models]
        if not len(tested):
            return None
        result = fine_map(evidence, np.unique(window.genes[tested], return_inverse=True)[1])
        return EffectsBlock(
            block=window.block,
            models=window.models[tested],
            converged=result.converged and locus.converged,
            **vars(result.posterior),
        )

    def tabulate(self, fitted: Fitted, findings: Findings) -> Tables:
        from twasflow.methods.tables import by_block, effects_tables

        tables = effects_tables("mfabio", findings.twas, fitted.results)
        return tables | {"mfabio.blocks": by_block(fitted.results, "converged")}


METHOD = Mfabio
