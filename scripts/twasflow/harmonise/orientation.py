"""From candidate pairs to one signed match each: strands, palindromes and indels."""

from dataclasses import dataclass

import numpy as np

from twasflow.harmonise.alleles import FLIPPED, INDEL, LONE, PALINDROME, SWAPPED

# More bits of a pair: joined by id; at the same position as written, and as lifted; lifted to the
# minus strand; an indel whose two ids spell the same change, or name different variants.
BY_ID, AT_SITE, AT_LIFTED, REVERSED, SAME_NAME, OTHER_NAME = (
    np.uint16(1 << bit) for bit in range(5, 11)
)

# A file has a strand, or an order of alleles, when this share of enough variants show it. Mixed
# strands are rare and mixed orders common, so an order needs more witnesses.
UNANIMOUS = 0.99
STRAND_WITNESSES, ORDER_WITNESSES = 3, 8
# A frequency tells the alleles apart when it is this far from a half, and this near the other.
CLEAR_OF_HALF = 0.1
FREQUENCY_TOLERANCE = 0.2
_TRUSTED_FREQUENCIES = 0.9

DROPPED_FOR = {
    "palindromic": "palindromic, and neither the file's strand nor the frequency settles it",
    "indels": "an indel that may be another one with the same alleles",
    "one_allele": "no other allele, and the effect allele alone does not settle it",
    "ambiguous": "fits more than one variant of the genotypes",
}
_PALINDROMIC, _INDELS, _ONE_ALLELE, _AMBIGUOUS = range(1, 5)


@dataclass(frozen=True)
class AllelePairs:
    """Rows of a file and of the genotypes whose alleles fit, with the file's frequency."""

    query: np.ndarray
    row: np.ndarray
    bits: np.ndarray
    frequency: np.ndarray

    def has(self, bits: np.uint16) -> np.ndarray:
        return self.bits & bits != 0

    def take(self, which: np.ndarray) -> "AllelePairs":
        return AllelePairs(
            self.query[which], self.row[which], self.bits[which], self.frequency[which]
        )


@dataclass(frozen=True)
class Orientation:
    """For each pair: 0 or its place in DROPPED_FOR (from 1), and whether the sign turns."""

    dropped_for: np.ndarray
    swapped: np.ndarray
    note: str


def _consensus(votes: np.ndarray, witnesses: int) -> bool | None:
    if len(votes) < witnesses:
        return None
    share = np.count_nonzero(votes) / len(votes)
    return True if share >= UNANIMOUS else False if share <= 1 - UNANIMOUS else None


