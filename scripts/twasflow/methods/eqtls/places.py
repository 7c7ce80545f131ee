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
def near_gene(
    positions: np.ndarray,
    ends: np.ndarray,
    reaches: np.ndarray,
    weights: np.ndarray,
    body_share: float,
) -> np.ndarray:
    """As `place_weights`, with a share spread over the gene's body and the shortest reach.

    `ends` are the gene's start, stop and transcription start.
    """
    start, stop, tss = ends
    first, last = (start, stop) if np.isnan(tss) else (tss, tss)
    shares = place_weights(positions, first, last, reaches, weights)
    low, high, count = start - reaches[0], stop + reaches[0], 0
    for position in positions:
        count += low < position < high
    for at in range(len(shares) if count else 0):
        shares[at] += body_share * ((low < positions[at] < high) / count - shares[at])
    return shares


@compiled
def near_genes(
    positions: np.ndarray,
    spans: np.ndarray,
    ends: np.ndarray,
    reaches: np.ndarray,
    weights: np.ndarray,
    body_share: float,
) -> np.ndarray:
    """Genes by variants. Each gene's shares lie in its span of the variants."""
    shares = np.zeros((len(spans), len(positions)))
    for gene, (first, stop) in enumerate(spans):
        own = near_gene(positions[first:stop], ends[gene], reaches, weights, body_share)
        for at in range(len(own)):
            shares[gene, first + at] = own[at]
    return shares
