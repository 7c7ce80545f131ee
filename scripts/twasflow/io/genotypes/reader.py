"""Reading a scanned reference or cohort by the row numbers of its variants.parquet."""

from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from twasflow.io.genotypes.records import MISSING_CALL, CallFile, CallReader
from twasflow.io.store import read_array, read_json, verify

# Where each row of variants.parquet is in the files.
LOCATOR = np.dtype([("record", np.int64), ("allele", np.uint16), ("part", np.uint8)])
_CELLS_REORDERED_AT_ONCE = 1 << 20


def open_calls(file: CallFile, people: np.ndarray) -> CallReader:
    # Imported here, so that a job loads only the library that its format needs.
    if file.path.lower().endswith(".bgen"):
        from twasflow.io.genotypes.bgen import BgenCalls

        return BgenCalls(file, people)
    from twasflow.io.genotypes.pgen import PgenCalls

    offsets = read_array(file.allele_offsets) if file.allele_offsets else None
    return PgenCalls(file, people, offsets)


class _Reordered:
    """A file whose people are in another order than the source's, or that lacks some."""

    def __init__(self, file: CallFile, columns: np.ndarray) -> None:
        present = np.sort(columns[columns >= 0])
        self._calls = open_calls(file, present)
        self._width = len(present)
        self._order = np.searchsorted(present, columns)
        self._absent = np.flatnonzero(columns < 0)

    def read_into(self, records: np.ndarray, alleles: np.ndarray, out: np.ndarray) -> None:
        step = max(1, _CELLS_REORDERED_AT_ONCE // self._width)
        buffer = np.empty((min(step, len(out)), self._width), out.dtype)
        for start in range(0, len(out), step):
            rows = slice(start, start + step)
            piece = buffer[: len(out[rows])]
            self._calls.read_into(records[rows], alleles[rows], piece)
            # With the default mode, numpy would copy the result once more.
            piece.take(self._order, axis=1, out=out[rows], mode="clip")
        out[:, self._absent] = MISSING_CALL if out.dtype == np.int8 else np.nan


class Genotypes:
    """Opens files as they are needed. One object serves one thread."""

    def __init__(self, manifest_path: str | Path) -> None:
        self.folder = Path(manifest_path).parent
        self._manifest = read_json(manifest_path)
        self._locators = read_array(self.folder / self._manifest["locators"])
        self._open: tuple[int, CallReader] | None = None
        self.n_people: int = self._manifest["n_people"]
        self.dtype = np.dtype(np.float32 if self._manifest["dosages"] else np.int8)

    @cached_property
    def people(self) -> list[str]:
        return read_json(self.folder / self._manifest["people"]).split("\n")

    def read(self, variants: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Copies of each variant's effect allele, variants by people.

        Hard calls are int8 with -9 for missing, dosages float32 with NaN. Passing the same `out`
        (C-ordered, of `dtype`, with rows to spare) to many calls saves mapping fresh memory.
        """
        where = self._locators[np.asarray(variants, np.intp)]
        shape = (len(where), self.n_people)
        out = np.empty(shape, self.dtype) if out is None else out[: len(where)]
        if out.shape != shape or out.dtype != self.dtype:
            raise ValueError(f"`out` must hold {shape} values of {self.dtype}")
        parts = where["part"].astype(int)
        for start, stop in pairwise(np.flatnonzero(np.diff(parts, prepend=-1, append=-1))):
            run = where[start:stop]
            self._part(parts[start]).read_into(run["record"], run["allele"], out[start:stop])
        return out

    def _part(self, number: int) -> CallReader:
        # Jobs go through the genome in order, so one open file is enough.
        if self._open is None or self._open[0] != number:
            part = self._manifest["parts"][number]
            offsets = part["allele_offsets"] and str(self.folder / part["allele_offsets"])
            file = CallFile(str(self.folder / part["path"]), part["n_people"], offsets)
            verify(file.path)
            columns = read_array(self.folder / part["columns"])
            in_order = columns[0] >= 0 and (np.diff(columns) > 0).all()
            self._open = number, (open_calls if in_order else _Reordered)(file, columns)
        return self._open[1]
