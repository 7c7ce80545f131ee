"""Fit one window: find its signals, and weigh every variant and gene as their cause."""

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.gwas import HIT_Z
from twasflow.data.locus import Locus
from twasflow.data.window import Window
from twasflow.methods.agreement import eqtl_effects
from twasflow.methods.imputation import TileMemory, completed_of
from twasflow.methods.joint.candidates import WindowGenes, candidates_of
from twasflow.methods.joint.claims import Claims
from twasflow.methods.joint.records import JointFit, SignalFit
from twasflow.methods.joint.settings import GENE_BINS, OWN_SIZES, JointSettings
from twasflow.methods.joint.signals import Association, Signals, find_signals, mixed_log_bayes
from twasflow.methods.joint.states import gene_fields, state_fields
from twasflow.methods.shared_variants import colocalise_models

# Effects are this much rarer near the start of a gene that codes for no protein.
_NEAR_NONCODING = 0.2
# Only a signal's variants within this much of its best log Bayes factor are kept.
_KEPT_LOG_BAYES = 20


def fit_window(locus: Locus, settings: JointSettings, memory: TileMemory | None = None) -> JointFit:
    window = locus.window
    completed = completed_of(locus, memory)
    columns = np.ascontiguousarray(completed.factor.T)
    background = np.broadcast_to(locus.background, len(columns))
    data = Association(completed.z, columns, background, locus.n_reference or np.inf)
    candidates = candidates_of(locus, settings)
    classes = _variant_classes(candidates)
    rates = settings.search_rate + settings.search_rate_per_eqtl * (classes[1] + classes[2] / 2)
    own_z = np.where(window.in_block & completed.observed, np.abs(completed.z), 0)
    hit = int(own_z.argmax()) if own_z.max() > HIT_Z else None
    signals = find_signals(data, rates, hit, settings)
    scale = locus.scale / np.median(locus.scale)
    claims = Claims(signals, candidates, columns, scale, window, settings)

    covered = signals.information > CONSTANTS.least_imputed_variance
    seen = classes * (window.in_block & covered)
    # An effect too faint to be found does not count against its class.
    exposure = np.maximum(seen @ (1 - claims.left[OWN_SIZES].T), 0)
    gene_signals, tables, untyped = _weigh_genes(claims, candidates, bool(signals.found), window)
    further, further_exposure = claims.further()
    described = _described(signals, completed.z, hit, window)
    leads = np.searchsorted(window.variants, [signal.lead for signal in described]).tolist()
    shared, noise = [signal.shared for signal in described], signals.spread**2
    return JointFit(
        block=window.block,
        converged=locus.converged and signals.complete,
        signals=described,
        eqtl_effects=eqtl_effects(window, completed.z, columns, noise, scale, leads, shared),
        nothing=claims.nothing,
        alone=(claims.found[:, OWN_SIZES] @ classes.T).transpose(0, 2, 1),
        parts=claims.parts,
        further=further,
        further_exposure=further_exposure,
        exposure=exposure,
        gene_signals=gene_signals,
        **gene_fields(candidates, window, covered),
        **state_fields(candidates, window, settings.one_untyped * untyped, settings),
        claims=tables,
    )


def _weigh_genes(
    claims: Claims, candidates: WindowGenes, any_signal: bool, window: Window
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """JointFit's gene_signals and claims, and each model's Predicted.like_one_untyped."""
    genes = candidates.genes
    predicted = {
        trait.row: claims.predict(trait)
        for gene in genes
        for trait in gene.traits
        if any_signal or (trait.eqtls.from_weights and gene.home)
    }
    gene_signals, linked = claims.reach(predicted)
    untyped, tables = np.zeros(len(window.models)), []
    for gene, reached, own_linked in zip(genes, gene_signals, linked, strict=False):
        for trait in gene.traits:
            if not gene.home and reached[0] < 0:
                # A neighbour's gene matters here only as a rival for signals.
                n_states = len(trait.spreads) + trait.eqtls.from_weights * len(trait.models)
                tables.append(np.zeros((n_states, GENE_BINS + 2), np.float32))
                continue
            tables.append(claims.of_eqtls(trait, reached, own_linked))
            if trait.eqtls.from_weights:
                own = predicted[trait.row]
                tables.append(claims.of_weights(own, trait, reached, own_linked))
                untyped[trait.models] = own.like_one_untyped
    tables.append(claims.of_unmeasured(gene_signals[len(genes) :]))
    return gene_signals, np.vstack(tables), untyped


def _variant_classes(candidates: WindowGenes) -> np.ndarray:
    """How much each variant counts as one of VARIANT_CLASSES."""
    genes = candidates.row_genes
    shares, near = 1 / np.bincount(genes)[genes], np.ones(len(genes))
    near[np.flatnonzero([gene.noncoding for gene in candidates.genes])] = _NEAR_NONCODING
    eqtls = shares[: len(candidates.placed)] @ candidates.placed
    return np.array([np.ones(len(eqtls)), eqtls, (shares * near[genes]) @ candidates.faint])


def _described(signals: Signals, z: np.ndarray, hit: int | None, window: Window) -> list[SignalFit]:
    ties = [
        signal.around.r2[hit] * signal.strength if hit is not None else 0
        for signal in signals.found
    ]
    described = []
    left = signals.residual * signals.spread
    alone = [(signal.around.variants, left + signal.taken) for signal in signals.found]
    colocalised = colocalise_models(window, alone, signals.information)
    for signal, tie, shared in zip(signals.found, ties, colocalised, strict=True):
        log_bayes, variants = mixed_log_bayes(signals, signal), signal.around.variants
        kept = log_bayes > log_bayes.max() - _KEPT_LOG_BAYES
        # Of twins the first leads, whatever the rounding.
        lead = variants[np.argmax(log_bayes > log_bayes.max() - 1e-3)]
        described.append(
            SignalFit(
                lead=int(window.variants[lead]),
                variants=window.variants[variants[kept]],
                log_bayes=log_bayes[kept].astype(np.float32),
                z=float(z[lead]),
                strength=signal.strength,
                home=bool(window.in_block[lead]),
                explains_hit=bool(hit is not None and tie == max(ties)),
                shared=shared,
            )
        )
    return described
