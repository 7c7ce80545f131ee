"""What a signal's position says of each gene near it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from twasflow.data.gene_evidence import CodingSequence, CodingVariants
from twasflow.data.signals import TraitSignals
from twasflow.methods.genes.loci import Loci
from twasflow.methods.genes.weights import GeneWeights

_PAIRS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class PlaceOdds:
    """By pair of signal and gene."""

    by_distance: np.ndarray
    with_coding: np.ndarray
    # That the signal's variant alters the gene's protein.
    altering: np.ndarray


def body_distance(pos: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(start - pos, pos - stop), 0)


def distance_terms(to_body: np.ndarray, to_start: np.ndarray) -> list[np.ndarray]:
    """What log_body_distance, log_start_distance and body_distance multiply."""
    return [np.log1p(to_body / 1e3), np.log1p(to_start / 1e3), to_body / 1e5]


def place_odds(
    loci: Loci,
    signals: TraitSignals,
    genes: pd.DataFrame,
    coding: CodingVariants | CodingSequence | None,
    weights: GeneWeights,
    power: float = 1.0,
) -> PlaceOdds:
    """Equation G1, averaged over each signal's variants."""
    variants = signals.variants.sort_values("lead", kind="stable")
    positions = variants["pos"].to_numpy(float)
    pips = (variants["pip"] / variants.groupby("lead")["pip"].transform("sum")).to_numpy(float)
    starts, stops, tss = (genes[name].to_numpy(float) for name in ("start", "stop", "tss"))
    # Where the strand is unknown, either end is as likely to be the start.
    ends = [np.where(np.isnan(tss), end, tss) for end in (starts, stops)]
    slopes = weights.log_body_distance, weights.log_start_distance, weights.body_distance
    sums = np.zeros((3, len(loci.pair_gene)))
    for pair, variant in _variants_of_pairs(loci.pair_signal, variants["lead"].to_numpy()):
        gene, pos = loci.pair_gene[pair], positions[variant]
        to_body = body_distance(pos, starts[gene], stops[gene])
        terms = (distance_terms(to_body, abs(pos - end[gene])) for end in ends)
        odds = sum(np.exp(power * np.dot(slopes, each)) for each in terms) / 2
        altering = np.zeros(len(pair))
        if isinstance(coding, CodingVariants):
            altering[:] = _listed(coding, variants, variant, gene)
        elif coding:
            altering[:] = weights.altering_share * in_coding_sequence(coding, pos, gene)
        with_coding = odds * (1 + altering * np.expm1(power * weights.coding))
        for total, values in zip(sums, (odds, with_coding, altering), strict=True):
            total += np.bincount(pair, pips[variant] * values, len(total))
    return PlaceOdds(*sums)


def _variants_of_pairs(
    pair_signal: np.ndarray, variant_signal: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each pair beside each variant of its signal, in batches. `variant_signal` ascends."""
    first = variant_signal.searchsorted(pair_signal)
    counts = variant_signal.searchsorted(pair_signal, "right") - first
    cuts = np.flatnonzero(np.diff(counts.cumsum() // _PAIRS_AT_ONCE)) + 1
    for pairs in np.split(np.arange(len(pair_signal)), cuts):
        own = counts[pairs]
        shift = np.repeat(first[pairs] - (own.cumsum() - own), own)
        yield np.repeat(pairs, own), np.arange(own.sum()) + shift


def _keys(gene: np.ndarray, number: np.ndarray) -> np.ndarray:
    return (gene.astype(np.int64) << 32) + number.astype(np.int64)


def _listed(
    coding: CodingVariants, variants: pd.DataFrame, variant: np.ndarray, gene: np.ndarray
) -> np.ndarray:
    """By position, or by id."""
    by_place = np.isin(
        _keys(gene, variants["pos"].to_numpy()[variant]), _keys(coding.gene, coding.pos)
    )
    numbers, ids = pd.factorize(variants["variant"].str.lower())
    known = pd.Index(ids).get_indexer(coding.variant)
    by_id = np.isin(_keys(gene, numbers[variant]), _keys(coding.gene, known)[known >= 0])
    return by_place | by_id


def in_coding_sequence(coding: CodingSequence, pos: np.ndarray, gene: np.ndarray) -> np.ndarray:
    starts, stops = (np.sort(_keys(coding.gene, end)) for end in (coding.start, coding.stop))
    at = _keys(gene, pos)
    # Transcripts' stretches overlap: a position is in one if more have begun than have ended.
    return starts.searchsorted(at, "right") > stops.searchsorted(at)
