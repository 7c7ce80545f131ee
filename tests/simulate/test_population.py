import numpy as np
import pandas as pd

from benchmarks.simulation.drift import drift
from benchmarks.simulation.real import read_founders
from twasflow.simulate.mosaic import draw, make_population


def test_the_bed_file_holds_the_drawn_people(population, cohort):
    drawn = draw(population, cohort.people, np.random.default_rng(3))
    assert np.array_equal(cohort.read(np.arange(len(drawn))), drawn)
    # By PLINK's specification: low bits first, and 00 is two copies of the .bim's first allele.
    first_bytes = np.fromfile(cohort.bed, np.uint8, 13)[3:]
    codes = (first_bytes[:, None] >> np.array([0, 2, 4, 6])).ravel() & 3
    assert np.array_equal(np.array([2, -9, 1, 0])[codes], drawn[0, :40])
    bim = pd.read_csv(f"{cohort.prefix}.bim", sep="\t", header=None)
    assert list(bim[4]) == list(population.founders.variants["effect_allele"])


def test_ld_decays_with_distance_and_some_crosses_block_edges(genome, cohort):
    founders, blocks = genome
    rows = founders.chromosome_rows()["21"]
    positions = founders.variants["pos"].to_numpy()[rows]
    r2 = np.corrcoef(cohort.read(np.arange(rows.stop))) ** 2
    distance = positions - positions[:, None]
    near, middle, far = (
        r2[(distance > low) & (distance < high)].mean()
        for low, high in ((0, 1e4), (5e4, 1e5), (1e6, 2e6))
    )
    assert near > 2 * middle > 20 * far
    block = np.searchsorted(blocks["stop"][:3], positions, side="right")
    across = r2[(block != block[:, None]) & (abs(distance) < 3e4)]
    assert across.mean() < near / 3
    assert across.max() > 0.02


def test_mosaics_keep_the_frequencies_and_ld_of_a_genotype_file(cohort, population):
    founders = read_founders(str(cohort.prefix), ["22"])
    assert set(founders.variants["chrom"]) == {"22"}
    rows = pd.Index(population.founders.variants["id"]).get_indexer(founders.variants["id"])
    original = cohort.read(rows)
    assert np.array_equal(founders.alleles, original)
    mosaics = draw(make_population(founders), 4000, np.random.default_rng(1))
    assert np.abs(mosaics.mean(axis=1) - original.mean(axis=1)).max() < 0.06
    before, after = np.corrcoef(original), np.corrcoef(mosaics)
    assert np.abs(after - before)[np.abs(before) > 0.5].mean() < 0.02


def test_a_drifted_population_has_other_ld(population, cohort):
    rng = np.random.default_rng(1)
    common = np.flatnonzero(population.founders.sd > 0.5)[:200]
    ld = np.corrcoef(cohort.read(common))
    same, other = (
        np.std(np.corrcoef(draw(source, 500, rng)[common]) - ld)
        for source in (population, drift(population, 0.1, 1, rng))
    )
    assert other > 1.4 * same
