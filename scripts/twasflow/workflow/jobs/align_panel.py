"""Put an imported panel's weights on the variants of one reference or cohort."""

import logging

import numpy as np
import pyarrow.parquet as pq

from twasflow.harmonise.alignment import align_weights, labelled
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
    aligned = align_weights(
        load_panel(panel), known, sd, chromosomes, source.weights, lift, build, source.min_tested
    )
    for note in aligned.notes:
        logging.info("%s: %s", source.weights, note)

    table = labelled(aligned.models, source)
    with atomic(models) as partial:
        pq.write_table(table, partial)
    with atomic(weights) as partial, partial.open("wb") as stream:
        np.savez(
            stream,
            indptr=aligned.indptr,
            variant=aligned.variant,
            weight=aligned.weight,
            z_indptr=aligned.marginals.indptr,
            z_variant=aligned.marginals.variant,
            z=aligned.marginals.z,
            guide_site=aligned.guides.site,
            guide_shift=aligned.guides.shift,
        )
    write_qc(qc, aligned.qc)
