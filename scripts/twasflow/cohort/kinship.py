"""Pairs of relatives, found from the markers by KING-robust."""

import numpy as np
from scipy.special import ndtri

from twasflow.cohort.markers import Markers
from twasflow.data.phenotype import Pairs
from twasflow.errors import InputError

# KING's bound between the third degree (1/16) and the fourth (1/32).
THIRD_DEGREE = 2**-4.5
# The number of pairs that may pass by chance in a whole cohort.
_CHANCE_PAIRS = 0.01
_SAMPLE_PEOPLE = 300
# A pair is given up once it is this many standard errors short of the threshold.
_SCREEN_MARGIN = 3.5
_TILE = 512
_MOST_PAIRS_A_PERSON = 200


def kinships(planes: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each pair's kinship, and the number of markers called in both."""
    from twasflow.cohort import marker_kernels

    values, called = np.empty(len(first)), np.empty(len(first), np.int64)
    pair = np.ascontiguousarray(first, np.int64), np.ascontiguousarray(second, np.int64)
    marker_kernels.kinships(_read_only(planes), *pair, values, called)
    return values, called


def _read_only(planes: np.ndarray) -> np.ndarray:
    """So that one compiled version serves arrays and mapped files."""
    view = np.ascontiguousarray(planes).view(np.ndarray)
    view.flags.writeable = False
    return view


def chance_kinship(markers: Markers, planes: np.ndarray) -> float:
    """The kinship that unrelated people do not reach on these markers. 0.5 if they reach any.

    The two halves of the genome agree on a pair's relationship and ancestry, so their difference
    measures chance alone, however many relatives there are.
    """
    n_people, per_chunk = planes.shape[1], len(markers.variants) / markers.n_chunks
    middle = round(per_chunk / 128)
    if per_chunk < 128:
        return 0.5
    sample = planes[:, np.linspace(0, n_people - 1, min(n_people, _SAMPLE_PEOPLE)).astype(int)]
    pairs = np.tril_indices(sample.shape[1], -1)
    left, right = (kinships(half, *pairs)[0] for half in np.split(sample, [middle], axis=3))
    usable = np.isfinite(left + right)
    if not usable.any():
        return 0.5
    share = 64 * middle / per_chunk
    spread = np.std((left - right)[usable]) * np.sqrt(share * (1 - share))
    # Errors that make heterozygotes raise everyone's kinship. Mixed ancestry lowers only some.
    usual = max(np.median((share * left + (1 - share) * right)[usable]), -spread / 4)
    # The root of the distance 1/2 - kinship is close to normal, far into its tail.
    z = -ndtri(_CHANCE_PAIRS / (n_people * (n_people - 1) / 2))
    distance = max(0.5 - usual, 1e-9)
    return float(0.5 - distance * max(1 - z * spread / (2 * distance), 0) ** 2)


def find_pairs(
    markers: Markers, planes: np.ndarray, chance: float, pack: int = 0, n_packs: int = 1
) -> Pairs:
    """One share of the pairs that are of the third degree or closer, and beyond `chance`."""
    if chance >= 0.5:
        return Pairs.joined([])
    from twasflow.cohort.marker_kernels import screen

    planes, n_people = _read_only(planes), planes.shape[1]
    read = np.arange(1, markers.n_chunks + 1) / markers.n_chunks
    limits = 4 * read * (0.5 - max(chance, THIRD_DEGREE) + _margins(markers, read))
    heterozygous, call_rates = np.zeros((2, n_people), np.float32)
    for homozygous, carrying in planes.swapaxes(1, 2):
        heterozygous += np.bitwise_count(carrying & ~homozygous).sum(axis=1)
        call_rates += np.bitwise_count(carrying | homozygous).sum(axis=1) / len(markers.variants)
    tiles = [(start, min(start + _TILE, n_people)) for start in range(0, n_people, _TILE)]
    passed, found, count = np.empty((2, _TILE**2), np.int64), [], 0
    for row in range(pack, len(tiles), n_packs):
        for columns in tiles[: row + 1]:
            size = screen(planes, heterozygous, call_rates, limits, tiles[row], columns, passed)
            first, second = passed[:, :size]
            values, shared = kinships(planes, first, second)
            # Chance goes further in people with many missing calls.
            reach = chance * np.sqrt(len(markers.variants) / np.maximum(shared, 1))
            related = values > np.maximum(reach, THIRD_DEGREE)
            if related.any():
                found.append(Pairs(first[related], second[related], values[related]))
                count += int(related.sum())
        if count > _MOST_PAIRS_A_PERSON * n_people:
            raise InputError(
                f"The genotypes give each person over {_MOST_PAIRS_A_PERSON} relatives, as errors "
                "of genotyping or a breeding population would. Give the cohort a `kinship` file."
            )
    return Pairs.joined(found)


def _margins(markers: Markers, read: np.ndarray) -> np.ndarray:
    """How far the kinship on a share of the markers may lie below that on all."""
    heterozygosity = 2 * markers.frequencies * (1 - markers.frequencies)
    error = np.sqrt((2 * heterozygosity * (1 + heterozygosity)).sum()) / (4 * heterozygosity.sum())
    # Even at the end, the screen only estimates the heterozygous markers called in both people.
    return _SCREEN_MARGIN * error * np.sqrt(np.maximum(1 / read - 1, 1))
