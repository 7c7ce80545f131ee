"""Two things that pandas does to a column of text one cell at a time, which is slow."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def among(names: pd.Series | pd.Index, others: pd.Series | pd.Index) -> np.ndarray:
    """`names.isin(others)`, for many others."""
    ours, theirs = (pa.array(each.astype("str"), pa.large_string()) for each in (names, others))
    return np.asarray(pc.is_in(ours, theirs))


def mapped(column: pd.Series, function: Callable[[str], Any]) -> pd.Series:
    """`column.map(function)`, for a column with few distinct cells."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return pd.Series(distinct).map(function).take(codes).set_axis(column.index)
