"""The bounded search: sample the sizes that are too large to list until the PIPs are precise."""

import copy

import numpy as np

from twasflow.stats.focus.kernel import Block, Kernel
from twasflow.stats.focus.modes import ModeFinder
from twasflow.stats.focus.sampling import Sample
from twasflow.stats.focus.tally import Tally, first_of_gene, relative_weights

TARGET_ERROR = 0.0015
MOST_ROUNDS = 16
ANCHORS = 24
FIRST_DRAWS = 2000
MOST_DRAWS = 40_000
# The cost of a set's chance doubles with each member.
LARGEST_SEARCHED_SET = 10


def search_sets(block: Block, sizes: list[int], listed: Tally, seed: int) -> tuple[Tally, float]:
    """The tally with sets of these sizes added, and the largest standard error of any PIP."""
    if max(sizes) > LARGEST_SEARCHED_SET:
        raise ValueError(
            f"max_causal is {max(sizes)}, but at most {LARGEST_SEARCHED_SET} causal models can be "
            f"sought among {len(block.z)}"
        )
    rng = np.random.default_rng(seed)
    order = _canonical_order(block)
    block = block.reordered(order)
    finder = ModeFinder(block.correlation)
    samples = []
    for size in range(2, max(sizes) + 1):
        kernel = Kernel(block, size)
        found = finder.find(kernel)
        if size in sizes:
            sample = Sample(kernel, found, finder.beam(found))
            sample.start(ANCHORS, FIRST_DRAWS, rng)
            sample.extend(ANCHORS, FIRST_DRAWS, rng)
            samples.append(sample)

    rounds_left = MOST_ROUNDS
    while True:
        tally = copy.deepcopy(listed)
        for sample in samples:
            tally.add(order[sample.sets], sample.log_estimates())
        variances = np.array([_variances(sample, order, tally) for sample in samples])
        worst = variances[:, variances.sum(axis=0).argmax()]
        error = float(np.sqrt(worst.sum()))
        if error <= TARGET_ERROR or not rounds_left:
            return tally, error
        rounds_left -= 1
        sample = samples[worst.argmax()]
        sample.extend(ANCHORS, min(int(sample.draws.sum()), MOST_DRAWS), rng)


def _variances(sample: Sample, order: np.ndarray, tally: Tally) -> np.ndarray:
    """What this sample adds to the variance of each model's PIP, each gene's, and the null's."""
    shares = relative_weights(sample.log_estimates(), tally.log_scale) / tally.total
    doubt = shares**2 * (1 - sample.chance())
    sets = order[sample.sets]
    holding = Tally(tally.genes)
    holding.credit(sets, doubt, first_of_gene(tally.genes[sets]))
    inside = np.concatenate([holding.by_model, holding.by_gene, [0]])
    pips = np.concatenate([tally.by_model, tally.by_gene, [np.exp(-tally.log_scale)]]) / tally.total
    return inside * (1 - pips) ** 2 + np.maximum(doubt.sum() - inside, 0) * pips**2


def _canonical_order(block: Block) -> np.ndarray:
    """An order, strongest first, that the order and signs in which models came do not change."""
    strength = np.abs(block.z)
    company = np.abs(block.correlation) @ (1 + strength)
    gene_strength = np.bincount(block.genes, 1 + strength)[block.genes]
    return np.lexsort(np.round([gene_strength, company, -strength], 8))
