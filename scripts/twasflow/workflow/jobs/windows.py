"""Join the panels' models, find their home blocks, and deal the windows into packs."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from twasflow.harmonise.design import VARIANT_COLUMNS, lay_out
from twasflow.harmonise.packs import balance, window_cost
from twasflow.io.blocks import read_blocks
from twasflow.io.genes import read_genes
from twasflow.io.results import write_frame
from twasflow.io.store import read_json, write_json, write_records


def run(
    *,
    blocks: str,
    variants: str,
    manifest: str,
    panel_models: list[str],
    panel_weights: list[str],
    build: str,
    chromosomes: list[str],
    n_packs: int,
    models: str,
    block_table: str,
    tissues: str,
    packs: str,
    genes: str | None = None,
) -> None:
    known = pd.read_parquet(variants, columns=VARIANT_COLUMNS)
    design = lay_out(
        known,
        pd.concat(map(pd.read_parquet, panel_models), ignore_index=True),
        [_read_weights(path, len(known)) for path in panel_weights],
        read_blocks(blocks, chromosomes),
        read_genes(genes) if genes else None,
        build,
    )
    n_people, table = read_json(manifest)["n_people"], design.blocks
    costs = [window_cost(design.window(i), name, n_people) for i, name in table["block"].items()]
    # Where each window is stored: its pack, and its place there.
    table = table.assign(has_window=np.array(costs) > 0, pack=-1, place=-1)
    for number, pack in enumerate(balance(costs, n_packs)):
        own = [block for block in pack if costs[block]]
        table.loc[own, "pack"], table.loc[own, "place"] = number, np.arange(len(own))
        write_records(Path(packs) / f"{number}.rec", map(design.window, own))
    write_frame(block_table, table)
    write_frame(models, design.models)
    write_json(tissues, design.tissues)


def _read_weights(path: str, n_variants: int) -> sparse.csr_array:
    with np.load(path) as arrays:
        offsets = arrays["indptr"].astype(np.int32)
        parts = (arrays["weight"], arrays["variant"], offsets)
    return sparse.csr_array(parts, shape=(len(offsets) - 1, n_variants))
