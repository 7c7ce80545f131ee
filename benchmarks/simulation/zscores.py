"""The z-scores of a very large GWAS, drawn without its people.

Two variants of a mosaic come from one founder unless a switch lies between them. So the
population's LD is exactly the founders' LD times the probability of no switch. Both R b and noise
of covariance R then take one pass along the chromosome, with a running sum for each founder.
"""

import numpy as np

from twasflow.compiled import compiled
from twasflow.simulate.mosaic import Population


def draw_z(population: Population, effects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """z ~ N(R b, R), where b is `effects` (per allele, on the scale of z) in standard units."""
    founders = population.founders
    if np.ptp(population.shares) > 0:
        raise ValueError("The population must copy all its founders equally often.")
    stays = np.exp(-population.switch_rate)
    stays[[rows.start for rows in founders.chromosome_rows().values()]] = 0
    mean = founders.mean / founders.strands
    scale = np.sqrt(founders.strands / founders.alleles.shape[1]) / founders.sd
    return _scan(founders.alleles, mean, scale, stays, effects * founders.sd, rng)


@compiled
def _scan(
    alleles: np.ndarray,
    mean: np.ndarray,
    scale: np.ndarray,
    stays: np.ndarray,
    effects: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    variants, founders = alleles.shape
    z = np.zeros(variants)
    # Forwards: the noise, and the effects up to and including each variant.
    carried = np.zeros(founders)
    for j in range(variants):
        fresh = np.sqrt(1 - stays[j] ** 2) * rng.standard_normal(founders)
        for f in range(founders):
            x = (alleles[j, f] - mean[j]) * scale[j]
            carried[f] = stays[j] * carried[f] + fresh[f] + x * effects[j]
            z[j] += x * carried[f]
    carried[:] = 0
    for j in range(variants - 1, -1, -1):
        for f in range(founders):
            x = (alleles[j, f] - mean[j]) * scale[j]
            z[j] += x * carried[f]
            carried[f] = stays[j] * (carried[f] + x * effects[j])
    return z
