"""Fine-map the molecular traits of a panel, whichever of its three kinds it is."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from twasflow.data.panel import AlignedPanel
from twasflow.data.qtl import FittedTrait
from twasflow.harmonise.genes import join_models
from twasflow.methods.eqtls.learning import Marginals, learn_prior
from twasflow.methods.eqtls.prior import EqtlPrior
from twasflow.qtl.packs import MolecularTrait, tissue_numbers, traits_of_pack
from twasflow.qtl.summary import Reference, fit_marginals, fit_weights, open_marginals

# The prior is learned from traits spread evenly over the genome, up to any of these counts.
_SAMPLED_TRAITS, _SAMPLED_MODELS, _SAMPLED_VARIANTS = 300, 3000, 250_000


def joined_models(files: Sequence[AlignedPanel], annotation: pd.DataFrame | None) -> pd.DataFrame:
    tables = [file.models.to_pandas() for file in files]
    return join_models(tables, [file.guides for file in files], annotation).models


class QtlPanel:
    """A panel's files and `joined_models`. `read_donors` is for a panel of expression."""

    def __init__(
        self,
        files: Sequence[AlignedPanel],
        models: pd.DataFrame,
        reference: Reference,
        read_donors: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self._parts, self._models, self._reference = files, models, reference
        self._file, self._place = models["file"].to_numpy(), models["file_row"].to_numpy()
        self._spans = models[["first", "stop_at"]].to_numpy()
        self._n, self._r2 = (models[name].to_numpy(float, na_value=np.nan) for name in ("n", "r2"))
        self._donors = None
        if read_donors:
            from twasflow.qtl.training import DonorGenotypes

            tissues = [part.donors for part in self._parts if part.donors]
            self._donors = DonorGenotypes(tissues, read_donors)

    def learn_prior(self) -> EqtlPrior:
        """Point weights say too little of the eQTLs that they miss, and teach only their scale."""
        traits = list(traits_of_pack(self._models, 0, 1))
        # Steps of the golden ratio spread any first few evenly.
        order = np.argsort(np.arange(len(traits)) * 0.6180339887 % 1)
        sample: list[Marginals] = []
        sizes = np.zeros(3)
        for data in filter(None, (self._marginals(traits[at]) for at in order)):
            sample.append(data)
            sizes += 1, *data.z.shape
            if (sizes >= [_SAMPLED_TRAITS, _SAMPLED_MODELS, _SAMPLED_VARIANTS]).any():
                break
        prior = learn_prior(sample, EqtlPrior(), tissue_numbers(self._models).max(initial=0) + 1)
        return prior if sample else replace(prior, median_variance=self._median_variance())

    def fit(self, prior: EqtlPrior, pack: int = 0, n_packs: int = 1) -> Iterator[FittedTrait]:
        traits = traits_of_pack(self._models, pack, n_packs)
        return filter(None, (self._fit(trait, prior) for trait in traits))

    def _median_variance(self) -> float:
        rows = np.flatnonzero((self._models["status"] == "ok").to_numpy() & np.isnan(self._r2))
        # By name, so that the order of the panel's rows does not matter.
        rows = self._models.iloc[rows].assign(row=rows).sort_values(["gene", "tissue"])["row"]
        sample, variances = map(self._weights, rows.iloc[:: len(rows) // _SAMPLED_TRAITS + 1]), []
        # Along the genome, so that no LD matrix is read twice.
        for variants, weights in sorted(sample, key=lambda model: model[0][0]):
            variances.append(np.sum((self._reference.factor(variants)[0] @ weights) ** 2))
        return float(np.median(variances)) if variances else 0.0

    def _weights(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        return self._parts[self._file[row]].weights_of(self._place[row])

    def _values(self, trait: MolecularTrait) -> list[np.ndarray]:
        return [self._parts[self._file[r]].values[slice(*self._spans[r])] for r in trait.models]

    def _marginals(self, trait: MolecularTrait) -> Marginals | None:
        rows, values = trait.models, self._values(trait)
        if self._donors:
            from twasflow.qtl.training import open_trait

            where = self._file[rows], self._donors, self._reference
            study = open_trait(trait, values, *where, EqtlPrior())
            if not study:
                return None
            positions = self._reference.positions(study[0].cis.rows)
            place = positions, trait.start, trait.stop
            return Marginals(*study[0].marginals(), *place, trait.tissues[study[1]])
        if not len(values[0]):
            return None
        opened = open_marginals(trait, values, self._n[rows], self._reference)
        return opened[0] if opened else None

    def _fit(self, trait: MolecularTrait, prior: EqtlPrior) -> FittedTrait | None:
        rows, values, reference = trait.models, self._values(trait), self._reference
        if self._donors:
            from twasflow.qtl.training import open_trait, train

            opened = open_trait(trait, values, self._file[rows], self._donors, reference, prior)
            return train(trait, *opened, reference) if opened else None
        if len(values[0]):
            untrained = not len(self._parts[self._file[rows[0]]].weight)
            return fit_marginals(trait, values, self._n[rows], reference, prior, untrained)
        variants, weights = zip(*map(self._weights, rows), strict=True)
        return fit_weights(
            trait, variants, weights, self._n[rows], self._r2[rows], reference, prior
        )
