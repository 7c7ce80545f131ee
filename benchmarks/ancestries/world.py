"""Three populations copied from 1000 Genomes' haplotypes, and their GWAS."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pysam import BGZFile

from benchmarks.simulation.zscores import draw_z
from twasflow.simulate.founders import Founders
from twasflow.simulate.mosaic import Population, make_population

ANCESTRIES = ("eur", "eas", "afr")
# Each region is a block, with as much room again after it.
BLOCK_BASES, BLOCKS_PER_CHROMOSOME = 2_000_000, 20
# Changes of founder between two blocks: enough to end all LD.
_APART = 20
# A study tests a variant with at least this frequency.
_LEAST_TESTED = 0.01


@dataclass(frozen=True)
class World:
    # As Founders' variants, and each one's block.
    variants: pd.DataFrame
    # By ancestry: its population, on the variants that vary in it, and their rows.
    populations: dict[str, Population]
    rows: dict[str, np.ndarray]

    @property
    def blocks(self) -> pd.DataFrame:
        firsts = self.variants.drop_duplicates("block")
        starts = firsts["pos"] // BLOCK_BASES * BLOCK_BASES
        return pd.DataFrame({"chr": firsts["chrom"], "start": starts, "stop": starts + BLOCK_BASES})

    def frequencies(self, ancestry: str) -> np.ndarray:
        """NaN where the variant does not vary."""
        found = np.full(len(self.variants), np.nan)
        found[self.rows[ancestry]] = self.populations[ancestry].founders.mean / 2
        return found


def read_world(
    regions: Path, people: Path, copies: int, spacing: int, rng: np.random.Generator
) -> World:
    """Each copy of a phased VCF in `regions` keeps another one in `spacing` of its variants."""
    groups = pd.read_csv(people, sep="\t", usecols=["sample", "super_pop"], index_col="sample")
    read = [_read_region(path) for path in sorted(regions.glob("*.vcf.gz"))]
    ancestry = groups["super_pop"].str.lower()[read[0][2]].to_numpy().repeat(2)
    tables, parts = [], []
    for block, (positions, alleles, _) in enumerate(read * copies):
        kept = rng.random(len(positions)) < 1 / spacing
        chrom, place = divmod(block, BLOCKS_PER_CHROMOSOME)
        start = place * BLOCK_BASES + BLOCK_BASES // 4 - positions[0]
        own = {"chrom": str(chrom + 7), "pos": positions[kept] + start, "block": block}
        tables.append(pd.DataFrame(own))
        parts.append(alleles[kept])
    variants, alleles = pd.concat(tables, ignore_index=True), np.vstack(parts)
    variants["id"] = [f"rs{number + 1}" for number in variants.index]
    variants = variants.assign(effect_allele="A", other_allele="G")
    populations, rows = {}, {}
    for name in ANCESTRIES:
        own_alleles = alleles[:, ancestry == name]
        rows[name] = np.flatnonzero(np.ptp(own_alleles, axis=1))
        listed = variants.iloc[rows[name]].reset_index(drop=True)
        population = make_population(Founders(listed, own_alleles[rows[name]], phased=True))
        firsts = ~listed["block"].duplicated().to_numpy()
        rate = np.where(firsts, _APART, population.switch_rate)
        populations[name] = replace(population, switch_rate=rate)
    return World(variants, populations, rows)


def _read_region(path: Path) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Positions, variants by haplotypes, and people. Each call must be of the form 0|1."""
    with BGZFile(str(path), "rb") as stream:
        lines = [line for line in stream.read().splitlines() if not line.startswith(b"##")]
    cells = [line.split(b"\t", 9) for line in lines]
    alleles = np.array([np.frombuffer(row[9], np.int8)[::2] for row in cells[1:]]) - ord("0")
    return np.array([int(row[1]) for row in cells[1:]]), alleles, cells[0][9].decode().split()


def run_study(
    world: World,
    ancestry: str,
    n: int,
    effects: np.ndarray,
    lacking: float,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """A GWAS of a trait of unit variance, by row of the world's variants.

    `effects` are per allele. It lacks its rare variants, and the share `lacking` of the others.
    """
    population, rows = world.populations[ancestry], world.rows[ancestry]
    founders = population.founders
    z, se = draw_z(population, effects[rows] * np.sqrt(n), rng), 1 / (founders.sd * np.sqrt(n))
    frequency = rng.binomial(2 * n, founders.mean / 2) / (2 * n)
    table = pd.DataFrame({"beta": z * se, "se": se, "eaf": frequency, "n": n}, rows)
    tested = np.minimum(frequency, 1 - frequency) >= _LEAST_TESTED
    return table[tested & (rng.random(len(rows)) >= lacking)]


def meta_analyse(studies: list[pd.DataFrame]) -> pd.DataFrame:
    """By inverse variances, with frequencies averaged over people."""
    rows = pd.concat(studies)
    weight = rows["se"] ** -2
    terms = {"weight": weight, "beta": weight * rows["beta"], "eaf": rows["n"] * rows["eaf"]}
    sums = pd.DataFrame(terms | {"n": rows["n"]}).groupby(level=0).sum()
    means = {"beta": sums["beta"] / sums["weight"], "se": sums["weight"] ** -0.5}
    return pd.DataFrame(means | {"eaf": sums["eaf"] / sums["n"], "n": sums["n"]})
