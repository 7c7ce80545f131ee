"""FOCUS (Mancuso et al. 2019): which of a block's expression models explain its TWAS signal."""

from twasflow.methods.focus.choice import choose_models
from twasflow.methods.focus.fit import FocusResult, fine_map
from twasflow.methods.focus.inference import Posterior, posterior
from twasflow.methods.focus.method import Focus

METHOD = Focus

__all__ = ["METHOD", "FocusResult", "Posterior", "choose_models", "fine_map", "posterior"]
