"""Fine-map the eQTLs of one pack of a panel's genes, and train their weights if it has none."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from twasflow.data.panel import AlignedPanel
from twasflow.harmonise.variant_ids import variant_sites
from twasflow.io.genotypes import Genotypes
from twasflow.io.store import naming_damage, read_json, write_records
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


def models_beside(eqtl_prior: str) -> Path:
    """The panel's joined models, which the job that learns its prior leaves for every pack."""
    return Path(eqtl_prior).with_suffix(".models.parquet")


def open_panel(
    files: list[AlignedPanel],
    models: pd.DataFrame,
    manifest: str,
    variants: str,
    donors: str | None = None,
) -> QtlPanel:
    read = donor_reader(donors) if donors else None
    return QtlPanel(files, models, open_reference(manifest, variants), read)


def run(
    *,
    eqtl_prior: str,
    panel_models: list[str],
    panel_weights: list[str],
    panel_values: list[str],
    pack: int,
    n_packs: int,
    fits: str,
    genes: str | None = None,
    **genotypes: str,
) -> None:
    """`genes` are already in the joined models."""
    files = list(read_aligned(panel_models, panel_weights, panel_values))
    with naming_damage(path := models_beside(eqtl_prior)):
        models = pd.read_parquet(path)
    panel = open_panel(files, models, **genotypes)
    write_records(fits, panel.fit(EqtlPrior(**read_json(eqtl_prior)), pack, n_packs))
