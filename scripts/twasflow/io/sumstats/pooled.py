"""A pooled meta-analysis, set against the references of its populations."""

import copy
import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from twasflow.data.members import Members
from twasflow.data.sampling import EVEN_SHARE, Sampling
from twasflow.errors import InputError
from twasflow.harmonise.gwas_alignment import FrequencyMismatch, is_minor_frequency
from twasflow.harmonise.known_variants import KnownVariants
from twasflow.methods.ancestry_shares import (
    Mixture,
    find_attendance,
    fit_mixture,
    information_shares,
)
from twasflow.qc import QcRow, warning

# Of Mixture.misfit. Finns and other Europeans are about as far apart as the second.
_WARNED_MISFIT, _MOST_MISFIT = 0.004, 0.01
_FAR_DEVIATIONS, _ROUNDS = 5, 2
# Standard errors tell a share less well than frequencies do.
_OTHER_SHARE = 0.1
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
        se: np.ndarray,
        stated: np.ndarray,
        told_by: str,
    ) -> PooledFit:
        """The arrays are by matched row: the variant, the sign of its allele, that allele's
        frequency, the standard error, and SampleSizes' share, which `told_by` gave.
        """
        members, by_errors = self.members, told_by == "se" and bool(np.mean(se > 0) > 0.5)
        frequency, errors = np.full((2, members.rows.shape[1]), np.nan)
        if not is_minor_frequency(theirs) or self._are_minor(rows, sign):
            frequency[rows] = np.where(sign > 0, theirs, 1 - theirs)
        tested, errors[rows] = np.zeros(len(errors)), np.where(se > 0, se, np.nan)
        tested[rows] = 1 if by_errors else stated
        # The shares and the variants that have everyone are found from each other, in turns.
        for _ in range(_ROUNDS * by_errors):
            rough = fit_mixture(frequency, tested, members, self.n_people)
            shares = self._weights(
                rough.shares if rough else self.shares or 1 / len(self.n_people), errors, tested
            )
            tested[rows] = np.minimum(self._informed(rows, se, shares) / EVEN_SHARE, 1)
        mixture, shares, qc = self._mixture(path, frequency, errors, tested)
        if by_errors:
            tested[rows] = self._informed(rows, se, shares)
        counted = mixture.shares if told_by == "n" else shares
        found = find_attendance(
            frequency, tested, members, self.n_people, mixture, counted, by_errors
        )
        strangers = (members.rows < 0).any(axis=0) & (found.distance > _FAR_DEVIATIONS)
        return PooledFit(Sampling(shares, found.tested), found.expected_frequency, strangers, qc)

    def _weights(self, people: ArrayLike, errors: np.ndarray, tested: np.ndarray) -> np.ndarray:
        """The shares of the people, unless the standard errors clearly give the information's.

        They differ where one ancestry has far fewer cases for its size than another.
        """
        shares = np.broadcast_to(people, len(self.n_people))
        found = information_shares(errors, tested, self.members)
        return shares if found is None or np.abs(found - shares).max() < _OTHER_SHARE else found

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
        self, path: str, frequency: np.ndarray, errors: np.ndarray, tested: np.ndarray
    ) -> tuple[Mixture, np.ndarray, list[QcRow]]:
        """That of the frequencies, and the shares for the LD."""
        label, given = os.path.basename(path), np.array(self.shares or [])
        best = fit_mixture(frequency, tested, self.members, self.n_people)
        if best is None and not self.shares:
            raise InputError(
                f"{path}: it has too few frequencies of effect alleles to tell the references' "
                "shares. Give each its share of the GWAS's people, as in `reference: "
                f"{{{self.members.names[0]}: 0.7, {self.members.names[1]}: 0.3}}`."
            )
        if best is None:
            qc = [self._row(label, f"{self._listed(given)}, as given", tested)]
            return Mixture(given, False, np.nan), given, qc
        mixture, shares = best, self._weights(best.shares, errors, tested)
        found = f"{self._listed(best.shares)}, by the allele frequencies"
        differs = not np.array_equal(shares, best.shares)
        found += f", and {self._listed(shares)} by the standard errors, which is used" * differs
        if self.shares:
            if not (differs and np.abs(given - shares).max() < _OTHER_SHARE):
                mixture = fit_mixture(frequency, tested, self.members, self.n_people, given) or best
            shares = given
            found = (
                f"{self._listed(given)}, as given; the frequencies say {self._listed(best.shares)}"
            )
        qc = [self._row(label, found, tested)]
        if mixture.misfit <= _WARNED_MISFIT:
            return mixture, shares, qc
        mirrored = fit_mixture(1 - frequency, tested, self.members, self.n_people)
        if mirrored and mirrored.misfit < best.misfit:
            # The check of the frequencies will say that they are the other allele's.
            return mirrored, mirrored.shares, qc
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
        return mixture, shares, [*qc, warning(label, text)]

    def _listed(self, shares: np.ndarray) -> str:
        named = zip(self.members.names, shares, strict=True)
        return ", ".join(f"{share:.0%} {name}" for name, share in named)

    def _row(self, label: str, found: str, tested: np.ndarray) -> QcRow:
        count = int(np.count_nonzero(tested))
        return QcRow(label, "mixture", count, 0, f"mixture: {found}", "variants")
