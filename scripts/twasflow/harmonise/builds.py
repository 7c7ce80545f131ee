"""Whether a file's positions are on the genotypes' build."""

import numpy as np

from twasflow.data.sites import chromosome_of
from twasflow.harmonise.variant_ids import X_NUMBER

# This many shared ids decide alone; this share of them must be at the genotypes' position.
ENOUGH_IDS = 20
IDS_IN_PLACE = 0.8
# Between builds about 1% of positions coincide, and at half of those the alleles fit too.
MIN_OVERLAP = 0.05
ALLELES_FIT = 0.7
_MIN_MATCHES = 3
# Fewer ids can still refute the build, unless this many times as many positions match.
_OUTVOTE = 5


class BuildEvidence:
    """Tallies for one reading of a file's positions: as written, or lifted."""

    def __init__(self, known_per_chromosome: np.ndarray) -> None:
        self._known = known_per_chromosome
        self._rows = np.zeros(X_NUMBER + 1, np.int64)
        # Flags by the genotypes' rows, so that repeated rows and extra alleles count once.
        self.id_placed, self.id_in_place, self.site_hit, self.site_fits = np.zeros(
            (4, known_per_chromosome.sum()), bool
        )

    def count_sites(self, sites: np.ndarray) -> None:
        self._rows += np.bincount(chromosome_of(sites), minlength=X_NUMBER + 1)

    @property
    def possible(self) -> int:
        """How many variants could match by position at most."""
        return int(np.minimum(self._rows, self._known).sum())

    @property
    def support(self) -> int:
        return int(np.count_nonzero(self.id_in_place | self.site_fits))

    def agrees(self) -> bool:
        shared, in_place = np.count_nonzero(self.id_placed), np.count_nonzero(self.id_in_place)
        ids_agree = bool(in_place >= IDS_IN_PLACE * shared)
        if shared >= ENOUGH_IDS or (not ids_agree and self.support < _OUTVOTE * shared):
            return ids_agree
        hits = np.count_nonzero(self.id_in_place | self.site_hit)
        needed = max(MIN_OVERLAP * self.possible, min(_MIN_MATCHES, self.possible / 2))
        return bool(self.support > 0 and self.support >= max(needed, ALLELES_FIT * hits))

    def describe(self) -> str:
        shared = np.count_nonzero(self.id_placed)
        if shared >= ENOUGH_IDS or shared > np.count_nonzero(self.site_hit):
            in_place = np.count_nonzero(self.id_in_place)
            return f"{in_place:,} of {shared:,} shared ids are at the genotypes' position"
        return f"{self.support:,} of a possible {self.possible:,} match in position and alleles"
