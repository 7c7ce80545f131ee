"""What the joint model keeps of a window, before and after the rates are learned.

Each small record has one axis, which its name gives. Comments name any further ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from twasflow.methods.agreement import EqtlEffects
from twasflow.methods.posterior import EffectsBlock
from twasflow.methods.shared_variants import Colocalised

Record = TypeVar("Record")


class Kind(IntEnum):
    """What a state takes the causal expression to be."""

    # That of a tissue with a model: by eQTLs fine-mapped from z-scores or from point weights, or
    # by such weights as they stand.
    FROM_Z, FROM_WEIGHTS, AS_GIVEN = range(3)
    # That of a tissue which no panel has, or of a gene which no panel has. Or no expression: some
    # of the gene's eQTLs are one untyped variant, which acts directly.
    ELSEWHERE, NO_MODEL, UNTYPED = range(3, 6)


@dataclass(frozen=True)
class SignalFit:
    # Rows of the variant table, and the probability of each of `variants`, whatever the eQTLs.
    lead: int
    variants: np.ndarray
    pip: np.ndarray
    # The lead's z-score, imputed if need be.
    z: float
    # Its chi-square given the other signals, and its share of the chi-square of them all.
    strength: float
    explained: float
    # Its largest squared correlation with a stronger signal.
    r2: float
    # Whether the lead is in the block, and the probability that the signal's variant is.
    home: bool
    in_block: float
    # As Signal has it.
    hit_probability: float | None
    shared: Colocalised


@dataclass(frozen=True)
class Unclaimed:
    """By signal: the Bayes factors of what it is if no gene claims it, over its largest."""

    nothing: np.ndarray
    # By class and size.
    direct: np.ndarray


@dataclass(frozen=True)
class Genes:
    # Of the catalogue's genes, or -1 for a stand-in where the run has no table of genes.
    row: np.ndarray
    # Whether it has a model in this window.
    measured: np.ndarray
    noncoding: np.ndarray
    # Whether it is the block's own.
    home: np.ndarray


@dataclass(frozen=True)
class States:
    """A state is one way for a gene to be causal. They are in order of gene."""

    kind: np.ndarray
    gene: np.ndarray
    # A row of the model table and a tissue, or -1.
    model: np.ndarray
    tissue: np.ndarray
    # Its share of that tissue's odds.
    share: np.ndarray
    # Whether the panel states the weights' accuracy.
    stated: np.ndarray
    # The standard deviation of its genetic expression.
    sd: np.ndarray


@dataclass(frozen=True)
class Claims:
    """A claim is a state with the signals that it explains, perhaps none."""

    state: np.ndarray
    # A bit for each of the window's signals.
    signals: np.ndarray
    # By bin of the gene's z: the log Bayes factor, in the units of `Unclaimed`, and that z's mean
    # and mean square.
    log_bayes: np.ndarray
    mean: np.ndarray
    square: np.ndarray


@dataclass(frozen=True)
class JointFit:
    """Bayes factors that hold no learned rate."""

    block: int
    converged: bool
    # In order of part, a run of neighbours that is shared out alone. A gene keeps to one part.
    signals: list[SignalFit]
    parts: np.ndarray
    # Signals by signals: the probability that the first is only an echo of the second.
    echoes: np.ndarray
    unclaimed: Unclaimed
    # By class and size: how many variants of the block would have shown a direct effect.
    exposure: np.ndarray
    genes: Genes
    states: States
    claims: Claims
    eqtl_effects: EqtlEffects | None


@dataclass(frozen=True)
class SignalOwners:
    fit: SignalFit
    # The probabilities that it is real; a direct effect, by class; and a gene's with no model.
    probability: float
    classes: np.ndarray
    unmeasured: float
    # The measured genes that may own it, as rows of the catalogue's genes, likeliest first.
    genes: np.ndarray
    gene_probabilities: np.ndarray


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
    # Likely genes by tissues: their PIPs if all tissues had one rate.
    even_pips: np.ndarray


def stacked(records: Sequence[Record]) -> Record:
    """Records of one axis, end to end."""
    kind: Any = type(records[0])
    return kind(*(np.concatenate([getattr(r, f.name) for r in records]) for f in fields(kind)))
