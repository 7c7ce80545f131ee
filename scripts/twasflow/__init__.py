"""Which gene, in which tissue, causes a trait: TWAS and fine-mapping over LD blocks."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from twasflow.api import fine_map, twas
    from twasflow.data.locus import Locus
    from twasflow.errors import InputError
    from twasflow.gene_api import find_genes
    from twasflow.workflow.finished import load

__version__ = "0.4.0"

# Part of every cache path. Raise it when an intermediate file changes its layout or meaning.
CACHE_VERSION = 12

# Imported on first use, as every job imports this file.
_PUBLIC = {
    "load": "twasflow.workflow.finished",
    "Locus": "twasflow.data.locus",
    "twas": "twasflow.api",
    "fine_map": "twasflow.api",
    "find_genes": "twasflow.gene_api",
    "InputError": "twasflow.errors",
}
__all__ = ["InputError", "Locus", "find_genes", "fine_map", "load", "twas"]


def __getattr__(name: str) -> object:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'twasflow' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
