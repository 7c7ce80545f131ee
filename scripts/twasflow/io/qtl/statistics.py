"""What QTL studies add to the reader of associations: t statistics, and implied sample sizes."""

import numpy as np
import pyarrow as pa

from twasflow.errors import InputError
from twasflow.io.associations.cells import Cells
from twasflow.io.associations.columns import resolve_columns
from twasflow.io.associations.rows import RowReader
from twasflow.io.associations.zscores import P_VALUES, UNDERFLOW_Z, ZScores
from twasflow.io.text import Header
from twasflow.settings import SumstatsSource

_OF_WEIGHTS = ("weight", "r2", "hsq")
# A study may have billions of rows. Once p has agreed with so many, and added nothing, it is left.
_ENOUGH_COMPARED, _FEW_BY_P = 2000, 0.01


class QtlReader(RowReader):
    def __init__(self, source: SumstatsSource, header: Header, needs_gene: bool) -> None:
        if role := next(filter(source.columns.get, _OF_WEIGHTS), None):
            raise InputError(f"{source.path}: `columns.{role}` is for weights. Remove it.")
        super().__init__(source, resolve_columns(source, header, qtl=True))
        if "gene" not in self.roles and (name := self.roles.get("model", self.roles.get("symbol"))):
            self.roles["gene"] = name
        if needs_gene and "gene" not in self.roles:
            raise InputError(
                f"{source.path}: no column is known to give the gene. Name it in the panel's "
                "`columns:`. If each gene has a file of its own, write {gene} in the path."
            )
        self.has_rows = False

    def t_and_n(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """Each row's t statistic and sample size, or NaN."""
        self.has_rows = True
        tests = self.tests(cells)
        n, t = self._donors(cells, tests), tests.z
        # The strongest eQTLs must not be lost to a p of 0.
        underflowed = np.isnan(t) & (tests.size_from_p >= UNDERFLOW_Z)
        if underflowed.any() and "beta" in self.roles:
            t = np.where(underflowed, np.sign(self.numbers(cells, "beta")) * tests.size_from_p, t)
        normal = tests.by_p | underflowed | (not (self.columns.is_t or self.check.z_is_t))
        if normal.any():
            usual = np.median(n[n > 0]) if (n > 0).any() else np.nan
            size = np.where(n > 0, n, usual) if "n" in self.roles else self.source.n or usual
            # A normal deviate z is that of a correlation r with z² = -n log(1 - r²).
            odds = np.expm1(np.minimum(t**2 / size, 15))
            if "r_squared" in self.roles:
                odds = 1 / (1 / self.numbers(cells, "r_squared") - 1)
            t = np.where(normal & (size > 0), np.sign(t) * np.sqrt(size * odds), t)
        needs_p = "r_squared" in self.roles or np.mean(tests.by_p | underflowed) > _FEW_BY_P
        if self.check.compared_with_p >= _ENOUGH_COMPARED and not needs_p:
            self.roles = {role: name for role, name in self.roles.items() if role not in P_VALUES}
        return np.where(abs(t) < 1e6, t, np.nan), n

    def _has(self, *roles: str) -> bool:
        return all(role in self.roles for role in roles)

    def _donors(self, cells: Cells, tests: ZScores) -> np.ndarray:
        """As given, or as other columns imply."""
        if self._has("n"):
            n = self.numbers(cells, "n")
        elif self._has("an", "ac"):
            # Early files of the eQTL Catalogue have these two the wrong way round.
            n = np.maximum(self.numbers(cells, "an"), self.numbers(cells, "ac")) / 2
        elif self._has("ma_count") and (self._has("maf") or self._has("frequency")):
            frequency = self.numbers(cells, "maf" if self._has("maf") else "frequency")
            minor = np.minimum(frequency, 1 - frequency)
            n = np.where(minor > 0.05, self.numbers(cells, "ma_count") / (2 * minor), np.nan)
        elif self._has("r_squared"):
            size = np.where(tests.size_from_p != UNDERFLOW_Z, tests.size_from_p, np.nan)
            n = 1.5 - size**2 / np.log1p(-self.numbers(cells, "r_squared"))
        else:
            return np.full(len(tests.z), np.nan)
        return np.where(np.isfinite(n) & (n > 2), n, np.nan)

    def frequency(self, cells: Cells, effect: pa.Array) -> np.ndarray:
        is_alt = self.roles.get("effect_allele", [""])[0].casefold() == "alt"
        if is_alt and self._has("an", "ac") and "frequency" not in self.roles | self.source.columns:
            counts = np.sort([self.numbers(cells, "ac"), self.numbers(cells, "an")], axis=0)
            return counts[0] / counts[1]
        return super().frequency(cells, effect)
