"""Join the panels' models, find their home blocks, and deal the windows into packs."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from twasflow.data.members import PanelRows
from twasflow.data.qtl import FittedTrait
from twasflow.harmonise.design import VARIANT_COLUMNS, lay_out
from twasflow.harmonise.packs import balance, window_cost
from twasflow.harmonise.references import correspond
from twasflow.harmonise.transfer import Transfer
from twasflow.io.blocks import read_blocks
from twasflow.io.genes import read_genes
from twasflow.io.results import write_frame
from twasflow.io.store import RecordList, write_json, write_qc, write_records
from twasflow.io.weights.cache import read_aligned
from twasflow.io.windows import write_windows
from twasflow.ld.source import rank_bound


def run(
    *,
    blocks: str,
    variants: str,
    manifest: str,
    panel_models: list[str],
    panel_weights: list[str],
    panel_values: list[str],
    fits: list[str],
    build: str,
    chromosomes: list[str],
    n_packs: int,
    models: str,
    block_table: str,
    tissues: str,
    gene_table: str,
    heavy: str,
    design_qc: str,
    packs: str,
    transfers: str,
    name: str,
    homes: list[str],
    moved: list[dict],
    genes: str | None = None,
) -> None:
    """`moved` are the panels that were aligned on another reference than `name`, and `homes` has
    the variants of each one's."""
    moves = _transfers(variants, name, homes, moved, transfers)
    known = pd.read_parquet(variants, columns=VARIANT_COLUMNS)
    design = lay_out(
        known,
        list(read_aligned(panel_models, panel_weights, panel_values)),
        RecordList(fits, FittedTrait),
        read_blocks(blocks, chromosomes),
        read_genes(genes) if genes else None,
        build,
        moves,
    )
    n_people, table = rank_bound(manifest), design.blocks
    costs = [window_cost(design.outline(i), name, n_people) for i, name in table["block"].items()]
    # Where each window is stored: its pack, and its place there.
    table = table.assign(has_window=np.array(costs) > 0, pack=-1, place=-1)
    for number, pack in enumerate(balance(costs, n_packs)):
        own = [block for block in pack if costs[block]]
        table.loc[own, "pack"], table.loc[own, "place"] = number, np.arange(len(own))
        write_windows(Path(packs) / f"{number}.rec", filter(None, map(design.window, own)))
    write_frame(block_table, table)
    write_frame(models, design.models)
    write_json(tissues, design.tissues)
    write_frame(gene_table, design.genes)
    write_frame(heavy, design.heavy)
    write_qc(design_qc, design.qc)


def _transfers(
    variants: str, name: str, homes: list[str], moved: list[dict], output: str
) -> dict[str, Transfer]:
    read, found, transfers, records = cache(pq.read_table), {}, {}, []
    for home, own in zip(homes, moved, strict=True):
        tables = read(home), read(variants)
        if home not in found:
            found[home] = correspond(*tables, own["reference"], name)
        transfers[own["panel"]] = Transfer(found[home], *tables, name, own["min_tested"])
        records.append(PanelRows(own["panel"], found[home].row, found[home].sign))
    write_records(output, records)
    return transfers
