"""Read one file of prediction models, once for all references and cohorts."""

import logging

from twasflow.io.weights.cache import write_panel
from twasflow.io.weights.read import read_panel
from twasflow.settings import PanelFile


def run(*, source: PanelFile, chromosomes: list[str], output: str) -> None:
    panel = read_panel(source, chromosomes)
    logging.info(
        "%s: %d models, %d weights, %d variants",
        source.weights,
        len(panel.models),
        len(panel.weight),
        len(panel.variants),
    )
    write_panel(output, panel)
