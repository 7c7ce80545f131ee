"""Each window's posterior under the learned rates: its models' PIPs, and who owns each signal."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twasflow.methods.joint.genome import Genome, GenomePosterior
from twasflow.methods.joint.priors import Rates
from twasflow.methods.joint.records import JointBlock, JointFit, Kind, SignalFit, SignalOwners
from twasflow.methods.joint.settings import SETTINGS, VARIANT_CLASSES
from twasflow.methods.posterior import CREDIBLE_LEVEL, credible_set


def posteriors(fits: Sequence[JointFit], genome: Genome, rates: Rates) -> list[JointBlock]:
    posterior, n_tissues = genome.posterior(rates), len(rates.tissues)
    even = genome.posterior(replace(rates, tissues=np.full(n_tissues, rates.tissues.mean())))
    by_bin = posterior.claim_factors[:, None] * genome.bayes * rates.gene_sizes
    moments = [
        np.bincount(genome.claim_state, np.vecdot(by_bin, moment), len(posterior.states))
        for moment in (genome.claims.mean, genome.claims.square)
    ]
    by_state = np.array([posterior.states, posterior.state_priors, even.states, *moments])
    signals = [signal for fit in fits for signal in fit.signals]
    hits = np.array([signal.hit_probability or 0 for signal in signals])
    # What is neither a gene's nor a direct effect may still be the polygenic background's.
    real = 1 - posterior.nothing * (1 - hits)
    windows = np.repeat(np.arange(len(fits)), np.diff(genome.window_signals))
    listed = _listed(signals, windows, real)
    claims = np.split(posterior.claims, np.cumsum([len(fit.claims.state) for fit in fits])[:-1])
    blocks = []
    for number, fit in enumerate(fits):
        own = slice(*genome.window_signals[number : number + 2])
        owners = _owners(fit, claims[number], posterior, own)
        states = by_state[:, slice(*genome.window_states[number : number + 2])]
        blocks.append(_block(fit, states, owners, np.where(listed[own], real[own], 0), n_tissues))
    return blocks


def _listed(signals: Sequence[SignalFit], windows: np.ndarray, real: np.ndarray) -> np.ndarray:
    """The likely and the significant, each in the one block that holds most of it."""
    listed, seen, leads = np.zeros(len(signals), bool), dict[int, int](), set[int]()
    # Of two that have one lead, the significant or else the stronger is listed.
    ranks = [(s.hit_probability is None, -round(s.in_block, 3), -s.strength) for s in signals]
    for at in sorted(range(len(signals)), key=ranks.__getitem__):
        signal = signals[at]
        wanted = real[at] > 0.5 or signal.hit_probability is not None
        if wanted and signal.in_block > 1 - CREDIBLE_LEVEL:
            likely = signal.variants[credible_set(signal.pip)].tolist()
            if signal.lead not in leads and seen.get(signal.lead, windows[at]) == windows[at]:
                listed[at] = True
                leads.add(signal.lead)
                seen |= dict.fromkeys(likely, windows[at])
    return listed


def _owners(
    fit: JointFit, claims: np.ndarray, posterior: GenomePosterior, own: slice
) -> np.ndarray:
    """Signals by the window's states, then by VARIANT_CLASSES."""
    owners = np.zeros((len(fit.signals), len(fit.states.gene) + len(VARIANT_CLASSES)))
    for at, shares in enumerate(owners):
        shares += np.bincount(
            fit.claims.state, claims * (fit.claims.signals >> at & 1), len(shares)
        )
    classes, untyped = owners[:, len(fit.states.gene) :], fit.states.kind == Kind.UNTYPED
    classes += posterior.direct[own].sum(axis=2)
    classes[:, VARIANT_CLASSES.index("eqtl")] += owners[:, : len(untyped)] @ untyped
    return owners + fit.echoes @ owners


def _block(
    fit: JointFit, by_state: np.ndarray, owners: np.ndarray, real: np.ndarray, n_tissues: int
) -> JointBlock:
    """`real` is by signal, and zero for one that is not listed."""
    states, n_genes, (pip, prior, even, *moments) = fit.states, len(fit.genes.home), by_state
    reported = np.flatnonzero((states.model >= 0) & fit.genes.home[states.gene])
    models, first, place = np.unique(states.model[reported], return_index=True, return_inverse=True)
    first, measured = reported[first], fit.genes.measured

    def by_model(values: np.ndarray) -> np.ndarray:
        return np.bincount(place, values[reported], len(models)).astype(float)

    def by_gene(values: np.ndarray) -> np.ndarray:
        own = values[: len(pip)] * (states.kind != Kind.UNTYPED)
        return np.minimum(np.bincount(states.gene, own, n_genes), 1.0)

    signals, in_set = [], []
    for at in sorted(np.flatnonzero(real), key=lambda at: -fit.signals[at].strength):
        genes, classes = by_gene(owners[at]), owners[at, len(pip) :]
        kept = np.flatnonzero(measured & (genes > SETTINGS.negligible))
        kept = kept[np.argsort(-genes[kept], kind="stable")]
        others = float(real[at]), classes, float(genes[~measured].sum())
        signals.append(SignalOwners(fit.signals[at], *others, fit.genes.row[kept], genes[kept]))
        in_set.append(credible_set(by_model(owners[at])) if len(models) else np.zeros(0, bool))
    mean, square = (by_model(moment) / np.maximum(by_model(pip), 1e-300) for moment in moments)
    even_pips = np.zeros((n_genes, n_tissues))
    np.add.at(even_pips, (states.gene[reported], states.tissue[reported]), even[reported])
    return JointBlock(
        block=fit.block,
        models=models,
        pip=np.minimum(by_model(pip), 1),
        gene_pip=by_gene(pip)[states.gene[first]],
        effect=mean,
        in_set=np.array(in_set, bool).reshape(len(signals), len(models)),
        converged=fit.converged,
        signals=signals,
        eqtl_effects=fit.eqtl_effects,
        gene_prior=by_gene(prior)[states.gene[first]],
        effect_variance=np.maximum(square - mean**2, 0),
        slope_per_effect=1 / states.sd[first],
        even_pips=even_pips[even_pips.sum(axis=1) > 1 - CREDIBLE_LEVEL],
    )