def _frequency_says(
    pairs: AllelePairs, known_frequency: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where the frequencies clearly fit the alleles as paired, and where the other way round."""
    theirs = pairs.frequency.astype(np.float32) - 0.5
    theirs[pairs.has(SWAPPED)] *= -1
    ours = known_frequency[pairs.row].astype(np.float32) - 0.5
    clear = (abs(theirs) > CLEAR_OF_HALF) & (abs(ours) > CLEAR_OF_HALF)
    clear &= abs(abs(theirs) - abs(ours)) <= FREQUENCY_TOLERANCE
    return clear & (theirs * ours > 0), clear & (theirs * ours < 0)


def _frequencies_trusted(
    pairs: AllelePairs, plain: np.ndarray, known_frequency: np.ndarray
) -> bool:
    """Not if they contradict variants that need no settling, as minor allele frequencies do."""
    # Sampling by the genotypes' rows does not depend on the order of the file.
    stride = 1 << (len(plain) >> 18).bit_length()
    sample = pairs.take(np.flatnonzero(plain & (pairs.row & (stride - 1) == 0)))
    fit, mirrored = _frequency_says(sample, known_frequency)
    return bool(fit.sum() >= _TRUSTED_FREQUENCIES * (fit.sum() + mirrored.sum()))


def _among_dissenters(rows: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Rows whose nearest voters on both sides vote -1: a stretch inverted between two builds."""
    voters = np.flatnonzero(votes)
    after = np.searchsorted(voters, rows)
    return (votes[voters.take(after, mode="clip")] < 0) & (
        votes[voters.take(after - 1, mode="clip")] < 0
    )


def _doubtful_indels(
    indels: AllelePairs, order: bool | None, known_frequency: np.ndarray, trusted: bool
) -> np.ndarray:
    """T/TG and TG/T may be an insertion and a deletion, or one variant listed both ways.

    `order` is whether the file lists alleles opposite to the genotypes, if it keeps to one order.
    """
    fit, mirrored = (says & trusted for says in _frequency_says(indels, known_frequency))
    swapped = indels.has(SWAPPED)
    named = indels.has(BY_ID | SAME_NAME)
    vouched = named | fit
    if order is None:
        doubtful = mirrored | (indels.has(OTHER_NAME) & ~vouched)
    else:
        doubtful = mirrored | ((swapped != order) & ~vouched)

    # Where one side has both variants, the better evidence wins, and a tie is left to no one.
    in_order = np.zeros_like(swapped) if order is None else swapped == order
    evidence = (1 + in_order + 2 * named + 2 * indels.has(SAME_NAME)) * ~doubtful
    _, of_query = np.unique(indels.query, return_inverse=True)
    best = np.zeros(len(swapped), int)
    np.maximum.at(best, of_query, evidence)
    evidence[evidence < best[of_query]] = 0
    _, of_row = np.unique(indels.row, return_inverse=True)
    best = np.zeros(2 * len(swapped), int)
    np.maximum.at(best, 2 * of_row + swapped, evidence)
    rival = best[2 * of_row + ~swapped]
    return (evidence == 0) | ((evidence <= rival) & ~fit & ((evidence < rival) | ~named))


def _shared(query: np.ndarray, n_queries: int) -> np.ndarray:
    """Which entries have the same value as another."""
    ordered = np.sort(query)
    repeated = np.zeros(n_queries, bool)
    repeated[ordered[1:][ordered[1:] == ordered[:-1]]] = True
    return repeated[query]


def orient(pairs: AllelePairs, known_frequency: np.ndarray, n_queries: int) -> Orientation:
    dropped_for = np.zeros(len(pairs.row), np.int8)
    swapped = pairs.has(SWAPPED)
    flipped = pairs.has(FLIPPED) ^ pairs.has(REVERSED)
    shared = _shared(pairs.query, n_queries)
    plain = ~pairs.has(PALINDROME | INDEL) & ~shared
    other_strand = _consensus(flipped[plain], STRAND_WITNESSES)
    trusted = _frequencies_trusted(pairs, plain, known_frequency)

    at = np.flatnonzero(pairs.has(PALINDROME))
    palindromes = pairs.take(at)
    fit, mirrored = (says & trusted for says in _frequency_says(palindromes, known_frequency))
    turn, settled = mirrored, fit | mirrored
    if other_strand is not None:
        by_strand = palindromes.has(REVERSED) ^ other_strand
        usual = np.ones(len(at), bool)
        dissent = plain & (flipped != other_strand)
        if dissent.any():
            votes = np.zeros(len(known_frequency), np.int8)
            votes[pairs.row[plain]] = 1
            votes[pairs.row[dissent]] = -1
            usual = ~_among_dissenters(palindromes.row, votes)
        turn = np.where(usual, by_strand, turn)
        settled = np.where(usual, ~np.where(by_strand, fit, mirrored), settled)
    swapped[at] ^= turn
    dropped_for[at[~settled]] = _PALINDROMIC

    at = np.flatnonzero(pairs.has(INDEL))
    order = _consensus(swapped[plain], ORDER_WITNESSES)
    dropped_for[at[_doubtful_indels(pairs.take(at), order, known_frequency, trusted)]] = _INDELS

    # Any single base fits a SNP on one strand or the other, so only the file's strand can tell.
    off_strand = (flipped != bool(other_strand)) & ~pairs.has(PALINDROME)
    mixed = other_strand is None and flipped[plain].any()
    unsure = off_strand | mixed | (pairs.has(INDEL) & ~pairs.has(BY_ID))
    dropped_for[pairs.has(LONE) & unsure] = _ONE_ALLELE

    # Of several fits, prefer the one at the row's own position, then the one on the file's strand.
    at = np.flatnonzero(shared & (dropped_for == 0))
    rivals = pairs.take(at)
    merit = 2 * rivals.has(AT_SITE | AT_LIFTED) + ~off_strand[at]
    _, of_query = np.unique(rivals.query, return_inverse=True)
    best = np.zeros(len(at), int)
    np.maximum.at(best, of_query, merit)
    top = merit == best[of_query]
    top[top] = np.bincount(of_query[top])[of_query[top]] == 1
    dropped_for[at[~top]] = _AMBIGUOUS

    strand = {False: "the genotypes' strand", True: "the other strand", None: "no one strand"}
    note = (
        f"on {strand[other_strand]}: {np.count_nonzero(flipped[plain]):,} of "
        f"{np.count_nonzero(plain):,} unambiguous variants are flipped"
    )
    return Orientation(dropped_for, swapped, note)
