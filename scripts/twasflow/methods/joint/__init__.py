"""The joint model: genes, regions and variants compete for each effect."""

from twasflow.methods.joint.fit import Locus, fine_map
from twasflow.methods.joint.method import Joint

METHOD = Joint

__all__ = ["METHOD", "Locus", "fine_map"]
