"""List the variants and weights of each model, as aligned to the genotypes."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from twasflow.data.panel import csr_slices
from twasflow.harmonise.variant_ids import offsets_and_bytes, text_array
from twasflow.io.results import spreadsheet_safe
from twasflow.io.store import atomic

_MODEL_COLUMNS = ["panel", "tissue", "modality", "model"]
_VARIANT_COLUMNS = ["id", "chrom", "pos", "effect_allele", "other_allele"]
COLUMNS = [*_MODEL_COLUMNS, "variant", *_VARIANT_COLUMNS[1:], "weight", "standardised_weight"]
_DIGITS = 10


def _cell(text: str) -> str:
    text = spreadsheet_safe(text)
    return '"' + text.replace('"', '""') + '"' if set(text) & set('"\t\r\n') else text


def _joined(table: pa.Table, columns: list[str]) -> pa.Array:
    """Each row's cells with tabs between them."""
    cells = []
    for name in columns:
        column = text_array(table[name]).fill_null("NA")
        special = pc.match_substring_regex(column, r'^\W|["\t\r\n]')
        safe = pa.array(map(_cell, column.filter(special).to_pylist()), pa.string())
        cells.append(pc.replace_with_mask(column, special, safe))
    return pc.binary_join_element_wise(*cells, "\t")


def _numbers(values: np.ndarray) -> pa.Array:
    scale = 10.0 ** np.minimum(_DIGITS - 1 - np.floor(np.log10(abs(values) + 1e-300)), 300)
    return pa.array(np.round(values * scale) / scale).cast(pa.string())


def run(*, models: list[str], weights: list[str], variants: str, output: str) -> None:
    with pq.ParquetFile(variants) as file:
        batches = file.iter_batches(columns=_VARIANT_COLUMNS, use_threads=False)
        described = pa.concat_arrays([_joined(batch, _VARIANT_COLUMNS) for batch in batches])
        sd = file.read(["sd"], use_threads=False)["sd"].to_numpy()
    with (
        atomic(output) as partial,
        partial.open("wb") as raw,
        # No name and no time stamp, so that the same results are the same bytes.
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=raw, mtime=0) as stream,
    ):
        stream.write("\t".join(COLUMNS).encode() + b"\n")
        for model_file, weight_file in zip(models, weights, strict=True):
            labels = _joined(pq.read_table(model_file, columns=_MODEL_COLUMNS), _MODEL_COLUMNS)
            with np.load(weight_file) as stored:
                indptr, variant, weight = stored["indptr"], stored["variant"], stored["weight"]
            for some, owner, entries in csr_slices(indptr):
                rows = variant[entries]
                lines = pc.binary_join_element_wise(
                    labels[some].take(owner),
                    described.take(rows),
                    _numbers(weight[entries] / sd[rows]),
                    pc.binary_join_element_wise(_numbers(weight[entries]), "", "\n"),
                    "\t",
                )
                stream.write(offsets_and_bytes(lines)[1])
