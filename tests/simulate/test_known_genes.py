import pandas as pd
import pytest

from benchmarks.known_genes.__main__ import main
from benchmarks.known_genes.scoring import measure
from twasflow.errors import InputError

TRUTH = """trait	gene	symbol	chrom	start	stop
eqtl1	G1	A	22	100	200
eqtl1	G5	E	22	900	990
pqtl1	G2	B	22	100	200
"""
GENES = {
    "eqtl1": [("G1", "A", 0.99, 0.01), ("G2", "B", 0.6, 0.2), ("G3", "C", 0.1, 0.5)],
    "pqtl1": [("G1", "A", 0.97, 0.03), ("G2", "B", 0.92, 0.055)],
}


def test_a_gene_is_true_only_for_its_own_trait(tmp_path):
    arguments = ["--loci", str(tmp_path), "--workdir", str(tmp_path)]
    with pytest.raises(InputError, match="--loci"):
        main(arguments)
    (tmp_path / "traits").mkdir()
    (tmp_path / "traits" / "truth.tsv").write_text(TRUTH)
    for trait, rows in GENES.items():
        folder = tmp_path / "current" / "results" / trait
        folder.mkdir(parents=True)
        genes = pd.DataFrame(rows, columns=["gene", "symbol", "pip", "q"])
        for table in ("joint.genes", "focus.genes", "twas"):
            genes.assign(block="22:1-300", z=5).to_csv(folder / f"{table}.tsv", sep="\t")
    assert main(arguments) == 0
    joint = pd.read_csv(tmp_path / "scores.tsv", sep="\t").iloc[0]
    assert joint.tolist() == ["current", "joint", 2, 1, 3, 1, 4, 0.87, 0.5, 2, 2, 2]
    false = pd.read_csv(tmp_path / "likely_false.current.tsv", sep="\t")
    assert false[["symbol", "symbol_known", "pip_known"]].to_numpy().tolist() == [
        ["A", "B", 0.92],
        ["B", "A", 0.99],
    ]
    assert not pd.read_csv(tmp_path / "targets.tsv", sep="\t")["met"][0]


def test_the_order_of_tied_genes_does_not_change_a_top_list():
    genes = pd.DataFrame({"rank": -1, "pip": 1.0, "q": 0, "true": [True] * 50 + [False] * 50})
    assert measure(genes)["true_in_top_50"] == 25
