"""The joint model's hand-set numbers. Its rates and sizes are learned: see priors.py."""

from dataclasses import dataclass

import numpy as np

# One variant's effect, on the scale of z, is N(size, (SIZE_SPREAD size)^2) of either sign.
SIZES = 0.66 * 1.52 ** np.arange(15)
SIZE_SPREAD = 0.22
# A variant on its own has one of these. Smaller effects are part of the background.
OWN_SIZES = slice(4, None)
# The z that a causal gene's whole expression would have. Each has both signs.
GENE_Z = np.append(np.geomspace(3.5, 59, 21), [80, 120, 180])
# Neighbouring values of GENE_Z share a learned weight.
GENE_BINS = 8
VARIANT_CLASSES = ("any", "eqtl", "near_gene")


@dataclass(frozen=True)
class JointSettings:
    # Generous rates for finding signals, so that every hint of one has rivals for its cause.
    search_rate: float = 0.001
    search_rate_per_eqtl: float = 0.02
    search_odds: float = 0.2
    # Beyond this many, the window's noise is raised until no peak is over this chi-square.
    max_signals: int = 20
    most_left: float = 10
    # Sharing out takes 2 to this power of steps, so more signals are split at their widest gaps.
    max_shared: int = 10
    # A signal's variants have at least this r2 with its lead.
    signal_r2: float = 0.2
    # However well the other signals tag a variant, this share of it counts as its own.
    least_free: float = 0.3
    # The share of a signal's chi-square that its best typed variant misses.
    untagged: float = 0.04
    # And the further share that LD from other people than the study's misses.
    mismatched: float = 0.02
    # The chance that inexact weights only tag one untyped eQTL, over Predicted.like_one_untyped.
    one_untyped: float = 2.0
    # How far the trait's effect at an eQTL may stray from the eQTL's size, as a share of it.
    misfit: float = 0.1
    # Added to a model's heritability, so that one with no eQTL to speak of predicts little.
    least_heritability: float = 0.01
    # A signal is tried against a gene's placed eQTLs if one has this correlation with it.
    linked_r: float = 0.5
    # Or if the gene's predicted expression has this one.
    tied_r: float = 0.2
    max_linked: int = 4
    max_claimed: int = 5
    # A gene that owns a signal may have further effects that no panel has seen. Their mean
    # distance from it in bases, and their log-normal size as a share of its size.
    further_bases: int = 100_000
    further_size: float = 0.7
    further_sd: float = 0.6
    # A gene may add to a signal that has another owner, by about this share of its size.
    give: float = 0.5
    # That freedom raises its Bayes factor to this at most.
    most_given: float = 12.0
    # Nothing competes for a peak that is too low to be a signal, so a gene that claims no signal
    # gets only this share of the evidence in its favour.
    uncontested: float = 0.2
    # The causal tissue or cell type, where no panel has it: how much less often it shares an eQTL
    # than the panel's tissues do, and how many it has of its own.
    elsewhere_sharing: float = 0.85
    elsewhere_eqtls: float = 0.8
    # How many eQTLs a gene with no model has, and the variance that any unseen eQTL explains.
    unmeasured_eqtls: float = 1.5
    unseen_variance: float = 0.04
    # The share of unseen effects that lie in the gene's body, and the rest's reach in bases.
    # The share is smaller where a panel's eQTLs are less often close to their genes than GTEx's.
    body_share: float = 0.35
    cis_bases: int = 500_000
    # Without `genes:`, a gene with no model is taken to lie in every stretch of this many bases
    # that holds a model's heaviest weight.
    stand_in_bases: int = 40_000
    # With fewer blocks than this, nothing is learned.
    least_blocks: int = 10

    @property
    def unmeasured_spread(self) -> float:
        """The standard deviation of the genetic expression of a gene with no model."""
        return (self.unmeasured_eqtls * self.unseen_variance + self.least_heritability) ** 0.5


SETTINGS = JointSettings()
