"""mFABIO's genome-wide tables. They have a rule of their own, as only some traits get them."""

import numpy as np
import pandas as pd

from twasflow.io.results import write_result
from twasflow.workflow.jobs.records import EffectsBlock, TwasBlock
from twasflow.workflow.jobs.tables.fine_mapping import effects_tables
from twasflow.workflow.jobs.tables.gather import gather
from twasflow.workflow.jobs.tables.twas import twas_table


def run(
    *, models: str, blocks: str, z: str, twas: list[str], mfabio: list[str], pairs: str, genes: str
) -> None:
    block_list = pd.read_parquet(blocks)
    by_model = twas_table(pd.read_parquet(models), gather(twas, TwasBlock, block_list), np.load(z))
    tables = effects_tables(by_model, gather(mfabio, EffectsBlock, block_list))
    write_result(pairs, tables.pairs)
    write_result(genes, tables.genes)
