"""A long genome from a short one, by laying its chromosomes out several times."""

import numpy as np
import pandas as pd

from twasflow.errors import InputError
from twasflow.simulate.founders import Founders
from twasflow.simulate.mosaic import Population

# Chromosome 6 is skipped, since the workflow leaves out the MHC.
CHROMOSOMES = [str(number) for number in range(1, 23) if number != 6]


def lay_out(
    population: Population, blocks: pd.DataFrame, copies: int
) -> tuple[Population, pd.DataFrame]:
    """Each copy has chromosomes and variant ids of its own, and is inherited on its own."""
    founders = population.founders
    originals = list(founders.chromosome_rows())
    if copies * len(originals) > len(CHROMOSOMES):
        raise InputError(
            f"{copies} copies of {len(originals)} chromosomes are more than the "
            f"{len(CHROMOSOMES)} that a simulated genome can have."
        )
    unused = iter(CHROMOSOMES)
    names = [{chrom: next(unused) for chrom in originals} for _ in range(copies)]
    variants = pd.concat(
        (founders.variants.assign(chrom=founders.variants["chrom"].map(new)) for new in names),
        ignore_index=True,
    )
    variants["id"] = [f"rs{900_000_001 + row}" for row in range(len(variants))]
    of_block = blocks["chr"].str.removeprefix("chr")
    blocks = pd.concat(blocks.assign(chr="chr" + of_block.map(new)) for new in names)
    laid_out = Founders(variants, np.tile(founders.alleles, (copies, 1)), founders.phased)
    return Population(laid_out, population.shares, np.tile(population.switch_rate, copies)), blocks
