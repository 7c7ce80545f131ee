"""FUSION panels: a .pos file and one .wgt.RDat for each model."""

import logging
import os
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from twasflow.data.chromosomes import chromosome_number
from twasflow.data.panel import Model, Panel
from twasflow.io.text import Header
from twasflow.io.weights.builder import PanelBuilder, optional_numbers, spread
from twasflow.io.weights.pos import PosRow, read_pos
from twasflow.io.weights.rdat import UnusableModel, read_rdat
from twasflow.settings import PanelFile

_SNP_FIELDS = ("chrom", "variant", "pos", "effect_allele", "other_allele")


def _model_names(rows: Sequence[PosRow]) -> list[str]:
    """The ID; where several models share it, as a gene's introns may, the file's name."""
    names = [row.id for row in rows]
    for shorten in (os.path.basename, str):
        uses = Counter((row.panel, name) for row, name in zip(rows, names, strict=True))
        names = [
            re.sub(r"(?i)(\.wgt)?\.rdat$", "", shorten(row.wgt))
            if uses[row.panel, name] > 1
            else name
            for row, name in zip(rows, names, strict=True)
        ]
    return names


def _text(values: np.ndarray) -> pa.Array:
    return pa.array(values, from_pandas=True).cast(pa.string())


def read_fusion(
    source: PanelFile, header: Header, chromosomes: Sequence[str], limit: int | None
) -> Panel:
    path = source.weights
    rows = read_pos(source, header, chromosomes)
    sizes = optional_numbers(path, "N", [row.n for row in rows])
    starts = optional_numbers(path, "P0", [row.start for row in rows], whole=True)
    stops = optional_numbers(path, "P1", [row.stop for row in rows], whole=True)
    listed = list(zip(rows, _model_names(rows), starts, stops, sizes, strict=True))
    builder, models, counts = PanelBuilder(path), [], []
    for row, name, start, stop, n in spread(listed, limit):
        chrom = chromosome_number(row.chrom) if row.chrom else 0
        model = Model(name, row.id, None, row.panel, chrom, start, stop, n=n, per_allele=False)
        if start is not None and stop is not None and 0 <= stop - start <= 1:
            # GTEx's panels give the transcription start alone.
            model.tss = stop
        models.append(model)
        try:
            if row.file is None:
                raise UnusableModel("missing_file")
            found = read_rdat(row.file, source.method)
        except UnusableModel as fault:
            logging.warning("%s: %s", row.file or row.wgt, fault)
            model.status = str(fault)
            counts.append(0)
            continue
        model.method, model.r2, model.hsq = found.method, found.r2, found.hsq
        model.n = found.n or n
        counts.append(len(found.weight))
        variants = dict(zip(_SNP_FIELDS, map(_text, found.variants.T), strict=True))
        builder.add(variants, found.weight, found.z)
    return builder.finish(models, np.repeat(np.arange(len(models), dtype=np.int32), counts))
