"""A plain sampler of genes, their eQTLs and variants. It shares no code with the model.

It has no signals, no sets of them and no variational bound, and knows nothing of the model's
allowances for untyped variants.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.stats import poisson

# The most effects that one cause can have.
SLOTS = 9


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


def sampled_pips(model, z, rng, steps=40_000):
    """Each way's PIP, by Metropolis steps with parallel tempering.

    A cause is a gene, or all the direct effects. Its state is a set of uniform and normal numbers,
    which `_effects` turns into a draw from its prior, so a step is judged by the likelihood alone.
    """
    ways = [_slots_of_gene(way, model) for way in model.ways] + [_slots_of_variants(model)]
    width = max(len(slot[2]) for way in ways for slot in way)
    rules, entries = np.zeros((len(ways), SLOTS, 3)), np.zeros((len(ways), SLOTS, 4, width))
    for way, slots in enumerate(ways):
        for slot, (least, is_log, chances, *rest) in enumerate(slots):
            rules[way, slot] = least, is_log, len(chances)
            entries[way, slot, :, : len(chances)] = np.cumsum(chances), *rest
    chances = np.zeros((model.n_genes + 1, len(ways)))
    for at, way in enumerate(model.ways):
        chances[way.gene, at] = way.odds
    chances /= 1 + chances.sum(axis=1, keepdims=True)
    chances[-1, -1] = 1
    prior = rules, entries, chances.cumsum(axis=1), model.slopes, model.slope_weights.cumsum()
    # The hottest chain sees a chi-square of a few units, and so moves as under the prior.
    hottest = min(0.2, 4 / max(z @ np.linalg.solve(model.ld, z) - 30, 1))
    return _run(model.ld, z, prior, np.geomspace(1, hottest, 10), steps, rng)[: len(model.ways)]


def _slots_of_gene(way, model):
    """A slot is one possible effect: the least uniform number at which it is there, whether its
    size is log-normal, and its entries' chances, variants, means and deviations."""
    placed = [(-1, 0, c, v, mean, np.sqrt(variance)) for v, c, mean, variance in way.effects]
    (number, shares, size), sd, count = way.unseen, model.unseen_log_sd, len(model.ld)
    sizes = np.repeat([-size, size], count) * np.exp(-(sd**2))
    unseen = np.tile(shares, 2) / 2, np.tile(np.arange(count), 2), sizes, np.full(2 * count, sd)
    return placed + [(poisson.cdf(k, number), 1, *unseen) for k in range(SLOTS - len(placed))]


def _slots_of_variants(model):
    odds, count = model.variant_odds.ravel(), len(model.ld)
    sizes, variants = model.sizes.repeat(count), np.tile(np.arange(count), len(model.sizes))
    entries = odds / odds.sum(), variants, sizes, sizes * model.spread
    return [(poisson.cdf(k, odds.sum()), 0, *entries) for k in range(SLOTS)]


@njit
def _effects(cause, uniform, normal, prior, variants, sizes):
    """Fills `variants` and `sizes`. Returns the way, past the last for none, and their count.

    The uniform numbers choose the way, the slope, how many slots are used, and each one's entry.
    """
    rules, entries, ways, slopes, slope_sums = prior
    way, count = np.searchsorted(ways[cause], uniform[0]), 0
    slope = slopes[min(np.searchsorted(slope_sums, uniform[1]), len(slopes) - 1)]
    for slot in range(SLOTS if way < len(rules) else 0):
        if uniform[2] < rules[way, slot, 0]:
            break
        length = int(rules[way, slot, 2])
        at = np.searchsorted(entries[way, slot, 0, :length], uniform[3 + slot])
        if at < length:
            mean, noise = entries[way, slot, 2, at], entries[way, slot, 3, at] * normal[slot]
            size = mean * np.exp(noise) if rules[way, slot, 1] else mean + noise
            variants[count] = entries[way, slot, 1, at]
            sizes[count] = size if cause == len(ways) - 1 else size * slope
            count += 1
    return way, count


