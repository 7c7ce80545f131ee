from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress

from benchmarks.simulation.eqtls import write_eqtls
from twasflow.simulate.donors import recruit_donors, write_donors
from twasflow.simulate.expression import simulate_shared_expression
from twasflow.simulate.genes import place_genes
from twasflow.simulate.plink import Sample


@pytest.fixture(scope="module")
def shared(population):
    rng = np.random.default_rng(1)
    genes = place_genes(population.founders, 100, rng)
    return simulate_shared_expression(population.founders, genes, ["a", "b"], rng)


def test_neighbours_share_eqtls_that_are_active_in_some_tissues(shared, cohort):
    eqtls = pd.Series(shared.active_eqtls)
    assert 0.15 < eqtls.duplicated().mean() < 0.4
    tissues = np.count_nonzero(shared.effects, axis=1)
    assert 0.35 < np.mean(tissues[tissues > 0] == 1) < 0.65
    for gene, tissue in np.argwhere(shared.heritable):
        genetic = shared.effects[gene, tissue] @ cohort.read(shared.eqtls[gene, tissue])
        assert genetic.var() == pytest.approx(shared.heritability[gene, tissue], rel=0.3)


@pytest.mark.parametrize("name", ["eqtls.parquet", "eqtls.tsv"])
def test_the_table_holds_regressions_on_the_donors_files(population, shared, tmp_path, name):
    rng = np.random.default_rng(2)
    donors = recruit_donors(population, shared, {"b": 150, "a": 90}, rng)
    typed = rng.random(len(donors.typed)) < 0.8
    donors = replace(donors, typed=typed, measured=np.arange(len(donors.measured)) % 10 == 0)
    write_eqtls(tmp_path / name, donors)
    write_donors(tmp_path, donors)
    path = tmp_path / name
    table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, sep="\t")
    assert table["gene"].nunique() == donors.measured.sum()
    ids = pd.Index(pd.read_csv(tmp_path / "donors.bim", sep="\t", header=None)[1])
    assert table["variant"].isin(ids).all()
    for row in table.sample(20, random_state=1).itertuples():
        bed = pd.read_csv(tmp_path / "expression" / f"{row.tissue}.bed", sep="\t", index_col=3)
        levels = bed.loc[row.gene].iloc[3:].to_numpy(float)
        (counts,) = Sample(tmp_path / "donors", 150).read(ids.get_indexer([row.variant]))
        fit = linregress(counts[: row.n], levels)
        assert row.z == pytest.approx(fit.slope / fit.stderr, abs=0.01)
