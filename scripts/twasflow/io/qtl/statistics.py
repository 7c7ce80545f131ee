"""Each row's test statistic, sample size and allele frequency, from the columns that it has."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from scipy.special import ndtri

from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import to_numpy
from twasflow.io.numbers import parse_numbers
from twasflow.qc import refuse_if_contradicted

_ROWS_COMPARED = 20_000


class Statistics:
    """Columns are parsed only when they are needed."""

    def __init__(self, path: str, cells: Mapping[str, pa.Array]) -> None:
        self._path, self._cells = path, cells

    def __call__(self, role: str, rows: np.ndarray | None = None) -> np.ndarray:
        cells = self._cells[role] if rows is None else self._cells[role].take(rows)
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            return to_numpy(cells.cast(pa.float64(), safe=False))
        text = cells.cast(pa.string())
        parsed = parse_numbers(text, role in ("n", "tss", "distance"))
        # Leaving such rows out could leave out every negative effect.
        if parsed.unreadable.any():
            cell = text[int(parsed.unreadable.argmax())].as_py()[:40]
            raise InputError(
                f"{self._path}: its {role} holds {cell!r}, which is not a number. Correct it or "
                "write NA."
            )
        return parsed.values

    def _has(self, *roles: str) -> bool:
        return all(role in self._cells for role in roles)

    def sample_sizes(self) -> np.ndarray:
        """As given, or as other columns imply. NaN where they do not."""
        if self._has("n"):
            n = self("n")
        elif self._has("an", "ac"):
            # Early files of the eQTL Catalogue have these two the wrong way round.
            n = np.maximum(self("an"), self("ac")) / 2
        elif self._has("ma_count") and (self._has("maf") or self._has("frequency")):
            frequency = self("maf" if self._has("maf") else "frequency")
            minor = np.minimum(frequency, 1 - frequency)
            n = np.where(minor > 0.05, self("ma_count") / (2 * minor), np.nan)
        elif self._has("r_squared", "p"):
            n = 1.5 - ndtri(self("p") / 2) ** 2 / np.log1p(-self("r_squared"))
        else:
            n = np.full(len(next(iter(self._cells.values()))), np.nan)
        return np.where(np.isfinite(n) & (n > 2), n, np.nan)

    def tests(self, n: np.ndarray, otherwise: float | None) -> np.ndarray:
        """t statistics; NaN where a row has none. `otherwise` is the config's sample size."""
        if self._has("z"):
            t = self("z")
        elif self._has("se"):
            se = self("se")
            t = np.where(se > 0, self("beta") / se, np.nan)
        else:
            usual = np.median(n[n > 0]) if (n > 0).any() else otherwise or 1e9
            if self._has("r_squared"):
                odds = self("r_squared") / (1 - self("r_squared"))
            else:
                odds = np.expm1(ndtri(np.maximum(self("p"), 1e-320) / 2) ** 2 / usual)
            t = np.sign(self("beta")) * np.sqrt(usual * odds)
        return np.where(abs(t) < 1e6, t, np.nan)

    def frequencies(self, rows: np.ndarray) -> np.ndarray:
        if self._has("frequency"):
            return self("frequency", rows)
        if self._has("an", "ac"):
            counts = np.sort([self("ac", rows), self("an", rows)], axis=0)
            return counts[0] / counts[1]
        return np.full(len(rows), np.nan)

    def check_against_p(self, t: np.ndarray) -> None:
        if self._has("p") and (self._has("z") or self._has("se")):
            rows = np.flatnonzero(abs(t) < 8)[:_ROWS_COMPARED]
            size = -ndtri(self("p", rows) / 2)
            far = abs(abs(t[rows]) - size) > 0.2 + 0.2 * size
            fix = "Name the right columns in the panel's `columns:`."
            claim = "the z-score does not fit the p-value"
            refuse_if_contradicted(
                self._path, claim, int(far.sum()), int(np.isfinite(size).sum()), fix
            )
