"""FUSION's .pos file: the list of a panel's models, and where their files are."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from twasflow.data.chromosomes import normalise_chromosome
from twasflow.errors import InputError
from twasflow.io.text import Header, find_column, no_rows, read_rows, refuse_large
from twasflow.io.weights.layout import POS_COLUMNS, TABLE_COLUMNS
from twasflow.settings import PanelFile


@dataclass(frozen=True)
class PosRow:
    # As the WGT column has it, and as found on disk (None if nowhere).
    wgt: str
    file: str | None
    id: str
    # None leaves it to the model's own file.
    chrom: str | None
    start: str
    stop: str
    # The PANEL column, where it tells several panels apart.
    panel: str | None
    n: str


def is_pos(path: str, header: Header) -> bool:
    has_weights = find_column(path, header.names, *TABLE_COLUMNS["weight"])
    named_so = path.lower().endswith((".pos", ".pos.gz"))
    return not has_weights and (named_so or bool(find_column(path, header.names, "WGT")))


def _locate(source: PanelFile, wgt: str, panel: str, own_folder: str) -> str | None:
    """`own_folder` is the column DIR, which lists that are made for FOCUS have."""
    home, name = os.path.split(source.weights)
    folder, file = os.path.split(wgt)
    if source.weights_dir:
        home, places = source.weights_dir, [folder, os.path.basename(folder), "", panel]
    elif own_folder and os.path.isfile(os.path.join(home, own_folder, wgt)):
        places = [os.path.join(own_folder, folder)]
    elif folder:
        # The .pos may be inside the folder, or hold a path on the machine that made it.
        last = os.path.basename(folder)
        places = [folder, last, *[""] * (os.path.basename(home) == last)]
    else:
        places = ["", panel, os.path.splitext(name.removesuffix(".gz"))[0]]
    return next(filter(os.path.isfile, (os.path.join(home, at, file) for at in places)), None)


def read_pos(source: PanelFile, header: Header, chromosomes: Sequence[str]) -> list[PosRow]:
    """The distinct models that are, or may be, on the chosen chromosomes."""
    path = source.weights
    refuse_large(path)
    names = [find_column(path, header.names, name) for name in POS_COLUMNS]
    if None in names[:3]:
        raise InputError(
            f"{path}: there is no column {POS_COLUMNS[names.index(None)]}. A FUSION .pos file "
            f"needs WGT, ID and CHR."
        )
    places = [header.names.index(name) if name else None for name in names]
    rows: dict[tuple[str, str, str], list[str]] = {}
    for line, cells in read_rows(path, header):
        row = ["" if place is None else cells[place] for place in places]
        if not all(row[:2]):
            raise InputError(
                f"{path}: line {line} has no {POS_COLUMNS[row.index('')]}. Fill it in or remove it."
            )
        row[0] = row[0].replace("\\", "/")
        rows.setdefault((row[0], row[1], row[5]), row)
    if not rows:
        raise no_rows(path)
    several = len({panel for _, _, panel in rows}) > 1
    return [
        PosRow(
            wgt,
            _locate(source, wgt, panel, folder),
            name,
            chrom,
            start,
            stop,
            panel if several else None,
            n,
        )
        for wgt, name, written, start, stop, panel, n, folder in rows.values()
        if (chrom := normalise_chromosome(written)) is None or chrom in chromosomes
    ]
