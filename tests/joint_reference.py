"""A plain Gibbs sampler of genes, their eQTLs and variants. It shares no code with the model.

It has no signals, no sets of them and no variational bound. It knows nothing of the
model's allowances for untyped variants, or of its discount on peaks too low to be signals.
"""

from dataclasses import dataclass

import numpy as np


@dataclass
class Way:
    """One tissue of one gene. Each effect is (variants, chances, means, variances)."""

    gene: int
    odds: float
    effects: list
    # Its unseen eQTLs: their mean number, each variant's share, and their root mean square size.
    unseen: tuple


@dataclass
class Model:
    ld: np.ndarray
    ways: list
    slopes: np.ndarray
    slope_weights: np.ndarray
    # Sizes by variants: the odds of an effect of mean `sizes` and deviation `spread` times that.
    variant_odds: np.ndarray
    sizes: np.ndarray
    spread: float
    unseen_log_sd: float

    def draw_gene(self, gene, count, rng):
        """From the prior, given that it is causal: each draw's way, and its effects."""
        own = [at for at, way in enumerate(self.ways) if way.gene == gene]
        odds = np.array([self.ways[at].odds for at in own])
        chosen = rng.choice(own, count, p=odds / odds.sum())
        slopes = rng.choice(self.slopes, count, p=self.slope_weights)
        effects = np.zeros((count, len(self.ld)))
        for at in own:
            rows = np.flatnonzero(chosen == at)
            for variants, chances, means, variances in self.ways[at].effects:
                place = np.searchsorted(np.cumsum(chances), rng.random(len(rows)))
                acting, place = rows[place < len(variants)], place[place < len(variants)]
                sizes = rng.normal(means[place], np.sqrt(variances[place]))
                effects[acting, variants[place]] += slopes[acting] * sizes
            number, shares, size = self.ways[at].unseen
            rows, sd = rows.repeat(rng.poisson(number, len(rows))), self.unseen_log_sd
            sizes = size * rng.lognormal(-(sd**2), sd, len(rows)) * rng.choice([-1, 1], len(rows))
            places = rng.choice(len(shares), len(rows), p=shares)
            np.add.at(effects, (rows, places), slopes[rows] * sizes)
        return odds.sum(), chosen, effects

    def draw_variant(self, count, rng):
        odds = self.variant_odds.ravel()
        size, variant = np.divmod(rng.choice(len(odds), count, p=odds / odds.sum()), len(self.ld))
        effects = np.zeros((count, len(self.ld)))
        effects[np.arange(count), variant] = self.sizes[size] * rng.normal(1, self.spread, count)
        return effects

    @property
    def n_genes(self):
        return max(way.gene for way in self.ways) + 1

    def draw(self, rng):
        """z-scores from the prior, and which genes are causal."""
        effects = self.draw_variant(rng.poisson(self.variant_odds.sum()), rng).sum(axis=0)
        causal = np.zeros(self.n_genes, bool)
        for gene in range(self.n_genes):
            odds, _, drawn = self.draw_gene(gene, 1, rng)
            causal[gene] = rng.random() < odds / (1 + odds)
            effects += causal[gene] * drawn[0]
        noise = np.linalg.cholesky(self.ld) @ rng.standard_normal(len(effects))
        return self.ld @ effects + noise, causal


def sampled_pips(model, z, rng, steps=1500, atoms=6000, n_slots=3):
    """Each way's PIP.

    Each gene's prior, and that of a variant, is a large set of draws from it. A step frees two
    causes, and draws them anew from a few of those atoms, so that one can take over
    another's signal. The present atoms are among the few, which keeps the chain exact.
    """
    causes = [model.draw_gene(gene, atoms, rng) for gene in range(model.n_genes)]
    slot_odds = model.variant_odds.sum() / n_slots
    causes += [(slot_odds, np.full(atoms, -1), model.draw_variant(atoms, rng))] * n_slots
    effects = [np.vstack([np.zeros(len(z)), drawn]) for _, _, drawn in causes]
    fitted = [own @ model.ld for own in effects]
    log_prior = [np.log(np.r_[1, np.full(atoms, odds / atoms)]) for odds, _, _ in causes]
    base = [
        prior + own @ z - (own * fit).sum(axis=1) / 2
        for prior, own, fit in zip(log_prior, effects, fitted, strict=True)
    ]
    # Atoms are offered by how well they fit alone, and that is divided out again.
    offer = [np.exp((own - own.max()) / 3) + 1e-9 for own in base]
    for own in offer:
        own[0] = own[1:].sum() / 10
    offer = [own / own.sum() for own in offer]
    running = [np.cumsum(own) for own in offer]
    state, counts = np.zeros(len(causes), int), np.zeros(len(model.ways))
    for step in range(steps):
        first, second = rng.choice(len(causes), 2, replace=False)
        others = sum(fitted[c][state[c]] for c in range(len(causes)) if c not in (first, second))
        tried, scores = [], []
        for cause in (first, second):
            drawn = np.minimum(np.searchsorted(running[cause], rng.random(100)), atoms)
            tried.append(np.append(drawn, state[cause]))
            fit = base[cause][tried[-1]] - effects[cause][tried[-1]] @ others
            scores.append(fit - np.log(offer[cause][tried[-1]]))
        overlap = effects[first][tried[0]] @ fitted[second][tried[1]].T
        joint = scores[0][:, None] + scores[1] - overlap
        chances = np.cumsum(np.exp(joint - joint.max()))
        row, column = divmod(np.searchsorted(chances, rng.random() * chances[-1]), len(tried[1]))
        state[first], state[second] = tried[0][row], tried[1][column]
        if step >= steps // 10:
            for gene in np.flatnonzero(state[: model.n_genes]):
                counts[causes[gene][1][state[gene] - 1]] += 1
    return counts / (steps - steps // 10)
