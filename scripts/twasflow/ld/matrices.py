"""LD from published matrices, each of one region."""

from pathlib import Path

import numpy as np
from scipy import linalg

from twasflow.data.ld import Ld, from_covariance
from twasflow.io.matrices.index import Matrix
from twasflow.io.matrices.read import Triangle, read_triangle
from twasflow.io.store import read_array, read_json
from twasflow.ld.source import Nearby

# Neighbouring requests want the same matrices, and one of UK Biobank's takes long to read.
_HELD_BYTES = 1_200_000_000
_LEAST_EIGENVALUE = 1e-4
# Small pivots magnify the errors of a rounded matrix, which shows in columns longer than one.
_LEAST_PIVOTS = (1e-4, 0.02, 0.1)


class MatrixLd:
    def __init__(self, manifest: str | Path) -> None:
        described, path = read_json(manifest), Path(manifest)
        self.n_people, self._format = described["n_people"], described["matrices"]
        self._matrices = [Matrix(**each) for each in read_json(path.with_suffix(".matrices.json"))]
        self._places = read_array(path.with_suffix(".places.npy"))
        self._held: dict[Matrix, Triangle] = {}

    def ld(self, rows: np.ndarray) -> Ld:
        return from_covariance(self.correlation(rows).astype(float))

    def with_added(self, rows: np.ndarray, added: np.ndarray) -> np.ndarray:
        return self.correlation(rows, bridging=~added)[:, added]

    def correlation(self, rows: np.ndarray, bridging: np.ndarray | bool = True) -> np.ndarray:
        """Two variants that share no matrix are correlated only through those that both do.

        Of those, only the ones in the mask `bridging` count.
        """
        correlation, done = np.eye(len(rows), dtype=np.float32), np.zeros(len(rows), dtype=bool)
        for matrix, held in self._covering(rows):
            own = self._places[matrix.start : matrix.stop]
            order = np.argsort(np.abs(own), kind="stable")
            places = order[np.searchsorted(np.abs(own)[order], rows[held] + 1)]
            sign = np.sign(own[places]).astype(np.float32)
            square = self._triangle(matrix).take(places) * np.outer(sign, sign)
            correlation[np.ix_(held, held)] = square
            _bridge(correlation, done & ~held, done & held & bridging, held & ~done)
            done |= held
        return correlation

    def factor(self, rows: np.ndarray) -> tuple[np.ndarray, int]:
        correlation = self.correlation(rows)
        for least_pivot in _LEAST_PIVOTS:
            # Its status says only whether the rank is full.
            upper, order, rank, _ = linalg.lapack.spstrf(correlation, tol=least_pivot)
            factor = np.triu(upper[:rank])[:, np.argsort(order)]
            lengths = np.linalg.norm(factor, axis=0)
            if lengths.max() < 1.02:
                break
        return factor / lengths, self.n_people

    def sample(self, rows: np.ndarray) -> None:
        return None

    def nearby(self, rows: np.ndarray) -> Nearby:
        def correlations(some: slice, others: slice) -> np.ndarray:
            both = np.union1d(rows[some], rows[others])
            places = (np.searchsorted(both, rows[part]) for part in (some, others))
            return self.correlation(both)[np.ix_(*places)]

        return correlations

    def _covering(self, rows: np.ndarray) -> list[tuple[Matrix, np.ndarray]]:
        """The matrices that add something, in the genome's order, and which rows each holds."""
        near = [m for m in self._matrices if m.first_row <= rows[-1] and m.last_row >= rows[0]]
        masks = {m: np.isin(rows + 1, np.abs(self._places[m.start : m.stop])) for m in near}
        chosen: list[tuple[Matrix, np.ndarray]] = []
        for matrix in sorted(near, key=lambda each: -masks[each].sum()):
            mask = masks[matrix]
            if mask.any() and all((mask & ~held).any() for _, held in chosen):
                chosen.append((matrix, mask))
        return sorted(chosen, key=lambda pair: pair[0].first_row)

    def _triangle(self, matrix: Matrix) -> Triangle:
        if (triangle := self._held.pop(matrix, None)) is None:
            while sum(each.values.nbytes for each in self._held.values()) > _HELD_BYTES:
                del self._held[next(iter(self._held))]
            count = matrix.stop - matrix.start
            triangle = read_triangle(self._format, matrix.path, matrix.name, count)
        self._held[matrix] = triangle
        return triangle


def _bridge(
    correlation: np.ndarray, left: np.ndarray, shared: np.ndarray, right: np.ndarray
) -> None:
    """Zeros there would contradict the known entries, and mending that would change them all."""
    if not (left.any() and shared.any() and right.any()):
        return
    values, vectors = linalg.eigh(correlation[np.ix_(shared, shared)].astype(float), driver="evd")
    # Rounding spreads the zero eigenvalues as far above zero as below.
    kept = values > max(_LEAST_EIGENVALUE, -2 * values[0])
    whitening = (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
    first, second = (correlation[np.ix_(side, shared)] @ whitening for side in (left, right))
    correlation[np.ix_(left, right)] = first @ second.T
    correlation[np.ix_(right, left)] = correlation[np.ix_(left, right)].T
