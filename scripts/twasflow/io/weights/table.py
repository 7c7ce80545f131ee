"""Text tables with one weight a row."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.panel import Model, Panel
from twasflow.data.tissues import tissue_key
from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import PAIR_ROLES, allele_pairs
from twasflow.io.batches import iter_batches
from twasflow.io.numbers import as_mask, parse_numbers
from twasflow.io.text import Header, column_key, find_column, no_rows
from twasflow.io.weights.builder import Interner, PanelBuilder, numbers, optional_numbers, spread
from twasflow.io.weights.columns import find_columns, require
from twasflow.io.weights.layout import TEST_COLUMNS, ask_for_scale, text_header
from twasflow.io.weights.model_file import model_of_file
from twasflow.qc import warning
from twasflow.settings import PanelFile

_MODEL_FIELDS = ("tissue", "model", "gene", "symbol", "r2", "hsq", "n")
_SAMPLE_BATCHES = 2
# A gene has few independent eQTLs. More variants than this, each with a test, are in LD.
_MOST_INDEPENDENT = 10


def _columns(source: PanelFile, path: str, header: Header) -> dict[str, str]:
    columns = find_columns(path, header.names, source.columns)
    if test := find_column(path, header.names, *TEST_COLUMNS):
        columns["test"] = test
        if "weight" not in columns and find_column(
            path, header.names, "gene_id", "gene", "phenotype_id"
        ):
            raise _marginal(source, f"it has the column {test}, and none of weights")
    require(path, header.names, columns)
    # TIGAR, whose weights are per allele, names its alleles REF and ALT.
    is_otters = [column_key(columns[role]) for role in ("weight", "effect_allele")] == ["es", "a1"]
    if is_otters and not source.scale:
        raise ask_for_scale(
            source, "OTTERS writes these columns for standardised genotypes, and others do not."
        )
    return columns


def _marginal(source: PanelFile, why: str) -> InputError:
    return InputError(
        f"{source.weights}: these look like marginal eQTL effects, not a model's weights: {why}. "
        "Summed as weights, they would count an eQTL once for each variant in LD with it. "
        f"Give the panel {source.panel} this file under `eqtls:` in place of `weights:`."
    )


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
    tissues, names, genes, symbols = (
        [
            unicodedata.normalize("NFC", cell).replace("\xa0", " ")
            for cell in cells[field].to_pylist()
        ]
        for field in _MODEL_FIELDS[:4]
    )
    figures = [optional_numbers(path, f, cells[f].to_pylist()) for f in ("r2", "hsq")]
    figures.append(np.nan_to_num(parse_numbers(cells["n"], whole=True).values, posinf=0).tolist())
    index: dict[tuple[str, str, str], int] = {}
    models: list[Model] = []
    belongs = []
    for tissue, name, gene, symbol, r2, hsq, n in zip(
        tissues, names, genes, symbols, *figures, strict=True
    ):
        belongs.append(index.setdefault((tissue_key(tissue), name, gene), len(index)))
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
        model.hsq = model.hsq if hsq is None else hsq
        model.n = max(model.n or 0, n) or None
    # A model column may hold the method's name, which is no id.
    uses = Counter((model.tissue, model.model) for model in models)
    for model in models:
        if uses[model.tissue, model.model] > 1:
            model.model = f"{model.gene}:{model.model}"
    return models, np.array(belongs, np.int32)


def _batches(source: PanelFile, path: str, named: dict[str, str]) -> Iterator[dict[str, pa.Array]]:
    """Cells by their role. `named` is what the wildcards of the panel's path stand for here."""
    header = text_header(path, source.columns.values())
    if header is None:
        raise InputError(f"{path}: this is a database among tables. Narrow the panel's pattern.")
    columns = _columns(source, path, header)
    if "gene" not in columns and (name := columns.get("model") or columns.get("symbol")):
        columns["gene"] = name
    fixed = {} if "gene" in columns else model_of_file(path, named, path != source.weights)
    for batch in iter_batches(path, header, sorted(set(columns.values()))):
        cells = _without_empty_rows(path, columns, {key: batch[columns[key]] for key in columns})
        for role in cells.keys() & PAIR_ROLES:
            cells["effect_allele"], cells["other_allele"] = allele_pairs(cells[role], role)
        yield cells | {key: pa.repeat(text, len(cells["weight"])) for key, text in fixed.items()}


def read_weight_tables(
    source: PanelFile, files: dict[str, dict[str, str]], limit: int | None
) -> Panel:
    """The files as one table. With a `limit`, only the starts of that many are read."""
    builder, described = PanelBuilder(source.weights), Interner(_MODEL_FIELDS)
    tests = 0
    for path in spread(list(files), limit):
        for cells in islice(_batches(source, path, files[path]), limit and _SAMPLE_BATCHES):
            builder.add(cells, numbers(path, "weight", cells["weight"]))
            described.add(cells)
            tests += len(cells["test"].unique()) if "test" in cells else 0
    owner, distinct = described.finish()
    if not len(owner):
        raise no_rows(source.weights)
    models, belongs = _models(source.weights, distinct)
    owner[:] = belongs[owner]
    panel = builder.finish(models, owner)
    # A p-value that is the whole model's says nothing of its variants.
    if tests > 1.5 * len(models):
        size = np.median(np.diff(panel.indptr))
        if size > _MOST_INDEPENDENT:
            raise _marginal(source, f"a gene has about {size:.0f} variants, each with its own test")
        text = (
            "each variant has its own test. Its effects are used as weights, which is right only "
            "if a gene's variants are independent or were fitted together."
        )
        panel.qc.append(warning(source.weights, text))
    return panel
