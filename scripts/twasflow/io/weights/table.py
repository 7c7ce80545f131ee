"""A text table with one weight a row, per copy of the effect allele."""

import unicodedata
from collections import Counter
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.panel import Model, Panel
from twasflow.errors import InputError
from twasflow.io.batches import iter_batches
from twasflow.io.numbers import as_mask
from twasflow.io.text import Header, find_column, no_rows
from twasflow.io.weights.builder import Interner, PanelBuilder, numbers, optional_numbers
from twasflow.io.weights.layout import ALLELE_COLUMNS, TABLE_COLUMNS

_MODEL_FIELDS = ("tissue", "model", "gene", "symbol", "r2")
_SAMPLE_BATCHES = 2


def _columns(path: str, header: Header) -> dict[str, str]:
    found = {
        field: find_column(path, header.names, *spellings)
        for field, spellings in TABLE_COLUMNS.items()
    }
    for effect, others in ALLELE_COLUMNS.items():
        if name := find_column(path, header.names, effect):
            found["effect_allele"] = name
            found["other_allele"] = find_column(path, header.names, *others)
            break
    found["gene"] = found["gene"] or found["model"] or found["symbol"]
    columns = {field: name for field, name in found.items() if name}
    needed = {"gene", "effect_allele", "other_allele", "weight"}
    if "rsid" not in columns and not {"chrom", "pos"} <= columns.keys():
        needed.add("variant")
    if missing := sorted(needed - columns.keys()):
        raise InputError(
            f"{path}: there is no column {' or '.join(missing)}. A table of weights needs gene, "
            "variant (or chrom and pos), effect_allele, other_allele and weight; this one has "
            f"{', '.join(name[:30] for name in header.names[:12])}. Rename or add the columns."
        )
    return columns


def _without_empty_rows(
    path: str, columns: dict[str, str], cells: dict[str, pa.Array]
) -> dict[str, pa.Array]:
    blank = {field: as_mask(pc.equal(column, "")) for field, column in cells.items()}
    filled = ~np.logical_and.reduce(list(blank.values()))
    for field in ("gene", "tissue", "effect_allele"):
        if field in blank and (bad := blank[field] & filled).any():
            row = " ".join(column[int(bad.argmax())].as_py()[:30] for column in cells.values())
            raise InputError(
                f"{path}: the row {row.strip()!r} has no {columns[field]}. "
                "Fill that column in on every row, or remove the row."
            )
    return cells if filled.all() else {field: cells[field].filter(filled) for field in cells}


def _models(path: str, cells: dict[str, pa.Array]) -> tuple[list[Model], np.ndarray]:
    """The models, and which of them each distinct row of `cells` belongs to."""
    # Names that look the same are the same: a pasted no-break space must not split a model.
    tissues, names, genes, symbols, r2s = (
        [
            unicodedata.normalize("NFC", cell).replace("\xa0", " ")
            for cell in cells[field].to_pylist()
        ]
        for field in _MODEL_FIELDS
    )
    index: dict[tuple[str, str, str], int] = {}
    models: list[Model] = []
    belongs = []
    for tissue, name, gene, symbol, r2 in zip(
        tissues, names, genes, symbols, optional_numbers(path, "r2", r2s), strict=True
    ):
        belongs.append(index.setdefault((tissue, name, gene), len(index)))
        if belongs[-1] == len(models):
            models.append(Model(name or gene, gene, tissue=tissue or None))
        model = models[belongs[-1]]
        model.symbol = model.symbol or (None if symbol in ("", "NA", ".") else symbol)
        if r2 is not None and model.r2 not in (None, r2):
            raise InputError(
                f"{path}: {gene} has both r2 {model.r2} and r2 {r2}. Give each model one "
                "accuracy. If these are two models, tell them apart in a tissue or model column."
            )
        model.r2 = model.r2 if r2 is None else r2
    # A model column may hold the method's name, which is no id.
    uses = Counter((model.tissue, model.model) for model in models)
    for model in models:
        if uses[model.tissue, model.model] > 1:
            model.model = f"{model.gene}:{model.model}"
    return models, np.array(belongs, np.int32)


def read_weight_table(path: str, header: Header, sample: bool) -> Panel:
    """With `sample`, only the start of the file is read."""
    columns = _columns(path, header)
    builder, described = PanelBuilder(path), Interner(_MODEL_FIELDS)
    batches = iter_batches(path, header, sorted(set(columns.values())))
    for batch in islice(batches, _SAMPLE_BATCHES if sample else None):
        cells = _without_empty_rows(path, columns, {key: batch[columns[key]] for key in columns})
        builder.add(cells, numbers(path, columns["weight"], cells["weight"]))
        described.add(cells)
    owner, distinct = described.finish()
    if not len(owner):
        raise no_rows(path)
    models, belongs = _models(path, distinct)
    owner[:] = belongs[owner]
    return builder.finish(models, owner)
