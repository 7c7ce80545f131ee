"""A trait's association signals: what the gene step gives genes to."""

from dataclasses import dataclass

import pandas as pd

LEAD_COLUMNS = [
    *("block", "signal", "lead_variant", "chrom", "pos", "z"),
    *("strength", "probability", "independent", "weighed", "unmeasured_gene"),
]


@dataclass(frozen=True)
class TraitSignals:
    # One row a signal, numbered from 0: block, signal, lead_variant, chrom, pos and z; `strength`,
    # its chi-square given the other signals (NaN if unknown); `probability`, that it is real;
    # `independent`, false where it may only echo a stronger signal; `weighed`, false where it is to
    # get no gene; and `unmeasured_gene`, the joint model's share for genes with no model.
    leads: pd.DataFrame
    # The variants that may cause each: `lead` (its row above), variant, pos and pip.
    variants: pd.DataFrame


def is_masked(leads: pd.DataFrame) -> pd.Series:
    """Whether a signal shows only once others are taken out, as errors of the LD also do."""
    return leads["strength"] > 2 * leads["z"] ** 2
