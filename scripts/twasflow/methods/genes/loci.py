"""Signals that lie close enough to share a gene, and the genes that they may act through."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from twasflow.data.blocks import Block, is_mhc

REACH = 500_000
# The sum over a locus's ways to share genes takes 3^n steps.
MOST_SIGNALS = 8


@dataclass(frozen=True)
class LociOfSize:
    """The loci that have one number of signals. -1 pads the axis of genes."""

    # Loci x signals: rows of the leads, the strongest first.
    signals: np.ndarray
    # Loci x genes: rows of the genes.
    genes: np.ndarray
    # Loci x signals x genes: rows of the pairs.
    pairs: np.ndarray


@dataclass(frozen=True)
class Loci:
    by_size: list[LociOfSize]
    # For each pair of a signal and a gene of its locus: their rows.
    pair_signal: np.ndarray
    pair_gene: np.ndarray
    # For each signal: the number of its locus, and whether none within reach is stronger.
    locus: np.ndarray
    is_peak: np.ndarray


def lay_out_loci(leads: pd.DataFrame, genes: pd.DataFrame) -> Loci:
    positions = leads["pos"].to_numpy(float)
    # Signals of unknown or equal strength go by position, so that the order of rows is nothing.
    order = np.lexsort((positions, -leads["strength"].fillna(0).to_numpy(float).round(6)))
    rank = np.argsort(order)
    starts, stops = genes["start"].to_numpy(float), genes["stop"].to_numpy(float)
    coding, genes_on = genes["coding"].to_numpy() >= 0.5, genes.groupby("chrom").indices
    found: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
    locus, is_peak, count = np.zeros(len(leads), int), np.zeros(len(leads), bool), 0
    for chrom, rows in leads.groupby("chrom").indices.items():
        rows = rows[np.argsort(positions[rows], kind="stable")]
        at, own = positions[rows], genes_on.get(chrom, np.zeros(0, int))
        spans = zip(at.searchsorted(at - REACH), at.searchsorted(at + REACH, "right"), strict=True)
        is_peak[rows] = rank[rows] == [rank[rows[first:last]].min() for first, last in spans]
        own_starts, own_stops, own_coding = starts[own], stops[own], coding[own]
        for part in _parts(at):
            signals = rows[part][np.argsort(rank[rows[part]])]
            gaps = np.maximum(own_starts - at[part[-1]], at[part[0]] - own_stops)
            # In a desert, the nearest protein-coding gene is weighed however far it lies.
            near = gaps <= max(REACH, gaps[own_coding].min() if own_coding.any() else 0)
            found.setdefault(len(part), []).append((signals, own[near]))
            locus[signals], count = count, count + 1

    by_size, pair_signal, pair_gene, n_pairs = [], [np.zeros(0, int)], [np.zeros(0, int)], 0
    for alike in found.values():
        signals = np.array([own for own, _ in alike])
        padded = np.full((len(alike), max(len(near) for _, near in alike)), -1)
        for row, (_, near) in zip(padded, alike, strict=True):
            row[: len(near)] = near
        signal, gene = np.broadcast_arrays(signals[:, :, None], padded[:, None, :])
        pairs, real = np.full(gene.shape, -1), gene >= 0
        pairs[real] = n_pairs + np.arange(real.sum())
        n_pairs += real.sum()
        pair_signal.append(signal[real])
        pair_gene.append(gene[real])
        by_size.append(LociOfSize(signals, padded, pairs))
    return Loci(by_size, np.concatenate(pair_signal), np.concatenate(pair_gene), locus, is_peak)


def _parts(positions: np.ndarray) -> list[np.ndarray]:
    """Places in `positions`. A run of too many neighbours is cut at its widest gaps."""
    gaps = np.diff(positions)
    waiting, parts = np.split(np.arange(len(positions)), np.flatnonzero(gaps > 2 * REACH) + 1), []
    while waiting:
        part = waiting.pop()
        if len(part) <= MOST_SIGNALS:
            parts.append(part)
        else:
            waiting += np.split(part, [gaps[part[:-1]].argmax() + 1])
    return parts[::-1]


def in_mhc(chrom: pd.Series, pos: pd.Series) -> np.ndarray:
    """Its ends differ by only 32 kb between the builds, so the wider serves both."""
    inside = (chrom == "6").to_numpy(bool, copy=True)
    inside[inside] = [is_mhc(Block("6", at, at + 1), "GRCh38") for at in pos[inside]]
    return inside
