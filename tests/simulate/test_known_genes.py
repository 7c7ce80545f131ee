import pandas as pd
import pytest

from benchmarks.known_genes.__main__ import main
from benchmarks.known_genes.scoring import likely_false, measure, ranked
from twasflow.errors import InputError

TRUTH = pd.DataFrame(
    [
        ("eqtl1", "G1", "A", 100, 200),
        ("eqtl1", "G5", "E", 900, 990),
        ("pqtl1", "G2", "B", 100, 200),
    ],
    columns=["trait", "gene", "symbol", "start", "stop"],
).assign(chrom="22", todays_id=["G1", "G5", "N2"])
GENES = pd.DataFrame(
    [
        *[
            ("eqtl1", "G1", "A", 0.99, 0.01),
            ("eqtl1", "G2", "B", 0.6, 0.2),
            ("eqtl1", "G3", "C", 0.1, 0.5),
        ],
        *[("pqtl1", "G1", "A", 0.97, 0.03), ("pqtl1", "G2", "B", 0.92, 0.055)],
    ],
    columns=["trait", "gene", "symbol", "pip", "q"],
).assign(chrom="22", start=150, stop=160)


def test_a_gene_is_true_only_for_its_own_trait(tmp_path):
    with pytest.raises(InputError, match="--loci"):
        main(["--loci", str(tmp_path), "--workdir", str(tmp_path)])
    genes = ranked(GENES, TRUTH)
    assert list(measure(genes, TRUTH).values()) == [0.333, 2, 1, 4, 0.87, 0.5, 0.667, 2]
    false = likely_false(genes, TRUTH)[["symbol", "symbol_known", "pip_known"]]
    assert false.to_numpy().tolist() == [["A", "B", 0.92], ["B", "A", 0.99]]


def test_the_order_of_tied_genes_does_not_change_a_top_list():
    genes = ranked(GENES, TRUTH).iloc[[0] * 400 + [3] * 400].assign(rank=-1).reset_index(drop=True)
    assert measure(genes, TRUTH)["true_in_top_400"] == 200


def test_either_id_of_a_known_gene_is_right():
    renamed = GENES.assign(gene=["G1", "G2", "G3", "G1", "N2"])
    assert measure(ranked(renamed, TRUTH), TRUTH) == measure(ranked(GENES, TRUTH), TRUTH)
