"""FOCUS (Mancuso et al. 2019): which of a block's expression models explain its TWAS signal."""

from twasflow.stats.focus.choice import choose_models
from twasflow.stats.focus.fit import FocusResult, fine_map
from twasflow.stats.focus.inference import Posterior, posterior

__all__ = ["FocusResult", "Posterior", "choose_models", "fine_map", "posterior"]
