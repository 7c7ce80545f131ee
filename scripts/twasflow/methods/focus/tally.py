"""Running sums of posterior weight, on a scale that follows the largest weight so far."""

import numpy as np

# exp() is many times slower where it underflows, and such weights count for nothing.
LOG_FLOOR = -700.0


def relative_weights(log_weights: np.ndarray, log_scale: float | np.ndarray) -> np.ndarray:
    weights = log_weights - log_scale
    return np.exp(np.maximum(weights, LOG_FLOOR, out=weights), out=weights)


def first_of_gene(set_genes: np.ndarray) -> np.ndarray:
    """Marks one member per gene in each set (column), so that a set counts once for a gene."""
    first = np.ones(set_genes.shape, dtype=bool)
    for member in range(1, len(set_genes)):
        first[member] = (set_genes[:member] != set_genes[member]).all(axis=0)
    return first


class Tally:
    """Weight in all, by model and by gene, in units of exp(log_scale). It starts with the null."""

    def __init__(self, genes: np.ndarray) -> None:
        self.genes = genes
        self.log_scale = 0.0
        self.total = 1.0
        self.by_model = np.zeros(len(genes))
        self.by_gene = np.zeros(genes.max(initial=-1) + 1)

    def probabilities(self) -> np.ndarray:
        """Of every model, every gene and the null."""
        return np.concatenate([self.by_model, self.by_gene, [np.exp(-self.log_scale)]]) / self.total

    def scaled(self, log_weights: np.ndarray) -> np.ndarray:
        """The weights in this tally's units, which grow to hold them."""
        largest = float(log_weights.max(initial=self.log_scale))
        if largest > self.log_scale:
            shrink = np.exp(self.log_scale - largest)
            self.total *= shrink
            self.by_model *= shrink
            self.by_gene *= shrink
            self.log_scale = largest
        return relative_weights(log_weights, self.log_scale)

    def add(self, sets: np.ndarray, log_weights: np.ndarray) -> None:
        weights = self.scaled(log_weights)
        self.total += weights.sum()
        self.credit(sets, weights, first_of_gene(self.genes[sets]))

    def credit(self, members: np.ndarray, weights: np.ndarray, for_gene: np.ndarray) -> None:
        """Give each column's weight to its members, and to the genes of those marked."""
        flat = members.ravel()
        self.by_model += np.bincount(flat, np.tile(weights, len(members)), len(self.by_model))
        self.by_gene += np.bincount(
            self.genes[flat], (weights * for_gene).ravel(), len(self.by_gene)
        )
