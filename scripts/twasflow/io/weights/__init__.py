"""Prediction models in each format. Importing this package loads neither pandas nor pyarrow."""

from collections.abc import Sequence

from twasflow.io.weights.layout import text_header
from twasflow.io.weights.pos import is_pos, read_pos


def panel_files(weights_path: str, chromosomes: Sequence[str]) -> list[str]:
    """Every file that importing the panel reads."""
    header = text_header(weights_path)
    if header is None or not is_pos(weights_path, header):
        return [weights_path]
    rows = read_pos(weights_path, header, chromosomes)
    return [weights_path, *dict.fromkeys(row.file for row in rows if row.file)]
