"""Fit one window: find its signals, and weigh every variant and gene as their cause."""

from collections import Counter

import numpy as np

from twasflow.constants import CONSTANTS
from twasflow.data.gwas import HIT_Z
from twasflow.data.locus import Locus
from twasflow.data.window import Window
from twasflow.methods.imputation import completed_of
from twasflow.methods.joint import records
from twasflow.methods.joint.candidates import Candidate, WindowGenes, candidates_of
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
    claims = Claims(signals, candidates, columns, scale, window.positions, settings)

    covered = signals.information > CONSTANTS.least_imputed_variance
    seen = classes * (window.in_block & covered)
    # An effect too faint to be found does not count against its class.
    exposure = np.maximum(seen @ (1 - claims.left[OWN_SIZES].T), 0)
    untyped = np.zeros(len(window.models))
    gene_signals = np.full((len(genes), settings.max_claimed), -1)
    states: list[tuple] = []
    tables = [np.zeros((0, GENE_BINS + 2), np.float32)]
    for number, gene in enumerate(genes):
        predicted = {
            trait.row: claims.predict(window.weights_of(trait.models))
            for trait in gene.traits
            if len(trait.models) and (signals.found or trait.eqtls.from_weights)
        }
        reach = claims.reach(gene, predicted.values())
        gene_signals[number, : len(reach.signals)] = reach.signals
        for trait in gene.traits:
            tables.append(claims.of_eqtls(trait, reach))
            if trait.eqtls.from_weights:
                own = predicted[trait.row]
                tables.append(claims.of_weights(own, trait, reach))
                untyped[trait.models] = settings.one_untyped * own.like_one_untyped
        states += _states(number, gene, window, untyped)
    first = [gene.traits[0] for gene in genes]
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
        gene_model=np.array([[*window.models[t.models], -1][0] for t in first], int),
        gene_noncoding=np.array([gene.noncoding for gene in genes], bool),
        gene_home=np.array([gene.home for gene in genes], bool),
        gene_covered=(candidates.faint @ covered > 0.1)[[trait.row for trait in first]],
        gene_signals=gene_signals,
        **{
            name: np.array([state[place] for state in states], kind)
            for place, (name, kind) in enumerate(_STATE_FIELDS.items())
        },
        claims=np.vstack(tables),
    )


def _variant_classes(candidates: WindowGenes) -> np.ndarray:
    """How much each variant counts as one of VARIANT_CLASSES."""
    shares, near = np.zeros((2, len(candidates.placed)))
    for gene in candidates.genes:
        for trait in gene.traits:
            shares[trait.row] = 1 / len(gene.traits)
            near[trait.row] = _NEAR_NONCODING if gene.noncoding else 1
    eqtls = shares @ candidates.placed
    return np.array([np.ones(len(eqtls)), eqtls, (shares * near) @ candidates.faint])


def _states(number: int, gene: Candidate, window: Window, untyped: np.ndarray) -> list[tuple]:
    """The values of _STATE_FIELDS, in the order of the gene's claims."""
    tissues = Counter(window.tissues[gene.models].tolist())
    states: list[tuple] = []
    for trait in gene.traits:
        models, from_weights = trait.models, trait.eqtls.from_weights
        stated = not np.isnan([window.accuracy[models], window.sample_sizes[models]]).all()
        # Models of one tissue share its rate, so that a panel listed twice changes nothing.
        pairs = zip(window.models[models].tolist(), window.tissues[models].tolist(), strict=True)
        own = [(model, tissue, 1 / tissues[tissue]) for model, tissue in pairs]
        last = -1, records.ELSEWHERE if own else records.NO_MODEL, 1 / len(gene.traits)
        source = records.FROM_WEIGHTS if from_weights else records.FROM_Z
        for row, spread in zip([*own, last], trait.spreads.tolist(), strict=True):
            states.append((number, *row, source, stated, spread, 0))
        for at, row in enumerate(own * from_weights):
            tail = trait.spreads[at], untyped[models[at]] / len(gene.models)
            states.append((number, *row, records.AS_GIVEN, stated, *tail))
    return states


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
