"""Fit one window: find its signals, and weigh every variant and gene as their cause."""

from collections import Counter
from typing import Any

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.gwas import HIT_Z
from twasflow.data.locus import Locus
from twasflow.data.window import Window
from twasflow.methods.imputation import completed_of
from twasflow.methods.joint import records
from twasflow.methods.joint.candidates import WindowGenes, candidates_of
from twasflow.methods.joint.claims import Claims
from twasflow.methods.joint.records import JointFit, SignalFit
from twasflow.methods.joint.settings import GENE_BINS, OWN_SIZES, JointSettings
from twasflow.methods.joint.signals import Association, Signals, find_signals, mixed_log_bayes
from twasflow.methods.shared_variants import colocalise_models

# Effects are this much rarer near the start of a gene that codes for no protein.
_NEAR_NONCODING = 0.2
# Only a signal's variants within this much of its best log Bayes factor are kept.
_KEPT_LOG_BAYES = 20
_STATE_FIELDS = {
    "state_gene": int,
    "state_model": int,
    "state_tissue": int,
    "state_share": float,
    "state_source": int,
    "state_stated": bool,
    "state_spread": float,
    "state_untyped": float,
}


def fit_window(locus: Locus, settings: JointSettings) -> JointFit:
    window = locus.window
    completed = completed_of(locus)
    columns = np.ascontiguousarray(completed.factor.T)
    background = np.broadcast_to(locus.background, len(columns))
    data = Association(completed.z, columns, background, locus.n_reference or np.inf)
    candidates = candidates_of(locus, settings)
    genes, classes = candidates.genes, _variant_classes(candidates)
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
    predicted = {
        trait.row: claims.predict(trait)
        for gene in genes
        for trait in gene.traits
        if signals.found or (trait.eqtls.from_weights and gene.home)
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
                untyped[trait.models] = settings.one_untyped * own.like_one_untyped
    tables.append(claims.of_unmeasured(gene_signals[len(genes) :]))
    first_rows = np.flatnonzero(np.diff(candidates.row_genes, prepend=-1))
    none = np.zeros(len(candidates.unmeasured_home), bool)
    first_models = window.models[[gene.traits[0].models[0] for gene in genes]]
    further, further_exposure = claims.further()
    return JointFit(
        block=window.block,
        converged=locus.converged and signals.complete,
        signals=_described(signals, completed.z, hit, window),
        nothing=claims.nothing,
        alone=(claims.found[:, OWN_SIZES] @ classes.T).transpose(0, 2, 1),
        parts=claims.parts,
        further=further,
        further_exposure=further_exposure,
        exposure=exposure,
        gene_model=np.append(first_models, none - 1).astype(int),
        gene_noncoding=np.array([*(gene.noncoding for gene in genes), *none], bool),
        gene_home=np.array([*(gene.home for gene in genes), *candidates.unmeasured_home], bool),
        gene_covered=(candidates.faint @ covered > 0.1)[first_rows],
        gene_signals=gene_signals,
        **_states(candidates, window, untyped, settings),
        claims=np.vstack(tables),
    )


def _variant_classes(candidates: WindowGenes) -> np.ndarray:
    """How much each variant counts as one of VARIANT_CLASSES."""
    genes = candidates.row_genes
    shares, near = 1 / np.bincount(genes)[genes], np.ones(len(genes))
    near[: len(candidates.genes)][[gene.noncoding for gene in candidates.genes]] = _NEAR_NONCODING
    eqtls = shares[: len(candidates.placed)] @ candidates.placed
    return np.array([np.ones(len(eqtls)), eqtls, (shares * near[genes]) @ candidates.faint])


def _states(
    candidates: WindowGenes, window: Window, untyped: np.ndarray, settings: JointSettings
) -> dict[str, Any]:
    """JointFit's fields by state, in the order of the genes' claims."""
    known = (~np.isnan(window.accuracy) | ~np.isnan(window.sample_sizes)).tolist()
    rows, tissues = window.models.tolist(), window.tissues.tolist()
    states: list[tuple] = []
    for number, gene in enumerate(candidates.genes):
        counts = Counter(tissues[at] for trait in gene.traits for at in trait.models.tolist())
        for trait in gene.traits:
            models, spreads = trait.models.tolist(), trait.spreads.tolist()
            stated = any(known[at] for at in models)
            # Models of one tissue share its rate, so that a panel listed twice changes nothing.
            own = [(number, rows[at], tissues[at], 1 / counts[tissues[at]]) for at in models]
            last = number, -1, records.ELSEWHERE, 1 / len(gene.traits)
            source = records.FROM_WEIGHTS if trait.eqtls.from_weights else records.FROM_Z
            both = zip([*own, last], spreads, strict=True)
            states += [(*state, source, stated, spread, 0) for state, spread in both]
            if trait.eqtls.from_weights:
                rest = zip(own, spreads, (untyped[models] / counts.total()).tolist(), strict=False)
                states += [(*state, records.AS_GIVEN, stated, *tail) for state, *tail in rest]
    unmeasured = -1, records.NO_MODEL, 1, records.FROM_Z, False, settings.unmeasured_spread, 0
    states += [(gene, *unmeasured) for gene in candidates.row_genes[len(candidates.placed) :]]
    table = np.array(states, list(_STATE_FIELDS.items()))
    return {name: table[name].copy() for name in _STATE_FIELDS}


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
