"""A pooled meta-analysis, set against the references of its populations."""

import copy
import os
from dataclasses import dataclass

import numpy as np

from twasflow.data.members import Members
from twasflow.data.sampling import EVEN_SHARE, Sampling
from twasflow.errors import InputError
from twasflow.harmonise.gwas_alignment import FrequencyMismatch, is_minor_frequency
from twasflow.harmonise.known_variants import KnownVariants
from twasflow.methods.ancestry_shares import Mixture, find_attendance, fit_mixture
from twasflow.qc import QcRow, warning

# Of Mixture.misfit. Finns and other Europeans are about as far apart as the second.
_WARNED_MISFIT, _MOST_MISFIT = 0.004, 0.01
_FAR_DEVIATIONS, _ROUNDS = 5, 2
# The variance of the count of an allele whose frequency is well known.
_COMMON_VARIANCE = 0.3


@dataclass(frozen=True)
class PooledFit:
    sampling: Sampling
    # By variant: the frequency in the people who were tested.
    expected_frequency: np.ndarray
    # Variants that a reference lacks, though the GWAS shows that they vary in its population.
    strangers: np.ndarray
    # The first row says what the mixture is.
    qc: list[QcRow]


@dataclass(frozen=True)
class PooledReferences:
    members: Members
    n_people: np.ndarray
    # The config's, if it gives them.
    shares: list[float] | None = None

    def without_disputed_frequencies(self, known: KnownVariants) -> KnownVariants:
        """Where populations differ in the minor allele, a frequency cannot tell the strand."""
        known, frequencies = copy.copy(known), self.members.frequencies
        disputed = (frequencies.min(axis=0) < 0.5) & (frequencies.max(axis=0) > 0.5)
        known.frequency = np.where(disputed, np.nan, known.frequency).astype(known.frequency.dtype)
        return known

    def fit(
        self,
        path: str,
        rows: np.ndarray,
        sign: np.ndarray,
        theirs: np.ndarray,
        stated: np.ndarray | None,
        se: np.ndarray,
    ) -> PooledFit:
        """The arrays are by matched row: the variant, the sign of its allele, that allele's
        frequency, the share of the people by the file's N if that varies, and the standard error.
        """
        members = self.members
        frequency, tested = np.full(members.rows.shape[1], np.nan), np.zeros(members.rows.shape[1])
        if not is_minor_frequency(theirs) or self._are_minor(rows, sign):
            frequency[rows] = np.where(sign > 0, theirs, 1 - theirs)
        tested[rows] = 1 if stated is None else stated
        by_errors = stated is None and bool(np.mean(se > 0) > 0.5)
        # The shares and the variants that have everyone are found from each other, in turns.
        shares = np.ones(len(self.n_people))
        for _ in range(_ROUNDS * by_errors):
            rough = fit_mixture(frequency, tested, members, self.n_people)
            shares = rough.shares if rough else shares
            tested[rows] = np.minimum(self._informed(rows, se, shares) / EVEN_SHARE, 1)
        mixture, qc = self._mixture(path, frequency, tested)
        if by_errors:
            tested[rows] = self._informed(rows, se, mixture.shares)
        found = find_attendance(frequency, tested, members, self.n_people, mixture, by_errors)
        strangers = (members.rows < 0).any(axis=0) & (found.distance > _FAR_DEVIATIONS)
        return PooledFit(
            Sampling(mixture.shares, found.tested), found.expected_frequency, strangers, qc
        )

    def _are_minor(self, rows: np.ndarray, sign: np.ndarray) -> bool:
        """Whether the file's effect alleles are themselves the minor ones."""
        ours = self.members.frequencies[:, rows]
        return bool(np.mean(np.where(sign > 0, ours, 1 - ours).min(axis=0) > 0.5) < 0.02)

    def _informed(self, rows: np.ndarray, se: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Each variant's information, as a share of what it would be with everyone tested."""
        variance = shares @ self.members.variances[:, rows] / shares.sum()
        implied = 1 / (np.where(se > 0, se, np.nan).astype(float) ** 2 * variance)
        common = implied[(variance > _COMMON_VARIANCE) & (se > 0)]
        return np.nan_to_num(implied / (np.quantile(common, 0.9) if len(common) else np.nan), nan=1)

    def _mixture(
        self, path: str, frequency: np.ndarray, tested: np.ndarray
    ) -> tuple[Mixture, list[QcRow]]:
        label, given = os.path.basename(path), np.array(self.shares or [])
        best = fit_mixture(frequency, tested, self.members, self.n_people)
        if best is None and not self.shares:
            raise InputError(
                f"{path}: it has too few frequencies of effect alleles to tell the references' "
                "shares. Give each its share of the GWAS's people, as in `reference: "
                f"{{{self.members.names[0]}: 0.7, {self.members.names[1]}: 0.3}}`."
            )
        if best is None:
            mixture = Mixture(given, False, np.nan)
            return mixture, [self._row(label, f"{self._listed(mixture)}, as given", tested)]
        mixture, found = best, f"{self._listed(best)}, by the allele frequencies"
        if self.shares:
            mixture = fit_mixture(frequency, tested, self.members, self.n_people, given) or best
            found = f"{self._listed(mixture)}, as given; the frequencies say {self._listed(best)}"
        qc = [self._row(label, found, tested)]
        if mixture.misfit <= _WARNED_MISFIT:
            return mixture, qc
        mirrored = fit_mixture(1 - frequency, tested, self.members, self.n_people)
        if mirrored and mirrored.misfit < best.misfit:
            # The check of the frequencies will say that they are the other allele's.
            return mirrored, qc
        fix = "Correct the shares, or list the references without them."
        if best.misfit > _WARNED_MISFIT:
            fix = "A population is missing or unlike its reference: add a reference for it."
        text = (
            f"the references do not make up its allele frequencies. With {found}, common alleles "
            f"are off by about {mixture.misfit**0.5 / 2:.2f}. {fix}"
        )
        if mixture.misfit > _MOST_MISFIT:
            raise FrequencyMismatch(
                f"{path}: {text} If the frequencies are not the GWAS's own, give the shares and "
                "write `columns: {frequency: none}`."
            )
        return mixture, [*qc, warning(label, text)]

    def _listed(self, mixture: Mixture) -> str:
        shares = zip(self.members.names, mixture.shares, strict=True)
        return ", ".join(f"{share:.0%} {name}" for name, share in shares)

    def _row(self, label: str, found: str, tested: np.ndarray) -> QcRow:
        count = int(np.count_nonzero(tested))
        return QcRow(label, "mixture", count, 0, f"mixture: {found}", "variants")
