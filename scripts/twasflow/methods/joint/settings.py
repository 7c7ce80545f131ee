"""The joint model's hand-set numbers. Numbers in brackets cite docs/model.md."""

from dataclasses import dataclass

import numpy as np

from twasflow.methods.eqtls.prior import log_normal

VARIANT_CLASSES = ("any", "eqtl", "near_gene")


@dataclass(frozen=True)
class JointSettings:
    # Sizes on the scale of z, as the first, last and count of a geometric grid: of one variant's
    # effect, and of a causal gene's whole expression. priors.json has a weight for each size of a
    # direct effect, which is no smaller than a gene's, and for each of the genes' bins.
    variant_grid: tuple[float, float, int] = (0.66, 232, 15)
    gene_grid: tuple[float, float, int] = (3.5, 120, 24)
    gene_bins: int = 8

    # A peak is a signal if a direct effect has these odds there, at the starting rates. They are
    # low, so that any peak which a gene could count in its favour has rivals.
    least_odds: float = 0.015
    # The search takes an effect's variance to be its chi-square, or at least this.
    least_variance: float = 12
    # However well the other signals tag a variant, this share of it counts as its own.
    least_free: float = 0.3
    # A signal's variants have at least this r2 with its lead.
    signal_r2: float = 0.2
    # The share of a signal's chi-square that its best typed variant misses (14).
    untagged: float = 0.06
    # How often the LD's errors are far larger than (14) has them: by one over this (18).
    gross_errors: float = 0.1
    # The search has settled when no signal moves z by this much.
    settled_z: float = 0.05

    # How far the trait's effect at an eQTL may stray from the eQTL's size, as a share of it (21).
    misfit: float = 0.1
    # Added to a model's heritability, so that one with no eQTL to speak of predicts little (20).
    least_heritability: float = 0.01
    # Two placed eQTLs may be one untyped variant. That grows rarer over this distance (25).
    untyped_bases: int = 30_000
    # The causal tissue, where no panel has it: how much less often it shares an eQTL than the
    # panel's tissues do, and how many it has of its own.
    elsewhere_sharing: float = 0.85
    elsewhere_eqtls: float = 0.8
    # How many eQTLs a gene with no model has. An unseen eQTL explains this variance on average,
    # and its size is log-normal.
    unmeasured_eqtls: float = 1.5
    unseen_variance: float = 0.04
    unseen_log_sd: float = 0.55
    # Unseen effects lie in the gene's body this often, over the share of the panel's eQTLs that
    # are at the two shorter reaches.
    body_share: float = 0.5

    # Limits on work. A gene's placed eQTLs are tried against every set of its closest few signals.
    # Other signals, up to one more, are left to unseen eQTLs.
    every_set_of: int = 4
    # Sharing out takes 2 to this power of steps, so more signals are split at their widest gaps.
    most_shared: int = 10
    # Rounds of the variational fit (22).
    sweeps: int = 3
    # Odds, shares and gains in (28) below this count for nothing.
    negligible: float = 1e-3
    # With fewer blocks than this nothing is learned.
    least_blocks: int = 10


@dataclass(frozen=True)
class Start:
    """What is expected of a trait before it is seen, and how firmly (29)."""

    # The odds that a protein-coding gene is causal, the share of them that goes to tissues and
    # cell types which no panel has, and those of other genes relative to them.
    gene_odds: float = 0.02
    elsewhere: float = 0.6
    noncoding: float = 0.25
    # Direct effects for each variant, each eQTL and each gene's surroundings.
    variant_rates: tuple[float, ...] = (1e-4, 1.2e-3, 1e-3)
    # Where nothing can be learned, they are taken to be this much commoner.
    caution: float = 3.0
    # Genes' sizes are log-normal, and direct effects grow rarer by this power of theirs.
    gene_z: float = 11
    gene_log_sd: float = 0.7
    size_power: float = 1.3
    # The odds that point weights are exact. A panel that states their accuracy has estimated
    # them. The odds are this many times higher for weights given with nothing else.
    weights_exact: float = 0.01
    bare_weights_exact: float = 1000
    # The standard deviations of the logs of the rates: of the term that moves them all, and of
    # those that decide between genes and variants.
    free_sd: float = 1.5
    firm_sd: float = 0.6


SETTINGS, START = JointSettings(), Start()
SIZES, GENE_Z = np.geomspace(*SETTINGS.variant_grid), np.geomspace(*SETTINGS.gene_grid)
DIRECT = GENE_Z[0] <= SIZES
# Each value of a grid stands for a normal distribution, as wide as half a step.
SIZE_SPREAD, GENE_SPREAD = (float(np.log(grid[1] / grid[0]) / 2) for grid in (SIZES, GENE_Z))
# Rows by root mean square size: an unseen eQTL's weights on SIZES.
UNSEEN_SIZES = log_normal(
    SIZES, SIZES[:, None] * np.exp(-(SETTINGS.unseen_log_sd**2)), SETTINGS.unseen_log_sd
)
