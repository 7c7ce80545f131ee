"""All the weights, fitted on every chromosome and then without each in turn."""

from dataclasses import dataclass, replace

import pandas as pd

from benchmarks.gene_weights import annotation, complex_traits, molecular
from twasflow.methods.genes.weights import GeneWeights

# In place of a chromosome's name: none is left out.
ALL = "all"
# The value at which a term says nothing.
_OFF = {"log_noncoding": 0.0, "expression": 0.0, "modelled": 0.0, "log_further": -50.0}
_STEPS, _STEPS_OF_A_FOLD = 4, 2


@dataclass(frozen=True)
class Folds:
    # By the chromosome that was left out.
    weights: dict[str, GeneWeights]
    # The molecular traits' genes, each with its PIP under the weights that did not see it.
    molecular: pd.DataFrame

    def of_complex_traits(self, pairs: pd.DataFrame, inputs: str, coding: bool) -> pd.Series:
        return pd.concat(
            complex_traits.probabilities(own, self.weights[chrom], inputs, coding)
            for chrom, own in pairs.groupby("chrom")
        )


def fit_folds(
    start: GeneWeights,
    genes: pd.DataFrame,
    in_sequence: pd.DataFrame,
    pairs: pd.DataFrame,
    traits: list[molecular.MolecularTrait],
    without: tuple[str, ...],
) -> Folds:
    """The terms in `without` are left out, and the others fitted again."""
    start = replace(start, **{name: _OFF[name] for name in without if name in _OFF})
    free = [name for name in molecular.FITTED if name not in without]
    free = [name for name in free if name != "further_place" or "log_further" in free]
    training = traits + molecular.pools(traits)
    with_loci = {chrom for trait in traits for chrom in trait.signals.leads["chrom"]}
    modelled = pd.concat(
        [genes[:0], *(t.evidence.genes.dropna(subset="joint_pip") for t in traits)]
    )
    fitted, weights, held_out, slopes = {}, {}, [], None
    for chrom in [ALL, *pairs["chrom"].unique()]:
        rest = pairs[pairs["chrom"] != chrom]
        place = complex_traits.fit_place(rest, without)
        own = replace(
            fitted.get(ALL, start),
            **place,
            **({} if without else annotation.fit_types(genes, chrom)),
            function=complex_traits.fit_function(rest, place, without),
            altering_share=in_sequence.loc[in_sequence["chrom"] != chrom, "altering"].mean(),
        )
        if traits and chrom == ALL:
            fit = molecular.Fit(training, own)
            for _ in range(_STEPS):
                slopes = fit.slopes(own, free)
                own = fit.improve(own, free, slopes)
        elif chrom in with_loci:
            # The slopes hardly move between folds, and owe nothing to the labels.
            fit = molecular.Fit(training, own)
            for _ in range(_STEPS_OF_A_FOLD):
                own = fit.improve(own, free, slopes, without=chrom)
        fitted[chrom] = own
        if traits and "modelled" in free:
            # A molecular trait's gene is apt to have a model, since it was chosen for its eQTLs.
            # The weight serves both kinds of trait, so each kind of label counts half.
            of_complex = complex_traits.fit_modelled(rest, place, modelled)
            own = replace(own, modelled=(own.modelled + of_complex) / 2)
        if chrom in with_loci:
            genes_there = fit.genes.assign(pip=fit.pips(own)).query("chrom == @chrom")
            held_out.append(genes_there[genes_there["trait"] != "pool"])
        weights[chrom] = own
    return Folds(weights, pd.concat(held_out) if held_out else pd.DataFrame())
