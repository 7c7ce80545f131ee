"""The probit model fitted on the people themselves, plainly and slowly.

Genotypes and predicted expression are centred, with a row per person.
"""

import functools
import itertools
import math

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri, softmax
from scipy.stats import norm

from twasflow.methods.candidates import VARIANCES
from twasflow.methods.mfabio import GENE_RATE, LOG_RIDGE_WEIGHTS, RIDGES, VARIANCE_WEIGHTS

SLOTS = 3


def _choose(log_weights, rng):
    return int(np.argmax(log_weights + rng.gumbel(size=len(log_weights))))


def _urn(chosen, genes):
    """Each pair's chance under both Dirichlet(1) levels, given the pairs chosen so far."""
    by_pair, tissues = np.bincount(chosen, minlength=len(genes)), np.bincount(genes)
    by_gene = np.bincount(genes, weights=by_pair)
    gene = (1 + by_gene) / (len(tissues) + len(chosen))
    return gene[genes] * (1 + by_pair) / (tissues + by_gene)[genes]


def gibbs(genotypes, expression, genes, cases, sweeps, rng):
    """Pair and gene PIPs by Albert and Chib's sampler, with no approximation of the likelihood.

    Given the liabilities, the choices and variances are drawn with all coefficients integrated out.
    The prior variances apply to the columns as they are scaled.
    """
    n_people, n_variants = genotypes.shape
    share, signs = cases.mean(), 2 * cases - 1
    weights = np.linalg.lstsq(genotypes, expression)[0]
    products, identity = genotypes.T @ genotypes, np.eye(n_variants)
    ridges = RIDGES[:, None, None] * identity
    variances, rate = VARIANCES, GENE_RATE * (genes.max() + 1)

    def covariance(effects):
        return sum(variances[size] * np.outer(*[weights[:, pair]] * 2) for pair, size in effects)

    slots, ridge, predictor = {}, 0, np.full(n_people, ndtri(share))
    included = np.zeros((sweeps, len(genes)), dtype=bool)
    for sweep in range(sweeps):
        liability = predictor - signs * ndtri(rng.random(n_people) * ndtr(signs * predictor))
        score = liability @ genotypes
        for slot in range(SLOTS):
            slots.pop(slot, None)
            rest = identity + products @ (ridges[ridge] + covariance(slots.values()))
            solved = weights.T @ np.linalg.solve(rest, np.column_stack([score, products @ weights]))
            growth = 1 + np.outer(np.diag(solved, 1), variances)
            log_bayes = (solved[:, :1] ** 2 * variances / growth - np.log(growth)) / 2
            # Free slots share the rate, so a set of effects weighs the same however many there are.
            chances = _urn([pair for pair, _ in slots.values()], genes) / (SLOTS - len(slots))
            log_odds = log_bayes + np.log(rate * np.outer(chances, VARIANCE_WEIGHTS))
            if choice := _choose(np.append(0, log_odds), rng):
                slots[slot] = divmod(choice - 1, len(variances))
        priors = ridges + covariance(slots.values())
        growth = identity + priors @ products
        posteriors = np.linalg.solve(growth, priors)
        log_fits = (posteriors @ score @ score - np.linalg.slogdet(growth)[1]) / 2
        ridge = _choose(log_fits + LOG_RIDGE_WEIGHTS, rng)
        noise = np.linalg.cholesky(posteriors[ridge]) @ rng.normal(size=n_variants)
        intercept = rng.normal(liability.mean(), n_people**-0.5)
        predictor = intercept + genotypes @ (posteriors[ridge] @ score + noise)
        included[sweep, [pair for pair, _ in slots.values()]] = True
    kept = included[sweeps // 20 :]
    return kept.mean(axis=0), np.array(
        [kept[:, genes == gene].any(axis=1).mean() for gene in genes]
    )


@functools.cache
def _configurations(genes):
    """Every set of up to SLOTS effects: their pairs, their prior deviations and the log prior.

    An unused slot has the pair -1 and no deviation.
    """
    genes, rate = np.array(genes), GENE_RATE * (max(genes) + 1)
    effects = list(itertools.product(range(len(genes)), range(len(VARIANCES))))
    draw = functools.cache(lambda before, pair: rate * _urn(np.array(before, int), genes)[pair])
    rows = []
    for count in range(SLOTS + 1):
        for chosen in itertools.combinations_with_replacement(effects, count):
            pairs, sizes = tuple(pair for pair, _ in chosen), [size for _, size in chosen]
            weight = math.prod(draw(pairs[:at], pair) for at, pair in enumerate(pairs))
            weight *= VARIANCE_WEIGHTS[sizes].prod()
            weight /= math.prod(math.factorial(chosen.count(each)) for each in set(chosen))
            unused = SLOTS - count
            roots = [*np.sqrt(VARIANCES[sizes]), *[0] * unused]
            rows.append(([*pairs, *[-1] * unused], roots, math.log(weight)))
    return tuple(map(np.array, zip(*rows, strict=True)))


def independent_draws(genotypes, expression, genes, cases, draws, rng):
    """Pair and gene PIPs by importance sampling, with no approximation of the likelihood.

    Gibbs sampling passes between the ridge and the pairs too seldom. These draws are independent:
    they come from the posterior under a widened normal likelihood, over every configuration, and
    are weighted by the probit likelihood over that normal one.
    """
    design, signs = np.column_stack([np.ones(len(cases)), genotypes]), 2 * cases - 1
    mode = np.zeros(design.shape[1])
    for _ in range(15):
        agreement = signs * (design @ mode)
        pull = np.exp(norm.logpdf(agreement) - log_ndtr(agreement))
        curvature = (design.T * (pull * (pull + agreement))) @ design
        mode += np.linalg.solve(curvature, (signs * pull) @ design)
    noise, identity = 1.2 * np.linalg.inv(curvature)[1:, 1:], np.eye(genotypes.shape[1])
    weights = np.linalg.lstsq(genotypes, expression)[0]
    pairs, roots, log_prior = _configurations(tuple(genes))
    log_chances = []
    for ridge, log_ridge in zip(RIDGES, LOG_RIDGE_WEIGHTS, strict=True):
        precision = np.linalg.inv(noise + ridge * identity)
        products = (weights.T @ precision @ weights)[pairs[:, None], pairs[..., None]]
        growth = np.eye(SLOTS) + products * roots[:, None] * roots[..., None]
        score = (mode[1:] @ precision @ weights)[pairs] * roots
        fit = (score * np.linalg.solve(growth, score[..., None])[..., 0]).sum(axis=1)
        fit += np.linalg.slogdet(precision)[1] - np.linalg.slogdet(growth)[1]
        log_chances.append(log_prior + log_ridge + (fit - mode[1:] @ precision @ mode[1:]) / 2)
    chances = softmax(np.ravel(log_chances))
    ridge, chosen = np.divmod(rng.choice(len(chances), draws, p=chances), len(pairs))

    directions = weights.T[pairs[chosen]] * roots[chosen][..., None]
    priors = directions.mT @ directions + RIDGES[ridge, None, None] * identity
    precision = np.linalg.inv(noise)
    posteriors = np.linalg.inv(np.linalg.inv(priors) + precision)
    errors = np.linalg.cholesky(posteriors) @ rng.normal(size=(draws, len(identity), 1))
    shifts = posteriors @ precision @ mode[1:] + errors[..., 0] - mode[1:]
    own = rng.normal(size=draws)
    intercepts = own / np.sqrt(curvature[0, 0]) - shifts @ curvature[0, 1:] / curvature[0, 0]
    exact = log_ndtr(signs * ((mode + np.column_stack([intercepts, shifts])) @ design.T)).sum(
        axis=1
    )
    importance = softmax(exact + (((shifts @ precision) * shifts).sum(axis=1) + own**2) / 2)
    assert 1 / (importance @ importance) > draws / 5, "too few effective draws"
    included = (pairs[chosen][..., None] == np.arange(len(genes))).any(axis=1)
    return importance @ included, importance @ (included @ (genes[:, None] == genes))


def latent_liability_effect(genotypes, causal_expression, cases):
    """The paper's mean-field iteration for one given pair, with the variances it learns."""
    n_people, n_variants = genotypes.shape
    design = np.column_stack([np.ones(n_people), causal_expression, genotypes])
    products, signs = design.T @ design, 2 * cases - 1
    means, effect_precision, ridge_precision = np.zeros(design.shape[1]), 1.0, float(n_people)
    for _ in range(2_000):
        predictor = design @ means
        liability = predictor + signs * norm.pdf(predictor) / ndtr(signs * predictor)
        precisions = np.r_[0, effect_precision, np.full(n_variants, ridge_precision)]
        covariance = np.linalg.inv(products + np.diag(precisions))
        previous, means = means, covariance @ (liability @ design)
        squares = means**2 + np.diag(covariance)
        effect_precision, ridge_precision = 1 / squares[1], 1 / squares[2:].mean()
        if np.abs(means - previous).max() < 1e-5:
            return means[1]
    raise AssertionError("the reference did not converge")


def enumerated_pips(evidence, genes):
    """Pair PIPs of the linearised likelihood, summed over every choice of up to three effects."""
    rate, log_weights, members = GENE_RATE * (genes.max() + 1), [], []
    for count in range(SLOTS + 1):
        sets = list(itertools.product(range(len(genes)), repeat=count))
        chances = [math.prod(rate * _urn(s[:i], genes)[s[i]] for i in range(count)) for s in sets]
        # Of the orders of a set, one stands for all.
        _, first, orders = np.unique(
            [hash(tuple(sorted(s))) for s in sets], return_index=True, return_counts=True
        )
        pairs = np.array(sets, dtype=int)[first]
        sizes = np.array(list(itertools.product(range(len(VARIANCES)), repeat=count)), dtype=int)
        roots = np.sqrt(VARIANCES[sizes])
        log_prior = np.log(np.array(chances)[first] * orders / math.factorial(count))[:, None]
        log_prior = log_prior + np.log(VARIANCE_WEIGHTS[sizes]).sum(axis=1)
        by_ridge = []
        for ridge, log_ridge in zip(RIDGES, LOG_RIDGE_WEIGHTS, strict=True):
            likelihood = evidence.spectrum.likelihood(evidence.model_factor, ridge)
            products = (likelihood.columns.T @ likelihood.columns)[pairs[:, None], pairs[..., None]]
            growth = np.eye(count) + products[:, None] * roots[:, None] * roots[..., None]
            score = likelihood.score[pairs][:, None] * roots
            explained = (score * np.linalg.solve(growth, score[..., None])[..., 0]).sum(axis=2)
            log_bayes = (explained - np.linalg.slogdet(growth)[1]) / 2
            background = evidence.spectrum.log_background(ridge) + log_ridge
            by_ridge.append(logsumexp(log_bayes + log_prior, axis=1) + background)
        log_weights.extend(logsumexp(by_ridge, axis=0))
        members.extend(np.isin(np.arange(len(genes)), chosen) for chosen in pairs)
    return softmax(log_weights) @ np.array(members)
