"""Gather rows of weights into a Panel, holding each distinct variant's text once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.panel import Model, Panel
from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import chromosome_numbers, fold_ids, spelled_ids
from twasflow.io.numbers import parse_numbers, without_missing
from twasflow.qc import QcRow

MAX_WEIGHTS = 100_000_000
VARIANT_FIELDS = ("variant", "rsid", "chrom", "pos", "effect_allele", "other_allele", "frequency")
_JOIN = "\x1f"
_MERGE_AFTER = 2_000_000


class Interner:
    """Numbers the distinct rows of some text columns, batch by batch."""

    def __init__(self, fields: Sequence[str]) -> None:
        self._fields = fields
        self._distinct = pa.array([], pa.large_string())
        self._pending: list[pa.Array] = []
        self._n_pending = 0
        self._codes: list[np.ndarray] = []

    def add(self, columns: dict[str, pa.Array]) -> None:
        cells = (columns.get(field, "") for field in self._fields)
        joined = pc.binary_join_element_wise(*cells, _JOIN, null_handling="replace")
        encoded = joined.dictionary_encode()
        self._pending.append(encoded.dictionary.cast(pa.large_string()))
        self._codes.append(encoded.indices.to_numpy().copy())
        self._n_pending += len(encoded.dictionary)
        # Merging costs as much as the rows already known, so it waits for as many new ones.
        if self._n_pending > max(_MERGE_AFTER, len(self._distinct)):
            self._merge()

    def _merge(self) -> None:
        merged = pa.concat_arrays([self._distinct, *self._pending]).dictionary_encode()
        number, at = merged.indices.to_numpy(), len(self._distinct)
        for index, batch in enumerate(self._pending, -len(self._pending)):
            self._codes[index][:] = number[at : at + len(batch)][self._codes[index]]
            at += len(batch)
        self._distinct, self._pending, self._n_pending = merged.dictionary, [], 0

    def finish(self) -> tuple[np.ndarray, dict[str, pa.Array]]:
        """Each row's number, and the distinct rows, with "" for a missing cell."""
        self._merge()
        parts = pc.split_pattern(self._distinct, _JOIN)
        return drain(self._codes, np.int32), {
            field: pc.utf8_trim_whitespace(pc.list_element(parts, index).cast(pa.string()))
            for index, field in enumerate(self._fields)
        }


def drain(parts: list[np.ndarray], kind: type) -> np.ndarray:
    """Concatenate, freeing each part as it is copied."""
    whole: np.ndarray = np.empty(sum(map(len, parts)), kind)
    end = len(whole)
    while parts:
        part = parts.pop()
        whole[end - len(part) : end] = part
        end -= len(part)
    return whole


def numbers(path: str, name: str, cells: pa.Array, whole: bool = False) -> np.ndarray:
    """NaN where a cell is missing. Text that is no finite number stops the import."""
    parsed = parse_numbers(cells, whole)
    if parsed.unreadable.any():
        # R pads a database's numbers when it passes them through a matrix of text.
        parsed = parse_numbers(pc.utf8_trim_whitespace(cells), whole)
    bad = parsed.unreadable | np.isinf(parsed.values)
    if whole:
        bad |= (parsed.values >= 2**31) | (np.floor(parsed.values) < parsed.values)
    if bad.any():
        raise InputError(
            f"{path}: the column {name} holds {cells[int(bad.argmax())].as_py()[:40]!r}, which is "
            f"not a {'position' if whole else 'finite number'}. Correct it or write NA."
        )
    return parsed.values


def optional_numbers(
    path: str, name: str, cells: Sequence[str | None], whole: bool = False
) -> list[Any]:
    values = numbers(path, name, pa.array(cells, pa.string()), whole).tolist()
    return [None if np.isnan(value) else int(value) if whole else value for value in values]


def spread(items: Sequence[Any], limit: int | None) -> Sequence[Any]:
    """At most `limit` of the items, evenly spaced."""
    return items[:: -(-len(items) // limit)] if limit and items else items


def variant_table(path: str, cells: dict[str, pa.Array]) -> pa.Table:
    ids = [without_missing(cells[field]) for field in ("variant", "rsid")]
    both = pc.if_else(pc.equal(*ids), ids[0], pc.binary_join_element_wise(*ids, ";"))
    variant = pc.coalesce(both, *ids)
    chrom = chromosome_numbers(without_missing(cells["chrom"]))
    pos = np.nan_to_num(numbers(path, "pos", cells["pos"], whole=True)).clip(0).astype(np.int32)
    lacking = np.flatnonzero((chrom == 0) | (pos == 0))
    spelled = spelled_ids(fold_ids(variant.take(lacking)))
    chrom[lacking] = np.where(chrom[lacking] == 0, spelled.chrom, chrom[lacking])
    pos[lacking] = np.where(pos[lacking] == 0, spelled.pos, pos[lacking])
    return pa.table(
        {
            "variant": variant,
            "chrom": chrom,
            "pos": pos,
            "effect_allele": cells["effect_allele"],
            "other_allele": cells["other_allele"],
            "frequency": numbers(path, "frequency", cells["frequency"]),
        }
    )


class PanelBuilder:
    def __init__(self, path: str) -> None:
        self._path = path
        self._variants = Interner(VARIANT_FIELDS)
        self._weights: list[np.ndarray] = []
        self._z: list[np.ndarray] = []
        self._count = self._missing = 0

    def add(
        self, variants: dict[str, pa.Array], weight: np.ndarray, z: np.ndarray | None = None
    ) -> None:
        """`variants` has text for some of VARIANT_FIELDS. A NaN weight counts as 0.

        Marginal z-scores come with every call, or with none.
        """
        self._count += len(weight)
        if self._count > MAX_WEIGHTS:
            raise InputError(
                f"{self._path}: more than {MAX_WEIGHTS:,} weights, the limit for one file. "
                "Split it by tissue, and name the parts with a {tissue} pattern."
            )
        self._missing += int(np.isnan(weight).sum())
        self._variants.add(variants)
        self._weights.append(np.nan_to_num(weight))
        if z is not None:
            self._z.append(z.astype(np.float32))

    def finish(self, models: list[Model], owner: np.ndarray) -> Panel:
        """`owner` is the index in `models` of each weight added, and is overwritten."""
        order = sorted(
            range(len(models)), key=lambda at: (models[at].tissue or "", models[at].model)
        )
        owner[:] = np.argsort(order).astype(np.int32)[owner]
        variant, cells = self._variants.finish()
        variants = variant_table(self._path, cells)
        weight, z = drain(self._weights, np.float64), drain(self._z, np.float32)
        if (owner[1:] < owner[:-1]).any():
            entries = np.argsort(owner, kind="stable")
            owner.sort()
            variant = variant[entries]
            weight = weight[entries]
            z = z[entries] if len(z) else z
        indptr = np.searchsorted(owner, np.arange(len(models) + 1, dtype=owner.dtype))
        kept, reason = self._count - self._missing, "no weight is given: taken as 0"
        qc = [QcRow(self._path, "missing_weights", kept, self._missing, reason, "weights")]
        in_order = [models[at] for at in order]
        return Panel(in_order, variants, indptr, variant, weight, qc if self._missing else [], z)
