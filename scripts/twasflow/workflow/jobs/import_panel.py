"""Read one file of prediction models, once for all references and cohorts."""

import logging

import numpy as np

from twasflow.data.panel import Panel
from twasflow.io.weights.cache import write_panel
from twasflow.io.weights.read import read_panel
from twasflow.settings import PanelFile


def run(
    *, source: PanelFile, chromosomes: list[str], output: str, limit_models: int | None = None
) -> None:
    """`twasflow check` reads only so many models of a large file."""
    panel = read_panel(source, chromosomes, limit_models)
    if panel.models:
        logging.info("\n".join(_described(panel, source)))
    write_panel(output, panel)


def _described(panel: Panel, file: PanelFile) -> list[str]:
    scale = "per copy of the effect allele" if panel.models[0].per_allele else "standardised"
    tissues = sorted({str(model.tissue) for model in panel.models})
    has_z = len(panel.z) and not np.isnan(panel.z).all()
    weighted = np.count_nonzero(panel.weight)
    sizes = [model.n for model in panel.models if model.n]
    donors = f"up to {max(sizes):,.0f} donors" if sizes else "an unknown number of donors (`n:`)"
    return [
        f"read {len(panel.models):,} models with {weighted:,} weights, {scale}",
        f"{file.modality} in {', '.join(tissues[:5])}{' and more' * (len(tissues) > 5)}",
        f"{'with' if has_z else 'without'} eQTL z-scores, from {donors}",
    ]
