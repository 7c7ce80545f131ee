"""What a fine-mapping method is.

A method is the module or package `twasflow.methods.NAME`, whose `METHOD` is a subclass of Method.
Listing NAME under `methods:` gives it a rule of that name. The Snakefile imports the module, so
it imports pandas and numba only inside functions.
"""

import importlib.util
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from twasflow.data.background import Background
from twasflow.data.catalogue import Catalogue, Tissues
from twasflow.data.locus import Locus
from twasflow.data.tiling import TileShares
from twasflow.data.window import Window
from twasflow.errors import InputError
from twasflow.methods.background import with_background
from twasflow.methods.twas import TwasBlock
from twasflow.settings import TRAIT_KINDS

if TYPE_CHECKING:
    import pandas as pd

Tables = dict[str, "pd.DataFrame"]
Priors = dict[str, Any]


@dataclass(frozen=True)
class Findings:
    """What is known of a trait before it is fine-mapped, in the whole genome or in one locus."""

    catalogue: Catalogue
    # By row of the catalogue's variants, without those that contradict the LD.
    z: np.ndarray
    tested: list[TwasBlock]
    # twas.tsv, indexed by row of the catalogue's models.
    twas: "pd.DataFrame"
    fdr: float
    background: Background


@dataclass(frozen=True)
class Fitted:
    """A method's results for the windows that it fitted, in the order of the genome."""

    results: Sequence[Any]
    priors: Priors = field(default_factory=dict)


@dataclass(frozen=True)
class Skipped:
    """Stands for a window that a method did not fit, so that a lost one is noticed."""

    block: int


class Method(ABC):
    # What `fit` returns: a record (see io.records) with the window's `block`.
    fit_record: ClassVar[type]
    # The names of its tables in a trait's results. NAME.genes, with `gene` and `q`, gives calls.
    tables: ClassVar[tuple[str, ...]]
    # Its columns of blocks.tsv, and their types.
    block_columns: ClassVar[dict[str, str]] = {}
    trait_kinds: ClassVar[tuple[str, ...]] = TRAIT_KINDS
    # Where a cohort's likelihood is linearised for it: at the "null" model or the "fitted" effects.
    linearised_at: ClassVar[str] = "fitted"
    # The trait's settings that join the config's section NAME, if it has one, in `options`.
    trait_options: ClassVar[tuple[str, ...]] = ()
    # Whether it uses the loci's `background`, for which it waits for TWAS in every block.
    needs_background: ClassVar[bool] = False
    # Whether it uses the windows' `eqtls`. Without them, a pack is quicker to read.
    needs_eqtls: ClassVar[bool] = True
    # A record of its hand-set numbers, for run.json.
    constants: ClassVar[Any] = None

    def __init__(self, **options: Any) -> None:
        self.options = options

    def wants(self, window: Window, tested: TwasBlock, fine_map_mhc: bool) -> bool:
        """Whether a run fits this window. The LD of the others is not even read."""
        return fine_map_mhc or not window.mhc

    def fit_tested(
        self,
        locus: Locus,
        tested: TwasBlock,
        background: Background,
        imputation: Sequence[TileShares] = (),
    ) -> Any:
        """`fit`, with what TWAS found of this locus and of the genome."""
        locus = replace(locus.without(tested.dropped), imputation=list(imputation))
        if self.needs_background:
            locus = with_background(locus, background, tested.background)
        return self.fit(locus)

    @abstractmethod
    def fit(self, locus: Locus) -> Any:
        """A `fit_record`, or None if there is nothing to fit. Outlying z-scores are missing."""

    @abstractmethod
    def tabulate(self, fitted: Fitted, findings: Findings) -> Tables:
        """Its tables, which may include some that `tables` does not publish.

        NAME.blocks, indexed by block, holds its `block_columns`, `converged`, and any `flags`.
        """


class LearningMethod(Method):
    """One job sees all of a trait's fits, and `tabulate` gets the posteriors in their place."""

    posterior_record: ClassVar[type]
    # Its file in a trait's results. A trait's `priors:` is for the method that writes priors.json.
    priors_file: ClassVar[str]

    @abstractmethod
    def learn(self, fits: Sequence[Any], tissues: Tissues, given: Priors | None) -> Fitted:
        """Priors that JSON can hold, and a `posterior_record`, with its `block`, for each fit.

        `given` are priors that it returned before, perhaps for other tissues. They are used as
        they are, so that one window alone gets the posterior that it had in its run.
        """


def method_names() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    return [name for name in names if hasattr(_module(name), "METHOD")]


@cache
def find_method(name: str) -> type[Method]:
    exists = name.isidentifier() and importlib.util.find_spec(f"{__package__}.{name}")
    if not (exists and hasattr(_module(name), "METHOD")):
        raise InputError(f"A method cannot be {name!r}. Choose from: {', '.join(method_names())}.")
    return _module(name).METHOD


def _module(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{name}")