@njit
def _nudge(uniform, normal, causal, rng):
    """Change one number, in a way that keeps its prior. `causal` is the cause's probability."""
    kind, slot = rng.random(), int(rng.random() ** 2 * SLOTS)
    if kind < 0.17:
        uniform[0] = rng.random() * causal
    elif kind < 0.33:
        uniform[1] = (uniform[1] + 0.3 * (rng.random() - 0.5)) % 1
    elif kind < 0.5:
        uniform[2] = rng.random()
    elif kind < 0.72:
        uniform[3 + slot] = rng.random()
    else:
        normal[slot] = 0.9 * normal[slot] + np.sqrt(0.19) * rng.standard_normal()


@njit
def _run(ld, z, prior, powers, steps, rng):
    causal, none = prior[2][:, -1], len(prior[0])
    shape = len(powers), len(causal)
    # Each chain starts with no effect.
    uniforms, normals = np.ones((*shape, 3 + SLOTS)), np.zeros((*shape, SLOTS))
    uniforms[:, :, 2] = 0
    ways, counts = np.full(shape, none), np.zeros(shape, np.int64)
    ways[:, -1] = none - 1
    held, held_sizes = np.zeros((*shape, SLOTS), np.int64), np.zeros((*shape, SLOTS))
    left, log_likelihood = np.outer(np.ones(len(powers)), z), np.zeros(len(powers))
    order, visits = np.arange(len(powers)), np.zeros(none + 1)
    uniform, normal = np.empty(3 + SLOTS), np.empty(SLOTS)
    variants, sizes = np.empty(2 * SLOTS, np.int64), np.empty(2 * SLOTS)
    for step in range(steps):
        for rung, chain in enumerate(order):
            for cause in range(len(causal)):
                # One fresh draw from the prior, and then small changes if it is causal.
                for attempt in range(7):
                    if attempt == 0:
                        uniform[0] = rng.random()
                        if ways[chain, cause] == none and uniform[0] > causal[cause]:
                            break
                        for at in range(1, len(uniform)):
                            uniform[at] = rng.random()
                        for at in range(SLOTS):
                            normal[at] = rng.standard_normal()
                    elif ways[chain, cause] == none:
                        break
                    else:
                        for at in range(len(uniform)):
                            uniform[at] = uniforms[chain, cause, at]
                        for at in range(SLOTS):
                            normal[at] = normals[chain, cause, at]
                        _nudge(uniform, normal, causal[cause], rng)
                    # The change is the new effects, followed by the old ones reversed.
                    way, new = _effects(cause, uniform, normal, prior, variants, sizes)
                    both, gain = new + counts[chain, cause], 0.0
                    for at in range(new, both):
                        variants[at] = held[chain, cause, at - new]
                        sizes[at] = -held_sizes[chain, cause, at - new]
                    for i in range(both):
                        gain += sizes[i] * left[chain, variants[i]]
                        for j in range(both):
                            gain -= sizes[i] * ld[variants[i], variants[j]] * sizes[j] / 2
                    if np.log(rng.random()) < powers[rung] * gain:
                        ways[chain, cause], counts[chain, cause] = way, new
                        log_likelihood[chain] += gain
                        for at in range(len(uniform)):
                            uniforms[chain, cause, at] = uniform[at]
                        for at in range(SLOTS):
                            normals[chain, cause, at] = normal[at]
                            held[chain, cause, at] = variants[at]
                            held_sizes[chain, cause, at] = sizes[at]
                        for i in range(both):
                            for j in range(len(z)):
                                left[chain, j] -= ld[variants[i], j] * sizes[i]
        for rung in range(step % 2, len(powers) - 1, 2):
            gain = log_likelihood[order[rung + 1]] - log_likelihood[order[rung]]
            if np.log(rng.random()) < (powers[rung] - powers[rung + 1]) * gain:
                order[rung], order[rung + 1] = order[rung + 1], order[rung]
        for way in ways[order[0]]:
            visits[way] += step >= steps // 10
    return visits / (steps - steps // 10)
