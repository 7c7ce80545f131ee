"""What the readers of association tables hand on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from twasflow.data.panel import Model
from twasflow.qc import QcRow

# A row of a QTL study. `t` is the t statistic, and `n` is NaN where unknown.
TEST = np.dtype([("model", np.int32), ("variant", np.int32), ("t", np.float32), ("n", np.float32)])


@dataclass(frozen=True)
class AlleleDoubt:
    """What to say of an effect allele that is taken by custom, unless frequencies bear it out."""

    warning: str
    # If the custom is too weak to go on where frequencies were compared in vain; or "".
    refusal: str = ""


@dataclass(frozen=True)
class QtlTests:
    """A QTL study's marginal tests. There may be too many to hold, so they come in batches."""

    models: list[Model]
    # With the columns that harmonise.matching takes. The alleles are "" if the file has none.
    variants: pa.Table
    batches: Callable[[], Iterator[np.ndarray]]
    # Whether n is each test's own, not an estimate of the study's from other columns.
    exact_n: bool
    layout: str
    doubt: AlleleDoubt | None
    # The models that the file's own positions show to be tested beyond a cis window.
    wide: np.ndarray
    # The site keys of the ends of a model's gene, by the annotation; 0 where it has none.
    locate: Callable[[Model], tuple[int, int]]
    qc: list[QcRow]
