import numpy as np
import pytest

from benchmarks.simulation.expression import simulate_expression
from twasflow.simulate.genes import place_genes
from twasflow.simulate.haplotypes import simulate_founders
from twasflow.simulate.mosaic import make_population
from twasflow.simulate.plink import Sample, write_sample


@pytest.fixture(scope="package")
def genome():
    return simulate_founders(["21", "22"], 3, np.random.default_rng(1), 800_000, 4_000)


@pytest.fixture(scope="package")
def population(genome):
    return make_population(genome[0])


@pytest.fixture(scope="package")
def expression(population):
    rng = np.random.default_rng(2)
    genes = place_genes(population.founders, 80, rng)
    return simulate_expression(population.founders, genes, ["a", "b", "c"], rng)


@pytest.fixture(scope="package")
def cohort(population, tmp_path_factory):
    # Not a multiple of four, so the last byte of each variant is padded.
    sample = Sample(tmp_path_factory.mktemp("cohort") / "people", 6001)
    write_sample(sample, population, np.random.default_rng(3))
    return sample
