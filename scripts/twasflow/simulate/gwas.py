"""Summary statistics of simulated people, by code that the workflow does not share."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from twasflow.simulate.plink import Sample

SMALLEST_P = 1e-300


def run_gwas(sample: Sample, variants: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
    """Score tests of a quantitative trait, with GWAS-SSF's columns."""
    residuals = (values - values.mean()).astype(np.float32)
    sums = np.empty((3, len(variants)))
    for rows, genotypes in sample.chunks():
        sums[:, rows] = (
            genotypes @ residuals,
            genotypes.sum(axis=1),
            np.vecdot(genotypes, genotypes),
        )
    mean, mean_square = sums[1:] / sample.people
    varies = mean_square > mean**2
    squares = sample.people * (mean_square - mean**2)[varies]
    z, error = sums[0, varies] / np.sqrt(squares * values.var()), values.std() / np.sqrt(squares)
    tested = variants[varies]
    return pd.DataFrame(
        {
            "chromosome": tested["chrom"],
            "base_pair_location": tested["pos"],
            "effect_allele": tested["effect_allele"],
            "other_allele": tested["other_allele"],
            "beta": (z * error).astype(np.float32),
            "standard_error": error.astype(np.float32),
            "effect_allele_frequency": (mean[varies] / 2).astype(np.float32),
            "p_value": np.maximum(2 * ndtr(-np.abs(z)), SMALLEST_P),
            "rsid": tested["id"],
            "n": sample.people,
        }
    )


def drop_variants(gwas: pd.DataFrame, share: float, rng: np.random.Generator) -> pd.DataFrame:
    return gwas[rng.random(len(gwas)) >= share]
