"""Put one file of a panel on the variants of a reference or cohort."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from twasflow.data.qtl import MARGINAL
from twasflow.harmonise.alignment import align_weights
from twasflow.harmonise.known_variants import KNOWN_COLUMNS
from twasflow.io.chain import read_chain
from twasflow.io.genotypes import Genotypes
from twasflow.io.store import atomic, write_qc
from twasflow.io.weights.cache import load_panel, write_aligned
from twasflow.settings import PanelFile
from twasflow.workflow.jobs.known import read_known


def run(
    *,
    source: PanelFile,
    variants: str,
    build: str,
    chromosomes: list[str],
    models: str,
    weights: str,
    model_values: str,
    qc: str,
    **by_kind: str,
) -> None:
    """`by_kind` has the imported `panel` of weights.

    For expression it has the `donors`, their `donor_variants`, and any `cohort` that is tested.
    """
    known = read_known(variants)
    sd = pq.ParquetFile(variants).read(["sd"], use_threads=False)["sd"].to_numpy()
    with atomic(model_values) as partial:
        if source.kind == "weights":
            lift = read_chain(source.liftover) if source.liftover else None
            panel = load_panel(by_kind["panel"])
            aligned = align_weights(panel, known, sd, chromosomes, source, lift, build)
        else:
            from twasflow.io.qtl.donors import training_people
            from twasflow.qtl.studies import Target, align_eqtls, align_expression

            target = Target(known, build, chromosomes)
            if source.kind == "eqtls":
                aligned = align_eqtls(source, target, str(partial.parent), _on_disk(partial))
            else:
                listed = pq.ParquetFile(by_kind["donor_variants"]).read(
                    KNOWN_COLUMNS, use_threads=False
                )
                cohort = Genotypes(by_kind["cohort"]).people if "cohort" in by_kind else None
                people = training_people(
                    source.weights, Genotypes(by_kind["donors"]).people, cohort
                )
                aligned = align_expression(source, people, listed, target)
        if isinstance(aligned.values, np.memmap):
            aligned.values.flush()
        else:
            np.save(partial, aligned.values)
    for note in aligned.notes:
        logging.info(note)
    write_aligned(models, weights, aligned)
    write_qc(qc, aligned.qc)


def _on_disk(path: Path) -> Callable[[int], np.ndarray]:
    def allocate(count: int) -> np.ndarray:
        mapped = np.lib.format.open_memmap(path, "w+", MARGINAL, (count,))
        # Writing through a map to a full disk would kill the job with no message.
        if hasattr(os, "posix_fallocate"):
            with path.open("r+b") as stream:
                os.posix_fallocate(stream.fileno(), 0, path.stat().st_size)
        return mapped

    return allocate
