"""Each study's effect at each signal of a meta-analysis."""

import numpy as np
import pandas as pd

from twasflow.methods.meta_analysis import Pooling, heterogeneity_p


def study_table(
    signals: pd.DataFrame, variants: pd.DataFrame, estimates: np.ndarray, pooling: Pooling
) -> pd.DataFrame:
    """`signals` has block, signal and lead_row. `estimates` are those of `estimates_of`."""
    rows, count = signals["lead_row"].to_numpy(int), len(pooling.names)
    z, se = estimates[:, :, rows].transpose(0, 2, 1).astype(float)
    leads = variants.iloc[rows.repeat(count)]
    p = [heterogeneity_p(*own, pooling.correlation) for own in zip(z, se, strict=True)]
    return pd.DataFrame(
        {name: signals[name].to_numpy().repeat(count) for name in ("block", "signal")}
        | {"study": np.tile(pooling.names, len(rows)), "variant": leads["id"].to_numpy()}
        | {name: leads[name].to_numpy() for name in ("effect_allele", "other_allele")}
        | {"beta": (z * se).ravel(), "standard_error": se.ravel(), "z": z.ravel()}
        | {"heterogeneity_p": np.repeat(p, count), "scale": np.tile(pooling.scales, len(rows))}
    )
