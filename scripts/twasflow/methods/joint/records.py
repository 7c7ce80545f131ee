"""What the joint model keeps of a window, before and after the priors are learned."""

from dataclasses import dataclass

import numpy as np

from twasflow.methods.agreement import EqtlEffects
from twasflow.methods.posterior import EffectsBlock
from twasflow.methods.shared_variants import Colocalised

# A state's tissue, if it is not one of the panels'.
NO_MODEL, ELSEWHERE = -2, -1
# Where a state's eQTLs come from: their z-scores; fine-mapped point weights; or such weights
# taken as they are.
FROM_Z, FROM_WEIGHTS, AS_GIVEN = range(3)


@dataclass(frozen=True)
class SignalFit:
    # Rows of the variant table.
    lead: int
    variants: np.ndarray
    # For each of `variants`, with the other signals taken out and no regard to eQTLs.
    log_bayes: np.ndarray
    # The lead's z-score, imputed if need be, and the chi-square that the signal explains.
    z: float
    strength: float
    # Whether the lead is in the block, and whether it explains a hit that no signal there does.
    home: bool
    explains_hit: bool
    shared: Colocalised


@dataclass(frozen=True)
class JointFit:
    """Bayes factors that hold no learned prior. Each signal's are relative to its largest."""

    block: int
    converged: bool
    signals: list[SignalFit]
    eqtl_effects: EqtlEffects | None
    # For each signal: its being nothing, and its being a variant on its own by class and size.
    nothing: np.ndarray
    alone: np.ndarray
    # Its part of the window. A gene claims signals of one part, and each is shared out alone.
    parts: np.ndarray
    # Its being a further effect near each other signal, and the share of those near itself that
    # would have shown.
    further: np.ndarray
    further_exposure: np.ndarray
    # By class and size: how many variants of the block would have shown such an effect.
    exposure: np.ndarray
    # For each gene: a row of the model table, or -1; whether it codes for no protein; whether it
    # is the block's own; whether the GWAS covers it; and the signals that it may claim, then -1.
    gene_model: np.ndarray
    gene_noncoding: np.ndarray
    gene_home: np.ndarray
    gene_covered: np.ndarray
    gene_signals: np.ndarray
    # A state is one way for a gene to be causal. For each, in order of gene: the gene; a row of
    # the model table, or -1; the tissue; the share of that tissue's rate; its source; whether the
    # weights' accuracy is stated; the standard deviation of its genetic expression; and for
    # weights taken as they are, the chance that, if inexact, they only tag one untyped eQTL.
    state_gene: np.ndarray
    state_model: np.ndarray
    state_tissue: np.ndarray
    state_share: np.ndarray
    state_source: np.ndarray
    state_stated: np.ndarray
    state_spread: np.ndarray
    state_untyped: np.ndarray
    # A row for each state and each set of its gene's signals, in the order of their bit masks:
    # a Bayes factor for each bin of the gene's z, then that z's mean and mean square.
    claims: np.ndarray


@dataclass(frozen=True)
class SignalOwners:
    fit: SignalFit
    # The chance that it is a variant on its own, by class, and that it is a gene's with no model.
    classes: np.ndarray
    unmeasured: float
    # The measured genes that may own it, as a row of the model table each, and their chances.
    genes: np.ndarray
    chances: np.ndarray


@dataclass(frozen=True)
class JointBlock(EffectsBlock):
    """The rows of `in_set` are the listed signals."""

    signals: list[SignalOwners]
    eqtl_effects: EqtlEffects | None
    # By model: the probability that its gene is causal, under the rates alone.
    gene_prior: np.ndarray
    # Given that the model is causal: the variance of `effect`, and the trait's z per standard
    # deviation of expression for each unit of `effect`.
    effect_variance: np.ndarray
    slope_per_effect: np.ndarray
    # Likely genes by tissues: their chances if all tissues had one rate.
    even_chances: np.ndarray
