"""Put an imported panel's weights on the variants of one reference or cohort."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from twasflow.harmonise.alignment import align_weights
from twasflow.harmonise.known_variants import KNOWN_COLUMNS, KnownVariants
from twasflow.io.chain import read_chain
from twasflow.io.store import atomic, write_qc
from twasflow.io.weights.cache import load_panel
from twasflow.settings import PanelFile


def run(
    *,
    source: PanelFile,
    panel: str,
    variants: str,
    build: str,
    chromosomes: list[str],
    models: str,
    weights: str,
    qc: str,
) -> None:
    with pq.ParquetFile(variants) as file:
        known = KnownVariants(file.iter_batches(columns=KNOWN_COLUMNS, use_threads=False))
        sd = file.read(["sd"], use_threads=False)["sd"].to_numpy()
    lift = read_chain(source.liftover) if source.liftover else None
    aligned = align_weights(load_panel(panel), known, sd, chromosomes, source.weights, lift, build)
    for note in aligned.notes:
        logging.info("%s: %s", source.weights, note)

    table = aligned.models
    table = table.add_column(0, "panel", pa.repeat(source.panel, len(table)))
    table = table.add_column(5, "modality", pa.repeat(source.modality, len(table)))
    with atomic(models) as partial:
        pq.write_table(table, partial)
    with atomic(weights) as partial, partial.open("wb") as stream:
        np.savez(stream, indptr=aligned.indptr, variant=aligned.variant, weight=aligned.weight)
    write_qc(qc, aligned.qc)
