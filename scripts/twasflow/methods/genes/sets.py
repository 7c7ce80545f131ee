"""What a trait's loci have in common: which gene sets matter, learned from other chromosomes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import gammainc

from twasflow.methods.fdr import benjamini_hochberg
from twasflow.methods.genes.loci import REACH
from twasflow.methods.genes.rivals import log_length

# These two best predict where the leads of held-out chromosomes lie, over many traits. The fit is
# flat around them.
SIZE_POWER, PENALTY = -0.3, 100.0
# So large a penalty makes conjugate gradients converge in a few steps.
_MOST_STEPS, _TOLERANCE = 30, 1e-2
_FEWEST_MEMBERS = 3
# A set's genes are named if they have this much of a locus.
_NAMED_SHARE, _MOST_NAMED = 0.25, 50


@dataclass(frozen=True)
class SetLearner:
    """Its rows are the protein-coding genes."""

    members: sparse.csr_array
    # What makes a gene lie near hits whatever it does: its length, the room around it, its number
    # of neighbours, and its number of sets, which is high for the well studied.
    covariates: np.ndarray
    chromosome: np.ndarray
    # Whether to learn from the gene.
    training: np.ndarray

    @staticmethod
    def of(genes: pd.DataFrame, members: sparse.csr_array, training: np.ndarray) -> "SetLearner":
        chromosome = pd.factorize(genes["chrom"], sort=True)[0]
        starts, stops = (
            genes[end].to_numpy(float) + 1e10 * chromosome for end in ("start", "stop")
        )
        middles = (starts + stops) / 2
        around = np.sort(middles).searchsorted([middles - REACH, middles + REACH])
        ends, beginnings = np.r_[-np.inf, np.sort(stops)], np.r_[np.sort(starts), np.inf]
        gaps = (
            starts - ends[ends.searchsorted(starts) - 1],
            beginnings[beginnings.searchsorted(stops, "right")] - stops,
        )
        room = np.log1p((stops - starts + np.minimum(gaps, 2 * REACH).sum(axis=0) / 2) / 1e3)
        sized = log_length(genes), room, np.log1p(members.sum(axis=1))
        columns = [np.ones(len(genes)), np.log(around[1] - around[0]), *sized, *np.square(sized)]
        return SetLearner(members, np.column_stack(columns), chromosome, training)

    def _trend(self, values: np.ndarray) -> np.ndarray:
        known = self.covariates[self.training]
        slopes = np.linalg.lstsq(known.T @ known, known.T @ values[self.training], rcond=1e-12)[0]
        return self.covariates @ slopes

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Equation G9: each gene's value beyond its trend, as its sets predict that.

        The prediction is scaled to what it proves to be worth, so it fades where sets say nothing.
        """
        if not self.members.nnz or len(set(self.chromosome[self.training])) < 2:
            return np.zeros(len(values))
        excess = (values - self._trend(values)) * self.training
        predicted = self._ridge(excess)
        predicted -= self._trend(predicted)
        own, seen = predicted[self.training], excess[self.training]
        if own @ seen <= 0:
            return np.zeros(len(values))
        # Each pair of chromosomes enters the sum twice, which doubles its variance.
        chi_square = (own @ seen) ** 2 / (2 * (own**2 @ seen**2))
        return predicted * (own @ seen) / (own @ own) * max(1 - 1 / chi_square, 0)

    def _ridge(self, values: np.ndarray) -> np.ndarray:
        """One fit without each chromosome, all by the same conjugate-gradient steps."""
        scale = np.maximum(self.members.sum(axis=0), 1.0) ** SIZE_POWER
        design = self.members @ sparse.diags_array(scale)
        design = (design / np.sqrt((design.data**2).sum() / design.shape[0])).astype(np.float32)
        folds = np.unique(self.chromosome[self.training])
        # A chromosome that nothing is learned from is predicted by all the others.
        fold = np.where(np.isin(self.chromosome, folds), folds.searchsorted(self.chromosome), -1)
        used = (fold[:, None] != np.arange(len(folds) + 1)) & self.training[:, None]
        residual = design.T @ (used * values[:, None]).astype(np.float32)
        direction, size = residual.copy(), (residual**2).sum(axis=0)
        fitted, enough = np.zeros(used.shape, np.float32), _TOLERANCE**2 * size
        for _ in range(_MOST_STEPS):
            if (size <= enough).all():
                break
            moved = design @ direction
            curved = design.T @ (moved * used) + PENALTY * direction
            step = size / np.maximum((direction * curved).sum(axis=0), 1e-30)
            fitted += step * moved
            residual -= step * curved
            size, before = (residual**2).sum(axis=0), size
            direction = residual + size / np.maximum(before, 1e-30) * direction
        return fitted[np.arange(len(fold)), fold].astype(float)

    def enrichment(
        self, names: list[str], shares: sparse.csr_array, symbols: np.ndarray
    ) -> pd.DataFrame:
        """gene_sets.tsv, by equation G10. `shares` is loci x genes, by place alone."""
        shares = shares @ sparse.diags_array(self.training.astype(float))
        loci, of_sets = shares.sum(axis=0), shares @ self.members
        expected = np.maximum(self._trend(loci), loci.mean() / 10) * self.training
        expected *= loci.sum() / max(expected.sum(), 1e-300)
        table = pd.DataFrame(
            {
                "set": names,
                "n_genes": (self.training.astype(float) @ self.members).astype(int),
                "expected": expected @ self.members,
                "found": of_sets.sum(axis=0),
                "squares": of_sets.power(2).sum(axis=0),
            }
        )
        table = table[table["n_genes"] >= _FEWEST_MEMBERS]
        # A Poisson count, in units of what one locus adds: to this set, or at least to a gene.
        usual = shares.power(2).sum() / max(loci.sum(), 1e-300)
        unit = np.fmax(table.pop("squares") / table["found"], usual)
        tail = gammainc(table["found"] / unit, table["expected"] / unit)
        p = np.where(table["found"] > 0, tail, 1.0)
        likely = np.argsort(-loci, kind="stable")[: np.count_nonzero(loci >= _NAMED_SHARE)]
        named = self.members[likely].T.tocsr()
        lists = np.split(symbols[likely][named.indices], named.indptr[1:-1])
        genes = [",".join(lists[row][:_MOST_NAMED]) or None for row in table.index]
        table = table.assign(p=p, q=benjamini_hochberg(p), genes=pd.array(genes, dtype="str"))
        return table.sort_values(["p", "set"]).reset_index(drop=True)
