"""Fine-map the eQTLs of one pack of a panel's genes, and train their weights if it has none."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from twasflow.harmonise.variant_ids import variant_sites
from twasflow.io.genes import read_genes
from twasflow.io.genotypes import Genotypes
from twasflow.io.store import read_json, write_records
from twasflow.io.weights.cache import read_aligned
from twasflow.ld.factor import filled
from twasflow.ld.opening import open_source
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.qtl.panel import QtlPanel
from twasflow.qtl.summary import Reference


def open_reference(manifest: str, variants: str) -> Reference:
    table = pq.ParquetFile(variants).read(["chrom", "pos", "sd"], use_threads=False)
    sites = variant_sites(table)
    return Reference(sites, table["sd"].to_numpy(), open_source(manifest, variants).factor)


def donor_reader(manifest: str) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    genotypes = Genotypes(manifest)

    def read(rows: np.ndarray, means: np.ndarray) -> np.ndarray:
        # On another build, the donors' variants may be in another order.
        order = np.argsort(rows)
        return filled(genotypes.read(rows[order])[np.argsort(order)], means)

    return read


def open_panel(
    *,
    manifest: str,
    variants: str,
    panel_models: list[str],
    panel_weights: list[str],
    panel_values: list[str],
    genes: str | None = None,
    donors: str | None = None,
) -> QtlPanel:
    files = read_aligned(panel_models, panel_weights, panel_values)
    annotation = read_genes(genes) if genes else None
    read = donor_reader(donors) if donors else None
    return QtlPanel(files, annotation, open_reference(manifest, variants), read)


def run(*, eqtl_prior: str, pack: int, n_packs: int, fits: str, **files: Any) -> None:
    prior = EqtlPrior(**read_json(eqtl_prior))
    write_records(fits, open_panel(**files).fit(prior, pack, n_packs))
