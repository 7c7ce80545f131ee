"""Cut a reference's or cohort's chromosomes into blocks, by its own LD."""

import logging
from itertools import pairwise

import numpy as np
import pandas as pd

from twasflow.data.blocks import Block
from twasflow.io.store import atomic
from twasflow.ld.cutting import choose_borders, ld_across, markers_of
from twasflow.ld.opening import open_source
from twasflow.ld.source import LdSource


def cut_blocks(variants: pd.DataFrame, source: LdSource) -> list[Block]:
    blocks = []
    for chrom, own in variants.groupby("chrom", sort=False):
        positions, borders = own["pos"].to_numpy(np.int64), np.empty(0, int)
        if len(markers := markers_of(positions, own["frequency"].to_numpy())):
            at = positions[markers]
            starts = choose_borders(at, ld_across(source, own.index.to_numpy()[markers]))
            borders = (at[starts - 1] + at[starts] + 1) // 2
        edges = [0, *borders.tolist(), int(positions[-1]) + 1]
        blocks += [Block(str(chrom), start, stop) for start, stop in pairwise(edges)]
    return blocks


def run(*, manifest: str, variants: str, output: str) -> None:
    table = pd.read_parquet(variants, columns=["chrom", "pos", "frequency"])
    blocks = cut_blocks(table, open_source(manifest, variants))
    with atomic(output) as partial:
        partial.write_text("".join(f"{b.chrom}\t{b.start}\t{b.stop}\n" for b in blocks))
    logging.info("Cut %d blocks.", len(blocks))
