"""One molecular trait's eQTLs and weights from its donors, with cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from twasflow.data.qtl import NEAR_CIS_BASES, Donors, FittedTrait, Trained
from twasflow.data.sites import CHROMOSOME_BASES
from twasflow.methods.eqtls.finemap import EqtlFit, fine_map_gene
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.qtl.packs import MolecularTrait
from twasflow.qtl.predictors import Ridge, elastic_net, few_variants_for, fit_ridge
from twasflow.qtl.summary import Reference, of_tissues, sparse_weights, worth_a_model

FOLDS = 5
METHODS = ("finemap", "ridge", "enet", "blend")
# Each method's shares of the first three. Their errors differ, so a mean tends to beat each.
_SHARES = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.25, 0.25]])
# A weight that rests on fewer donors would tell of their own expression, and is mostly chance.
_LEAST_CARRIERS = 5
_CHUNK, _CHUNKS_HELD = 512, 48
# A tissue with no clear eQTL still gets a model if it is heritable at p = 0.01, as in FUSION, and
# its prediction holds up in cross-validation at p = 0.05.
HERITABLE, _PREDICTS_Z = 5.41, 1.645
# Predictions need less precision than probabilities do.
_SETTLED_IN_FOLDS = 0.2


@dataclass(frozen=True)
class Cis:
    """A trait's variants in all the panel's donors, with the alleles of the reference."""

    rows: np.ndarray
    # Variants by people: centred, and divided by `lengths` to unit length.
    genotypes: np.ndarray
    lengths: np.ndarray
    # Tissues by variants: the length that is left in a tissue's donors after its covariates, or
    # NaN where the variant is too rare there.
    left: np.ndarray


class DonorGenotypes:
    """`read` gives rows of the donors' genotypes as floats, with the given means where missing."""

    def __init__(
        self, tissues: Sequence[Donors], read: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> None:
        self.tissues, self._read, self._shared = tissues, read, tissues[0]
        self.people = np.unique(np.concatenate([tissue.people for tissue in tissues]))
        self.columns = [np.searchsorted(self.people, tissue.people) for tissue in tissues]
        self._members = np.stack([np.isin(self.people, t.people) for t in tissues], 1, dtype="f4")
        # A donor is in one fold for all tissues, as a gene's tissues are fitted together.
        self.folds = np.random.default_rng(0).permutation(len(self.people)) % FOLDS
        self._chunk = lru_cache(_CHUNKS_HELD)(self._load)

    def _load(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        part, shared = slice(number * _CHUNK, (number + 1) * _CHUNK), self._shared
        values = self._read(shared.own_row[part], shared.mean[part]).take(self.people, axis=1)
        calls = np.rint(values)
        # By tissue: the donors who differ from the most usual genotype.
        carriers = self._members.sum(axis=0) - np.max(
            [(calls == copies) @ self._members for copies in range(3)], axis=0
        )
        values -= values.mean(axis=1, keepdims=True)
        lengths = np.maximum(np.linalg.norm(values, axis=1), 1e-10)
        values *= (shared.sign[part] / lengths)[:, None]
        left = np.empty((len(values), len(self.tissues)), np.float32)
        for at, (tissue, columns) in enumerate(zip(self.tissues, self.columns, strict=True)):
            own = values.take(columns, axis=1)
            squares = (own**2).sum(axis=1) - ((own @ tissue.basis.astype(np.float32)) ** 2).sum(
                axis=1
            )
            common = carriers[:, at] >= _LEAST_CARRIERS
            left[:, at] = np.sqrt(np.where(common & (squares > 1e-4), squares, np.nan))
        return values, lengths, left

    def between(self, first: int, stop: int, tissues: np.ndarray) -> Cis:
        """Those of the reference's rows first to stop that one of these tissues can test."""
        first, stop = np.searchsorted(self._shared.variant, [first, stop])
        chunks = [
            self._chunk(at) for at in range(first // _CHUNK, max(stop - 1, first) // _CHUNK + 1)
        ]
        part = slice(first % _CHUNK, first % _CHUNK + stop - first)
        values, lengths, left = (np.concatenate(piece)[part] for piece in zip(*chunks, strict=True))
        used = ~np.isnan(left[:, tissues]).all(axis=1)
        rows = self._shared.variant[first:stop][used]
        return Cis(rows, values[used], lengths[used], left[used][:, tissues].T)


class MeasuredTrait:
    """A molecular trait in some tissues. `levels` are each one's residuals, of unit length."""

    def __init__(
        self,
        cis: Cis,
        levels: Sequence[np.ndarray],
        tissues: np.ndarray,
        donors: DonorGenotypes,
        places: np.ndarray,
        prior: EqtlPrior,
    ) -> None:
        self.cis, self._places, self._prior, self._folds = cis, places, prior, donors.folds
        self._columns = [donors.columns[at] for at in tissues]
        self._bases = [donors.tissues[at].basis for at in tissues]
        self._y, self._has = np.zeros((2, len(tissues), len(donors.people)), np.float32)
        for at, (columns, values) in enumerate(zip(self._columns, levels, strict=True)):
            self._y[at, columns], self._has[at, columns] = values, 1
        self.n = np.array([len(basis) - basis.shape[1] + 1.0 for basis in self._bases])
        self.z = self._y @ cis.genotypes.T / cis.left * np.sqrt(self.n)[:, None]

    def marginals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, float | np.ndarray]:
        """z, n, the LD's factor, and the size of a reference that would be as far off."""
        genotypes, people = self.cis.genotypes, len(self._folds)
        if len(self.n) == 1:
            own, basis = genotypes.take(self._columns[0], axis=1), self._bases[0].astype(np.float32)
            factor, others = (own - own @ basis @ basis.T).T / self.cis.left[0], np.inf
        else:
            # One LD serves all tissues. It is off in each by the donors and covariates left out.
            factor, others = genotypes.T, 1 / np.maximum(1 / self.n - 1 / people, 1e-9)
        return self.z, self.n, factor, others

    def fine_map(self, **options: float) -> EqtlFit:
        z, n, factor, others = self.marginals()
        return fine_map_gene(z, n, factor, self._places, others, self._prior, **options)

    def _held_out_fine_mapping(self) -> np.ndarray:
        genotypes, found = self.cis.genotypes, np.zeros_like(self._y)
        for fold in np.unique(self._folds):
            seen = self._folds != fold
            x, has = genotypes.compress(seen, axis=1), self._has[:, seen]
            n = has.sum(axis=1, keepdims=True)
            y = self._y[:, seen] - has * self._y[:, seen].sum(axis=1, keepdims=True) / n
            x -= x.mean(axis=1, keepdims=True)
            squares = x**2
            spread = np.sqrt(np.maximum(has @ squares.T - (has @ x.T) ** 2 / n, 1e-6))
            z = y @ x.T / spread * np.sqrt(n / (y**2).sum(axis=1, keepdims=True))
            x /= np.sqrt(np.maximum(squares.sum(axis=1, keepdims=True), 1e-12))
            others = 1 / np.maximum(1 / n[:, 0] - 1 / seen.sum(), 1e-9)
            z = np.where(np.isnan(self.z), np.nan, z)
            fit = fine_map_gene(
                z, n[:, 0].astype(float), x.T, self._places, others, self._prior, _SETTLED_IN_FOLDS
            )
            found[:, ~seen] = (_single(fit.weights / spread) @ genotypes)[:, ~seen]
        return found

    def candidates(self, wanted: np.ndarray) -> dict[int, "CandidateWeights"]:
        """The methods' accuracy in the `wanted` tissues, and in any other that is heritable."""
        found, held_out = {}, None
        for at, columns in enumerate(self._columns):
            ridge = self.ridge(at)
            if not wanted[at] and ridge.evidence < HERITABLE:
                continue
            x, y, folds = self._standardised(at), self._y[at, columns], self._folds[columns]
            held_out = self._held_out_fine_mapping() if held_out is None else held_out
            by_net = np.zeros(len(y))
            for fold in np.unique(folds):
                seen = folds != fold
                scale = np.float32(seen.mean() ** -0.5)
                weights = elastic_net(
                    x.compress(seen, axis=1) * scale, (y[seen] - y[seen].mean()) * scale
                )
                by_net[~seen] = (weights.astype(np.float32) @ x)[~seen]
            guesses = _SHARES @ [held_out[at, columns], ridge.held_out(y, folds), by_net]
            accuracy = np.array([_correlation(guess, y) for guess in guesses])
            slopes = accuracy * y.std() / np.maximum(guesses.std(axis=1), 1e-30)
            found[at] = CandidateWeights(accuracy, slopes, ridge.hsq, ridge.weights(x, y))
        return found

    def ridge(self, at: int) -> Ridge:
        return fit_ridge(self._standardised(at), self._y[at, self._columns[at]], self._bases[at])

    def _standardised(self, at: int) -> np.ndarray:
        x = self.cis.genotypes.take(self._columns[at], axis=1)
        x -= x.mean(axis=1, keepdims=True)
        x *= self._scales(at)[:, None]
        return x

    def _scales(self, at: int) -> np.ndarray:
        """What gives each variant unit length in the tissue's donors; 0 if it is too rare."""
        has, genotypes = self._has[at], self.cis.genotypes
        squares = genotypes**2 @ has - (genotypes @ has) ** 2 / has.sum()
        return np.where(np.isnan(self.cis.left[at]), 0, np.maximum(squares, 1e-12) ** -0.5)

    def per_allele(
        self, at: int, fit: EqtlFit, found: "CandidateWeights"
    ) -> tuple[str, np.ndarray]:
        """The best method's weights, in standard deviations of the trait. Most are zero."""
        x, y = self._standardised(at), self._y[at, self._columns[at]]
        best = int(found.accuracy.argmax())
        method, (of_fit, of_ridge, of_net) = METHODS[best], _SHARES[best]
        weights = of_net * elastic_net(x, y) if of_net else np.zeros(len(x))
        if of_ridge:
            weights += of_ridge * few_variants_for(x, found.ridge)
        if not weights.any():
            method, of_fit = METHODS[0], 1
        weights += of_fit * fit.weights[at] * x.any(axis=1)
        weights *= np.isin(np.arange(len(x)), sparse_weights(weights, x.T))
        # Penalties shrink by more than the evidence asks, which the held-out donors show.
        weights *= np.clip(found.slopes[best], 0.5, 2)
        return method, weights * self._scales(at) / self.cis.lengths * np.sqrt(len(y))


@dataclass(frozen=True)
class CandidateWeights:
    # For each of METHODS: the correlation of its held-out predictions with the trait, or 0.
    accuracy: np.ndarray
    # And the trait's slope on them.
    slopes: np.ndarray
    hsq: float
    ridge: np.ndarray


def _single(weights: np.ndarray) -> np.ndarray:
    """In single precision, without the denormal numbers that make products slow."""
    return np.where(abs(weights) > 1e-12, weights, 0).astype(np.float32)


def _correlation(guess: np.ndarray, y: np.ndarray) -> float:
    guess = guess - guess.mean()
    return max(float(guess @ y / max(np.linalg.norm(guess) * np.linalg.norm(y), 1e-30)), 0)


def open_trait(
    trait: MolecularTrait,
    levels: Sequence[np.ndarray],
    tissues: np.ndarray,
    donors: DonorGenotypes,
    reference: Reference,
    prior: EqtlPrior,
) -> tuple[MeasuredTrait, np.ndarray] | None:
    """The trait in the tissues that have a variant to test, and the mask of those.

    `tissues` numbers each of the trait's models among the `donors`' tissues.
    """
    ends = np.array([max(trait.near[0] - NEAR_CIS_BASES, 0), trait.near[1] + NEAR_CIS_BASES + 1])
    first, stop = np.searchsorted(reference.sites, trait.chrom * CHROMOSOME_BASES + ends)
    cis = donors.between(first, stop, tissues)
    tested = ~np.isnan(cis.left).all(axis=1)
    if not tested.any():
        return None
    cis = Cis(cis.rows, cis.genotypes, cis.lengths, cis.left[tested])
    places = prior.place_weights(reference.positions(cis.rows), trait.start, trait.stop)
    kept = [levels[at] for at in np.flatnonzero(tested).tolist()]
    prior = prior.of_tissues(trait.tissues[tested])
    return MeasuredTrait(cis, kept, tissues[tested], donors, places, prior), tested


def train(
    trait: MolecularTrait, data: MeasuredTrait, tested: np.ndarray, reference: Reference
) -> FittedTrait | None:
    """`data` and `tested` are what `open_trait` gives."""
    fit = data.fine_map()
    expected = ((_single(fit.weights) @ data.cis.genotypes) ** 2).sum(axis=1)
    kept, trained = worth_a_model(expected, data.n), []
    for at, found in data.candidates(kept.copy()).items():
        kept[at] |= found.accuracy.max() * np.sqrt(data.n[at]) > _PREDICTS_Z
        if kept[at]:
            method, weights = data.per_allele(at, fit, found)
            rows, r2 = data.cis.rows[weights != 0], found.accuracy[METHODS.index(method)] ** 2
            weights = weights[weights != 0] * reference.sd[rows]
            trained.append(Trained(rows, weights, method, float(r2), found.hsq))
    if not trained:
        return None
    eqtls = of_tissues(fit.eqtls.numbered(data.cis.rows), kept)
    return FittedTrait(trait.panel, trait.models[tested][kept], eqtls, trained, 0, 0)
