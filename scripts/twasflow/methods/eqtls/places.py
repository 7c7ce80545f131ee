"""Where a gene's eQTLs lie: their distances from its start are a mixture of exponentials."""

import numpy as np

from twasflow.compiled import compiled, decay


@compiled
def densities(
    positions: np.ndarray, start: float, stop: float, reaches: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """eQTLs per base, by reach. Without the strand, either end may be the start."""
    falls = np.zeros((len(reaches), len(positions)), np.float32)
    distances, n_ends = np.empty(len(positions), np.float32), 1 if start == stop else 2
    for side in range(n_ends):
        for at, position in enumerate(positions):
            distances[at] = abs(position - (stop if side else start))
        for k, reach in enumerate(reaches):
            height, rate = np.float32(weights[k] / (2 * n_ends * reach)), np.float32(1 / reach)
            for at in range(len(positions)):
                # The cap keeps a variant on another chromosome possible.
                falls[k, at] += height * decay(min(distances[at] * rate, np.float32(50)))
    return falls


@compiled
def place_weights(
    positions: np.ndarray, start: float, stop: float, reaches: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each variant's share of a gene's eQTLs. Give a known transcription start as both ends."""
    if np.isnan(start):
        return np.ones(len(positions)) / len(positions)
    shares, falls = np.zeros(len(positions)), densities(positions, start, stop, reaches, weights)
    for k in range(len(falls)):
        for at in range(len(shares)):
            shares[at] += falls[k, at]
    return shares / shares.sum()


@compiled
def with_body(
    shares: np.ndarray,
    positions: np.ndarray,
    start: float,
    stop: float,
    margin: float,
    share: float,
) -> None:
    """Move a share of a gene's effects into its body, if that is known and has a variant."""
    low, high, count = start - margin, stop + margin, 0
    for position in positions:
        count += low < position < high
    if count:
        # Part of the body may lie beyond these variants.
        each = (min(high, positions[-1]) - max(low, positions[0])) / (high - low) / count
        for at in range(len(shares)):
            shares[at] += share * (each * (low < positions[at] < high) - shares[at])


@compiled
def unseen_places(
    positions: np.ndarray, ends: np.ndarray, reaches: np.ndarray, weights: np.ndarray, share: float
) -> np.ndarray:
    """Genes by variants: each one's share of the gene's effects, some of which lie beyond them all.

    `ends` are each gene's start, stop and transcription start, and `share` is its body's.
    """
    shares = np.zeros((len(ends), len(positions)))
    for gene, (start, stop, tss) in enumerate(ends):
        first, last, inside = start if np.isnan(tss) else tss, stop if np.isnan(tss) else tss, 0.0
        for centre in (first, last):
            for sign, edge in ((1, positions[-1]), (-1, positions[0])):
                for k, reach in enumerate(reaches):
                    within = 1 - np.exp(-abs(edge - centre) / reach)
                    inside += weights[k] * sign * np.sign(edge - centre) * within / 4
        own = inside * place_weights(positions, first, last, reaches, weights)
        with_body(own, positions, start, stop, reaches[0], share)
        for at in range(len(own)):
            shares[gene, at] = own[at]
    return shares
