"""Which of a GWAS's people each variant was tested in."""

from dataclasses import dataclass, field

import numpy as np

# Sample sizes within this share of the largest count as one.
EVEN_SHARE = 0.9


def _nothing() -> np.ndarray:
    return np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class Sampling:
    """The defaults describe one population, with every variant tested in all its people."""

    # By reference: the share of the GWAS's people that it stands for.
    shares: np.ndarray = field(default_factory=lambda: np.ones(1))
    # References by variants: the share of those people in whom the variant was tested.
    tested: np.ndarray = field(default_factory=_nothing)
    # Likewise each reference's own z-scores, where the studies came apart and not pooled.
    z: np.ndarray = field(default_factory=_nothing)

    def of(self, rows: np.ndarray) -> "Sampling":
        tested, z = (each[:, rows] if each.size else each for each in (self.tested, self.z))
        return Sampling(self.shares, tested, z)

    def is_even(self, z: np.ndarray) -> bool:
        """Whether the variants that have a z-score were all tested in as many people."""
        tested = self.tested[:, ~np.isnan(z)] if self.tested.size else self.tested
        return bool(tested.min(initial=1) >= EVEN_SHARE * tested.max(initial=0))
