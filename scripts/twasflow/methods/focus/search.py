"""The bounded search: sample the sizes that are too large to list until the PIPs are precise."""

import copy

import numpy as np

from twasflow.methods.focus.kernel import Kernel, ModelBlock
from twasflow.methods.focus.modes import ModeFinder, alike_groups
from twasflow.methods.focus.sampling import DrawnSets
from twasflow.methods.focus.tally import Tally, first_of_gene, relative_weights

# Effort grows until it moves no PIP by SETTLED. Sampling goes on until TARGET_ERROR.
EFFORTS = (1, 4, 16, 64)
SETTLED = 0.003
TARGET_ERROR = 0.0015
MOST_ROUNDS = 16
ANCHORS = 24
FIRST_DRAWS = 1500
MOST_DRAWS = 40_000
# A size with less of the posterior than this gets no further effort.
NEGLIGIBLE = 1e-4
# The cost of a set's probability doubles with each member.
LARGEST_SEARCHED_SET = 10


def search_sets(
    block: ModelBlock, sizes: list[int], listed: Tally, seed: int
) -> tuple[Tally, float]:
    """The tally with sets of these sizes added, and an estimate of the largest error in a PIP."""
    if max(sizes) > LARGEST_SEARCHED_SET:
        raise ValueError(
            f"max_causal is {max(sizes)}, but at most {LARGEST_SEARCHED_SET} causal models can be "
            f"sought among {len(block.z)}"
        )
    search = _SetSearch(block, sizes, listed, seed)
    before = listed.probabilities()
    for effort in EFFORTS:
        search.explore(effort, sizes)
        tally, error = search.refine()
        moved = float(np.abs(tally.probabilities() - before).max())
        before = tally.probabilities()
        sizes = [size for size in search.samples if search.share(size, tally) > NEGLIGIBLE]
        if not sizes or (moved < SETTLED and effort > EFFORTS[0]):
            break
    return tally, max(error, moved)


class _SetSearch:
    def __init__(self, block: ModelBlock, sizes: list[int], listed: Tally, seed: int) -> None:
        self.order = _canonical_order(block)
        block = block.reordered(self.order)
        groups = alike_groups(block.correlation)
        kernels = {size: Kernel(block, size) for size in range(2, max(sizes) + 1)}
        self.finders = {size: ModeFinder(kernel, groups) for size, kernel in kernels.items()}
        self.samples = {size: DrawnSets(kernels[size]) for size in sizes}
        self.beams = {0: np.empty((0, 1), dtype=np.intp), 1: np.arange(len(groups))[None]}
        self.listed = listed
        self.rng = np.random.default_rng(seed)
        self.rounds_left = MOST_ROUNDS

    def explore(self, effort: int, sizes: list[int]) -> None:
        """Look for modes, smallest sets first, and draw around the new ones."""
        for size, finder in self.finders.items():
            if size in sizes or size not in self.beams:
                finder.search(effort, self.beams)
                self.beams[size] = finder.beam()
            if size in sizes:
                sample = self.samples[size]
                sample.include(finder.found)
                sample.cover(self.beams[size], ANCHORS, FIRST_DRAWS, self.rng)
                sample.extend(ANCHORS, FIRST_DRAWS, self.rng)

    def refine(self) -> tuple[Tally, float]:
        """Draw more of whichever size adds most to the largest standard error."""
        samples = list(self.samples.values())
        while True:
            tally = copy.deepcopy(self.listed)
            for sample in samples:
                tally.add(self.order[sample.sets], sample.log_estimates())
            variances = np.array([_variances(sample, self.order, tally) for sample in samples])
            worst = variances[:, variances.sum(axis=0).argmax()]
            error = float(np.sqrt(worst.sum()))
            if error <= TARGET_ERROR or not self.rounds_left:
                return tally, error
            self.rounds_left -= 1
            sample = samples[worst.argmax()]
            sample.extend(ANCHORS, min(int(sample.draws.sum()), MOST_DRAWS), self.rng)

    def share(self, size: int, tally: Tally) -> float:
        weights = relative_weights(self.samples[size].log_estimates(), tally.log_scale)
        return weights.sum() / tally.total


def _variances(sample: DrawnSets, order: np.ndarray, tally: Tally) -> np.ndarray:
    """What this sample adds to the variance of each model's PIP, each gene's, and the null's."""
    shares = relative_weights(sample.log_estimates(), tally.log_scale) / tally.total
    doubt = shares**2 * (1 - sample.probability())
    sets = order[sample.sets]
    holding = Tally(tally.genes)
    holding.credit(sets, doubt, first_of_gene(tally.genes[sets]))
    inside = np.concatenate([holding.by_model, holding.by_gene, [0]])
    pips = tally.probabilities()
    return inside * (1 - pips) ** 2 + np.maximum(doubt.sum() - inside, 0) * pips**2


def _canonical_order(block: ModelBlock) -> np.ndarray:
    """An order, strongest first, that the order and signs in which models came do not change."""
    strength = np.abs(block.z)
    company = np.abs(block.correlation) @ (1 + strength)
    gene_strength = np.bincount(block.genes, 1 + strength)[block.genes]
    return np.lexsort(np.round([gene_strength, company, -strength], 8))
