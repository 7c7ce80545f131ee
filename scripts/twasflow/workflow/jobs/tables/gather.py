"""Collect every pack's blocks. None may be lost, or the genome-wide FDR would be wrong."""

from typing import TypeVar

import numpy as np
import pandas as pd

from twasflow.errors import InputError
from twasflow.io.store import read_records
from twasflow.workflow.jobs.records import EffectsBlock, FocusBlock, TwasBlock

PerBlock = TypeVar("PerBlock", TwasBlock, FocusBlock, EffectsBlock)


def gather(paths: list[str], kind: type[PerBlock], blocks: pd.DataFrame) -> list[PerBlock]:
    found = [record for path in paths for record in read_records(path, kind)]
    found.sort(key=lambda record: record.block)
    if [record.block for record in found] != np.flatnonzero(blocks["has_window"]).tolist():
        raise InputError(
            f"The results beside {paths[0]} do not hold each block once. "
            "Delete that folder and run again."
        )
    return found


def joined(records: list[PerBlock], field: str) -> np.ndarray:
    return np.concatenate([getattr(record, field) for record in records])
