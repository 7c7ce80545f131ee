"""The markers' principal components, without those that are noise or one region's LD."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from twasflow.cohort.markers import CHUNK, Markers

MOST_AUTOMATIC = 20
_SPARE_DIRECTIONS = 12
_PASSES, _REFINEMENTS = 8, 2
_MOST_FITTED, _MOST_HELD_OUT = 50_000, 5_000
_PEOPLE_AT_ONCE = 256
# A component is one region's if a tenth of the markers has more than this share of its loadings.
_MOST_IN_A_TENTH = 0.4
# Ancestry shows alike in the first and the last third of the markers, in people not fitted to.
_LEAST_AGREEMENT, _LEAST_Z = 0.1, 4.0
# Closer than this, the two thirds could agree by LD.
_LEAST_DISTANCE = 2_000_000
_LEAST_MARKERS, _LEAST_PEOPLE = 100, 40


@dataclass(frozen=True)
class Components:
    # People by components, each of variance one.
    scores: np.ndarray
    # The share of each one's variance that is the markers' noise.
    noise: np.ndarray

    @classmethod
    def none(cls, n_people: int) -> "Components":
        return cls(np.empty((n_people, 0), np.float32), np.empty(0))


class _Matrix:
    """The standardised markers, unpacked for a few people at a time."""

    def __init__(self, markers: Markers, planes: np.ndarray) -> None:
        self._halves = planes.view(np.ndarray).view("<u4")
        self._halves.flags.writeable = False
        frequencies = markers.frequencies.astype(np.float32)
        self._means = markers.by_chunk(2 * frequencies)
        self._scales = markers.by_chunk((2 * frequencies * (1 - frequencies)) ** -0.5)
        # Each column's place along the genome, from 0 to 1. Those that fill a chunk are zero.
        self.places = markers.by_chunk(np.arange(len(frequencies)) / len(frequencies)).ravel()
        self.real = self._scales.ravel() > 0

    def _slabs(self, people: np.ndarray) -> Iterator[np.ndarray]:
        from twasflow.cohort.marker_kernels import standardised

        out = np.empty((_PEOPLE_AT_ONCE, len(self._halves), CHUNK), np.float32)
        for start in range(0, len(people), _PEOPLE_AT_ONCE):
            own = people[start : start + _PEOPLE_AT_ONCE]
            standardised(self._halves, own, self._means, self._scales, out)
            yield out[: len(own)].reshape(len(own), -1)

    def times(self, people: np.ndarray, loadings: np.ndarray) -> np.ndarray:
        loadings = loadings.astype(np.float32)
        return np.vstack([slab @ loadings for slab in self._slabs(people)])

    def covariance_times(self, people: np.ndarray, loadings: np.ndarray) -> np.ndarray:
        loadings, product = loadings.astype(np.float32), np.zeros(loadings.T.shape)
        for slab in self._slabs(people):
            product += (slab @ loadings).T @ slab
        return product.T / len(people)


def spans_enough(markers: Markers) -> bool:
    """Whether ancestry can be told from LD on these markers."""
    count = len(markers.variants)
    if count < _LEAST_MARKERS:
        return False
    ends = [count // 3, 2 * count // 3]
    apart = np.ptp(markers.chromosomes[ends]) or np.ptp(markers.positions[ends]) >= _LEAST_DISTANCE
    return bool(apart)


def find_components(
    markers: Markers, planes: np.ndarray, unrelated: np.ndarray, wanted: int | str = "auto"
) -> Components:
    """Fitted to the people in the mask `unrelated`, and given for everyone.

    With a number, the leading ones that are no region's, whether or not they reflect ancestry.
    """
    n_people, rng = len(unrelated), np.random.default_rng(0)
    if not spans_enough(markers) or unrelated.sum() < _LEAST_PEOPLE:
        return Components.none(n_people)
    matrix, shuffled = _Matrix(markers, planes), rng.permutation(np.flatnonzero(unrelated))
    most = wanted if isinstance(wanted, int) else MOST_AUTOMATIC
    n_held = 0 if isinstance(wanted, int) else min(len(shuffled) // 4, _MOST_HELD_OUT)
    held_out, fitted = shuffled[:n_held], np.sort(shuffled[n_held:][:_MOST_FITTED])
    loadings = _leading(matrix, fitted, most + _SPARE_DIRECTIONS, rng)
    tenths = np.eye(10)[(10 * matrix.places).astype(int)].T @ loadings**2
    regional = tenths.max(axis=0) > _MOST_IN_A_TENTH
    kept, noise = np.flatnonzero(~regional), np.zeros(loadings.shape[1])
    if n_held:
        agreement = _agreement(matrix, held_out, loadings)
        least = max(_LEAST_AGREEMENT, np.tanh(_LEAST_Z / np.sqrt(n_held - 3)))
        kept = kept[agreement[kept] > least]
        noise = (1 - agreement) / (1 + 2 * agreement.clip(0))
    kept = kept[:most]
    if not len(kept):
        return Components.none(n_people)
    vectors, regions = loadings[:, kept], loadings[:, regional]
    for _ in range(_REFINEMENTS if len(fitted) < len(shuffled) else 0):
        vectors = matrix.covariance_times(np.flatnonzero(unrelated), vectors)
        vectors = np.linalg.qr(vectors - regions @ (regions.T @ vectors))[0]
    scores = matrix.times(np.arange(n_people), vectors)
    scores = scores @ np.linalg.eigh(scores[unrelated].T @ scores[unrelated])[1][:, ::-1]
    return Components((scores - scores.mean(axis=0)) / scores.std(axis=0), noise[kept])


def _leading(
    matrix: _Matrix, people: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The covariance's leading eigenvectors, by block Krylov iteration."""
    basis = images = np.empty((len(matrix.real), 0))
    block = rng.normal(size=(len(basis), count)) * matrix.real[:, None]
    for _ in range(_PASSES):
        size = np.linalg.norm(block, axis=0).max()
        for _ in range(2):
            block = block - basis @ (basis.T @ block)
        directions, lengths, _ = np.linalg.svd(block, full_matrices=False)
        # With few people or markers the directions run out, and the answer is exact.
        if not (new := lengths > 1e-4 * size).any():
            break
        block = matrix.covariance_times(people, directions[:, new])
        basis, images = np.hstack([basis, directions[:, new]]), np.hstack([images, block])
    values, vectors = np.linalg.eigh(basis.T @ images)
    return basis @ vectors[:, values > 1e-4 * values[-1]][:, ::-1][:, :count]


def _agreement(matrix: _Matrix, people: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    thirds = [loadings * part[:, None] for part in (matrix.places < 1 / 3, matrix.places > 2 / 3)]
    scores = matrix.times(people, np.hstack(thirds)).astype(float)
    scores -= scores.mean(axis=0)
    first, last = np.hsplit(scores / np.maximum(np.linalg.norm(scores, axis=0), 1e-30), 2)
    return (first * last).sum(axis=0)
