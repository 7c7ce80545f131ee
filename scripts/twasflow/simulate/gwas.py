"""Summary statistics of simulated people, by code that the workflow does not share."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from twasflow.simulate.plink import Sample

SMALLEST_P = 1e-300


def run_gwas(
    sample: Sample, variants: pd.DataFrame, phenotypes: Sequence[np.ndarray]
) -> Iterator[pd.DataFrame]:
    """Score tests with GWAS-SSF columns, for all traits in one pass over the genotypes.

    A phenotype covers the sample's first people. One of integers is binary, and its beta is a
    one-step estimate of the log odds ratio.
    """
    residuals = np.zeros((sample.people, len(phenotypes)), dtype=np.float32)
    for trait, values in enumerate(phenotypes):
        residuals[: len(values), trait] = values - values.mean()
    scores = np.empty((len(variants), len(phenotypes)))
    moments = {len(values): np.empty((2, len(variants))) for values in phenotypes}
    ones = np.ones(sample.people, dtype=np.float32)
    for rows, genotypes in sample.chunks():
        scores[rows] = genotypes @ residuals
        for people, sums in moments.items():
            used = genotypes[:, :people]
            sums[:, rows] = used @ ones[:people], np.vecdot(used, used)
    for trait, values in enumerate(phenotypes):
        people = len(values)
        mean, mean_square = moments[people] / people
        varies = mean_square > mean**2
        squares = people * (mean_square - mean**2)[varies]
        z = scores[varies, trait] / np.sqrt(squares * values.var())
        binary = np.issubdtype(values.dtype, np.integer)
        error = (1 / values.std() if binary else values.std()) / np.sqrt(squares)
        tested = variants[varies]
        yield pd.DataFrame(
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
                "n": people,
            }
        )


def drop_variants(gwas: pd.DataFrame, share: float, rng: np.random.Generator) -> pd.DataFrame:
    return gwas[rng.random(len(gwas)) >= share]
