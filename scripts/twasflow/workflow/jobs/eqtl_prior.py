"""Learn what a panel's eQTLs are like, before any of its genes is fine-mapped."""

from dataclasses import asdict

from twasflow.io.genes import read_genes
from twasflow.io.store import atomic, write_json
from twasflow.io.weights.cache import read_aligned
from twasflow.qtl.panel import joined_models
from twasflow.workflow.jobs.fit_eqtls import models_beside, open_panel


def run(
    *,
    eqtl_prior: str,
    panel_models: list[str],
    panel_weights: list[str],
    panel_values: list[str],
    genes: str | None = None,
    **genotypes: str,
) -> None:
    files = list(read_aligned(panel_models, panel_weights, panel_values))
    models = joined_models(files, read_genes(genes) if genes else None)
    with atomic(models_beside(eqtl_prior)) as partial:
        models.to_parquet(partial)
    write_json(eqtl_prior, asdict(open_panel(files, models, **genotypes).learn_prior()))
