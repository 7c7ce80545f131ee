"""What a gene does, as evidence that it is the trait's: gene sets, PoPS and MAGMA."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from twasflow.data.gene_evidence import GeneSets
from twasflow.data.gwas import HIT_Z
from twasflow.methods.genes.loci import in_mhc
from twasflow.methods.genes.sets import SetLearner
from twasflow.methods.genes.weights import GeneWeights


def given_scores(genes: pd.DataFrame, weights: GeneWeights) -> pd.DataFrame:
    """PoPS and MAGMA about their means, within the range that was fitted on. Zero if unknown."""
    given = genes.reindex(columns=["pops", "magma_z"]).set_axis(["pops", "magma"], axis=1)
    limits = pd.Series({"pops": weights.largest_pops, "magma": weights.largest_magma})
    return (given - given.mean()).clip(-limits, limits, axis=1).fillna(0)


class TraitSets:
    """What one trait teaches of the gene sets. Only the genes in `rows` take part."""

    def __init__(
        self,
        sets: GeneSets,
        genes: pd.DataFrame,
        rows: np.ndarray,
        leads: pd.DataFrame,
        shares: sparse.csr_array,
    ) -> None:
        """`shares` is signals x genes: by place alone, for each locus's strongest signal."""
        self._names, self._members = sets.names, sets.members[rows]
        self._genes, self._shares = genes.iloc[rows], shares[:, rows]
        self._rows, self._leads, self._n_genes = rows, leads, len(genes)

    def _learner(self, usable: pd.Series) -> SetLearner:
        # The MHC's LD spreads one signal over hundreds of genes with a function in common.
        training = usable.to_numpy() & ~in_mhc(self._genes["chrom"], self._genes["start"])
        return SetLearner.of(self._genes, self._members, training)

    @cached_property
    def _of_leads(self) -> SetLearner:
        return self._learner(self._genes["chrom"].isin(self._leads["chrom"]))

    def from_leads(self) -> np.ndarray:
        """By gene."""
        # Stronger signals say more: they are surer, and nearer to the trait's core.
        loci = np.log1p(self._leads["strength"].fillna(HIT_Z**2).to_numpy(float) / 4) @ self._shares
        scores, seen = np.zeros(self._n_genes), loci[self._of_leads.training]
        if seen.any():
            # A gene in many telling sets is not likelier in proportion: they say much the same.
            scores[self._rows] = np.arcsinh(self._of_leads.predict(loci / seen.mean()))
        return scores

    def from_magma(self, z: np.ndarray) -> np.ndarray:
        scores = np.zeros(self._n_genes)
        if "magma_z" in self._genes:
            learner = self._learner(self._genes["magma_z"].notna())
            scores[self._rows] = learner.predict(z[self._rows])
        return scores

    def enrichment(self) -> pd.DataFrame:
        symbols = self._genes["symbol"].to_numpy(object)
        return self._of_leads.enrichment(self._names, self._shares, symbols)
