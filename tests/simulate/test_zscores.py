import numpy as np
import pytest

from benchmarks.simulation.copies import lay_out
from benchmarks.simulation.zscores import draw_z
from twasflow.simulate.founders import Founders
from twasflow.simulate.mosaic import draw, make_population


@pytest.fixture(params=["phased", "unphased"])
def short(request, population):
    founders = population.founders
    rows = np.flatnonzero(founders.sd > 0.4)[:300:5]
    alleles = founders.alleles[rows, :100]
    phased = request.param == "phased"
    alleles = alleles if phased else alleles + founders.alleles[rows, 100:200]
    variants = founders.variants.iloc[rows].reset_index(drop=True)
    return make_population(Founders(variants, alleles, phased), segment_length=3e5)


def test_z_has_the_mean_and_covariance_that_many_peoples_ld_gives(short):
    rng = np.random.default_rng(1)
    ld = np.corrcoef(draw(short, 100_000, rng))
    effects = np.zeros(len(ld))
    effects[[5, 30, 33]] = 8, -6, 4
    z = np.array([draw_z(short, effects / short.founders.sd, rng) for _ in range(4000)])
    assert z.mean(axis=0) == pytest.approx(ld @ effects, abs=0.15)
    assert np.cov(z.T) == pytest.approx(ld, abs=0.09)


def test_copies_of_a_chromosome_are_unlinked(short, genome):
    blocks = genome[1].query("chr == 'chr21'")
    twice, blocks = lay_out(short, blocks, 2)
    variants = twice.founders.variants
    assert variants["id"].is_unique
    assert set("chr" + variants["chrom"]) == set(blocks["chr"]) == {"chr1", "chr2"}
    effects = np.zeros(len(variants))
    effects[59] = 1000
    z = draw_z(twice, effects, np.random.default_rng(1))
    assert np.abs(z[60:]).max() < 5 < z[59]
