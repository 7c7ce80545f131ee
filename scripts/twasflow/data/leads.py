"""A thinned window to which one trait has added its lead variants."""

from dataclasses import dataclass

import numpy as np

from twasflow.data.window import Window


@dataclass(frozen=True, kw_only=True)
class WindowWithLeads(Window):
    # Rows of the variant table.
    added: np.ndarray


def added_leads(window: Window) -> np.ndarray:
    """A mask of the variants that thinning had left out."""
    return np.isin(window.variants, window.added if isinstance(window, WindowWithLeads) else [])
