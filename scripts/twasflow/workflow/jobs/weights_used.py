"""List the variants and weights of each model, as aligned to the genotypes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from twasflow.data.panel import AlignedPanel, csr_slices
from twasflow.data.qtl import FittedTrait
from twasflow.harmonise.trained import with_trained
from twasflow.harmonise.variant_ids import with_columns
from twasflow.io.results import lines, result_stream, text_cells
from twasflow.io.store import RecordList
from twasflow.io.weights.cache import read_aligned

_MODEL_COLUMNS = ["panel", "tissue", "modality", "model"]
_VARIANT_COLUMNS = ["id", "chrom", "pos", "effect_allele", "other_allele"]
_TRAINED_COLUMNS = ["gene", "symbol", "model", "tissue", "method", "r2", "hsq", "n"]
_DIGITS = 10


def _joined(table: pa.Table, columns: list[str]) -> pa.Array:
    """Each row's cells with tabs between them."""
    cells = []
    for name in columns:
        column = table[name]
        if pa.types.is_floating(column.type):
            column = pc.round(column, 4)
        cells.append(text_cells(column).fill_null("NA"))
    return pc.binary_join_element_wise(*cells, "\t")


def _numbers(values: np.ndarray) -> pa.Array:
    scale = 10.0 ** np.minimum(_DIGITS - 1 - np.floor(np.log10(abs(values) + 1e-300)), 300)
    return pa.array(np.round(values * scale) / scale).cast(pa.string())


def _with_symbols(files: list[AlignedPanel], genes: str | None) -> Iterator[AlignedPanel]:
    """Those of the annotation, as in the results."""
    from twasflow.harmonise.genes import join_models
    from twasflow.io.genes import read_genes

    tables, guides = [file.models.to_pandas() for file in files], [file.guides for file in files]
    joined = join_models(tables, guides, read_genes(genes) if genes else None).models
    for at, file in enumerate(files):
        symbols = joined.loc[joined["file"] == at, "symbol"].tolist()
        yield replace(file, models=with_columns(file.models, symbol=symbols))


def run(
    *,
    panel_models: list[str],
    panel_weights: list[str],
    panel_values: list[str],
    fits: list[str],
    variants: str,
    trained: bool,
    output: str,
    genes: str | None = None,
) -> None:
    """With `trained`, the table is one that `weights:` reads."""
    files: Iterable[AlignedPanel] = read_aligned(panel_models, panel_weights, panel_values)
    if fits:
        files = with_trained(list(files), RecordList(fits, FittedTrait))
    if trained:
        files = _with_symbols(list(files), genes)
    with pq.ParquetFile(variants) as file:
        batches = file.iter_batches(columns=_VARIANT_COLUMNS, use_threads=False)
        described = pa.concat_arrays([_joined(batch, _VARIANT_COLUMNS) for batch in batches])
        sd = file.read(["sd"], use_threads=False)["sd"].to_numpy()
    of_model = _TRAINED_COLUMNS if trained else _MODEL_COLUMNS
    header = [*of_model, "variant", *_VARIANT_COLUMNS[1:], "weight"]
    with result_stream(output) as stream:
        stream.write("\t".join(header + ["standardised_weight"] * (not trained)).encode() + b"\n")
        for panel in files:
            labels = _joined(panel.models, of_model)
            for some, owner, entries in csr_slices(panel.indptr):
                rows, weight = panel.variant[entries], panel.weight[entries]
                numbers = [weight / sd[rows]] if trained else [weight / sd[rows], weight]
                cells = [labels[some].take(owner), described.take(rows), *map(_numbers, numbers)]
                stream.write(lines(cells))
