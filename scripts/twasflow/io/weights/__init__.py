"""Prediction models in each format. Importing this package loads neither pandas nor pyarrow."""

from collections.abc import Sequence

from twasflow.io.patterns import is_pattern, pattern_files
from twasflow.io.weights.layout import text_header
from twasflow.io.weights.pos import is_pos, read_pos
from twasflow.settings import PanelFile


def panel_files(source: PanelFile, chromosomes: Sequence[str]) -> list[str]:
    """Every file that importing the panel reads."""
    path = source.weights
    if is_pattern(path) or source.kind != "weights":
        return list(pattern_files(path))
    header = text_header(path, source.columns.values())
    if header is None or not is_pos(path, header):
        return [path]
    rows = read_pos(source, header, chromosomes)
    return [path, *dict.fromkeys(row.file for row in rows if row.file)]
