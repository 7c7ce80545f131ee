"""Each window's posterior under the learned rates: its models' PIPs, and who owns each signal."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twasflow.methods.joint.genome import Genome
from twasflow.methods.joint.priors import Rates
from twasflow.methods.joint.records import JointBlock, JointFit, SignalOwners
from twasflow.methods.joint.settings import VARIANT_CLASSES
from twasflow.methods.posterior import credible_set

# A gene counts in the test of tissues, and as a signal's possible owner, from these chances.
_LIKELY_GENE, _POSSIBLE_OWNER = 0.1, 1e-3
# A signal is listed if it is this likely to be real.
_LIKELY_SIGNAL = 0.5


def posteriors(fits: Sequence[JointFit], genome: Genome, rates: Rates) -> list[JointBlock]:
    shares = genome.shares(rates)
    pooled = np.full(len(rates.tissues), rates.tissues.mean())
    even = genome.by_tissue(genome.shares(replace(rates, tissues=pooled)).states, rates)
    pip = genome.by_tissue(shares.states, rates)
    count = len(genome.gene)
    sets = np.arange(len(shares.rows)) - genome.state_rows[genome.row_state]
    places = range(genome.gene_signals.shape[1])
    weights = [1, *genome.moments.T, *(sets >> place & 1 for place in places)]
    sums = np.array([np.bincount(genome.row_state, shares.rows * w, count) for w in weights])
    blocks = []
    for number, fit in enumerate(fits):
        own = slice(*genome.window_states[number : number + 2])
        signals = slice(*genome.window_signals[number : number + 2])
        of_signals = shares.alone[signals].sum(axis=2), shares.claimed[signals]
        of_states = pip[own], sums[:, own], even[own], shares.state_odds[own]
        blocks.append(_block(fit, *of_states, *of_signals, shares.further[signals], len(pooled)))
    return blocks


def _block(
    fit: JointFit,
    pip: np.ndarray,
    sums: np.ndarray,
    even: np.ndarray,
    odds: np.ndarray,
    alone: np.ndarray,
    claimed: np.ndarray,
    further: np.ndarray,
    n_tissues: int,
) -> JointBlock:
    """`sums` has, by state, its posterior times 1 and two moments, and its claim on each signal."""
    gene, n_genes = fit.state_gene, len(fit.gene_home)
    # The spare last row takes the padding.
    claims = np.zeros((len(fit.signals) + 1, len(pip)))
    claims[fit.gene_signals[gene].T, np.arange(len(pip))] = sums[3:]
    # A further effect goes to the owners of the signal that it follows.
    following = further[:, : len(claimed)]
    claims[:-1] += following @ (claims[:-1] / np.maximum(claimed, 1e-300)[:, None])
    owned = claimed + following.sum(axis=1)
    alone[:, VARIANT_CLASSES.index("eqtl")] += np.maximum(owned - claims[:-1].sum(axis=1), 0)
    reported = np.flatnonzero((fit.state_model >= 0) & fit.gene_home[gene])
    models, first, place = np.unique(
        fit.state_model[reported], return_index=True, return_inverse=True
    )

    def by_model(values: np.ndarray) -> np.ndarray:
        return np.bincount(place, values[reported], len(models)).astype(float)

    signals, in_set = [], []
    for signal, claim, classes in zip(fit.signals, claims, alone, strict=False):
        real = claim.sum() + classes.sum()
        if signal.explains_hit or (signal.home and real > _LIKELY_SIGNAL):
            owners = np.bincount(gene, claim, n_genes).astype(float)
            measured = fit.gene_model >= 0
            kept = np.flatnonzero(measured & (owners > _POSSIBLE_OWNER))
            kept = kept[np.argsort(-owners[kept], kind="stable")]
            unmeasured = float(owners[~measured].sum())
            signals.append(
                SignalOwners(signal, classes, unmeasured, fit.gene_model[kept], owners[kept])
            )
            in_set.append(credible_set(by_model(claim)) if len(models) else np.zeros(0, bool))
    mean, square = (by_model(each) / np.maximum(by_model(sums[0]), 1e-300) for each in sums[1:3])
    chances = np.zeros((n_genes, n_tissues))
    np.add.at(chances, (gene[reported], fit.state_tissue[reported]), even[reported])
    return JointBlock(
        block=fit.block,
        models=models,
        pip=np.minimum(by_model(pip), 1),
        gene_pip=np.minimum(np.bincount(gene, pip, n_genes), 1.0)[gene[reported[first]]],
        effect=mean,
        in_set=np.array(in_set, bool).reshape(len(signals), len(models)),
        converged=fit.converged,
        signals=signals,
        eqtl_effects=fit.eqtl_effects,
        gene_prior=(1 - 1 / (1 + np.bincount(gene, odds, n_genes)))[gene[reported[first]]],
        effect_variance=np.maximum(square - mean**2, 0),
        slope_per_effect=1 / fit.state_spread[reported[first]],
        even_chances=chances[chances.sum(axis=1) > _LIKELY_GENE],
    )
