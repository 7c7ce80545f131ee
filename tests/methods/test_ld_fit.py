import numpy as np
import pandas as pd
import pytest

from benchmarks.simulation.drift import drift
from benchmarks.simulation.real import read_founders
from twasflow.methods.ld_fit import measure_fit, mismatch, stretches_a_block
from twasflow.simulate.mosaic import draw, make_population

BLOCK = 700


def verdict(z, genotypes):
    people = genotypes.shape[1]
    copies = genotypes.sum(axis=1)
    usable = np.isfinite(z) & (np.minimum(copies, 2 * people - copies) >= 5)
    rows = genotypes - genotypes.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    blocks = [slice(start, start + BLOCK) for start in range(0, len(z), BLOCK)]
    return mismatch([measure_fit(z[at], rows[at].T, usable[at], people) for at in blocks])


def aligned(founders, path):
    gwas = pd.read_csv(path, sep="\t").drop_duplicates("SNP")
    both = founders.variants.merge(gwas, "left", left_on="id", right_on="SNP")
    z = both["Z"] if "Z" in both else both["BETA"] / both["SE"]
    return np.select(
        [both.effect_allele == both.A1, both.effect_allele == both.A2], [z, -z], np.nan
    )


@pytest.fixture(scope="module")
def height(real_data):
    founders = read_founders(str(real_data / "reference" / "1000G.EUR.22"), ["22"])
    return founders, aligned(founders, real_data / "gwas" / "ukb_height_chr22.fastGWA.gz")


def test_real_height_fits_europeans_however_few_and_however_rounded(height):
    founders, z = height
    assert verdict(z, founders.alleles) is None
    assert verdict(z.round(1), founders.alleles) is None
    for start in range(0, 400, 100):
        assert verdict(z, founders.alleles[:, start : start + 100]) is None


@pytest.mark.parametrize("trait", ["eqtl02", "pqtl02"])
def test_strong_real_signals_fit(real_data, trait):
    folder = real_data / "known_genes"
    founders = read_founders(str(folder / "reference" / "1000G.EUR.{chrom}"), ["17", "19"])
    z = aligned(founders, folder / "traits" / f"{trait}.tsv.gz")
    assert np.isfinite(z).sum() > 1000
    assert verdict(z, founders.alleles) is None


def test_a_population_with_stronger_ld_is_noticed(height):
    founders, z = height
    rng = np.random.default_rng(2)
    other = draw(drift(make_population(founders), 0.02, 3, rng), 300, rng)
    assert "miss what their neighbours predict" in verdict(z, other)


def test_a_population_with_weaker_ld_is_noticed(height):
    founders, z = height
    rng = np.random.default_rng(2)
    other = draw(drift(make_population(founders), 100, 100, rng), 300, rng)
    assert "no strong LD in the reference" in verdict(z, other)


def test_too_few_variants_give_no_verdict():
    rng = np.random.default_rng(1)
    assert verdict(rng.normal(0, 5, 200), rng.binomial(2, 0.3, (200, 100))) is None
    assert mismatch([]) is None


def test_only_a_gwas_of_a_whole_genome_is_judged_on_fewer_stretches():
    z = np.zeros(1_200_000)
    assert stretches_a_block(z) == 2
    z[50_000:] = np.nan
    assert stretches_a_block(z) == 8
