"""Untested genes are named at the hits that they weigh."""

import numpy as np
import pandas as pd
import pytest

from twasflow.data.catalogue import Catalogue
from twasflow.data.gwas import LostHits
from twasflow.tables.untested import at_signals, weighed_hits, with_untested

NAMES = ["KEPT", "BY_ID", "BY_PLACE", "FILTERED", "NO_HIT", "TESTED", "FAR"]
MODELS = pd.DataFrame({"gene": NAMES, "symbol": NAMES, "chrom": "22", "start": 1_000_000})
VARIANTS = pd.DataFrame(
    {"id": ["rs1", "rs2", "rs3"], "chrom": "22", "pos": [1_000_000, 1_010_000, 1_020_000]}
)
BLOCKS = pd.DataFrame({"block": ["a", "b"], "chrom": "22", "start": [0, 3e6], "stop": [3e6, 9e6]})
HEAVY = pd.DataFrame(
    [
        (0, 0, None, 0),
        (1, -1, "chr22_5_A_G_b38;RS8", 0),
        (2, -1, "22_1900000_A_G", 1_900_000),
        (3, 1, None, 0),
        (4, 2, None, 0),
        (5, 0, None, 0),
        (6, -1, "rs10", 0),
    ],
    columns=["model", "row", "variant", "pos"],
)
LOST = LostHits(
    variant=["rs8", "rs9", "rs2", "rs10"],
    chrom=np.full(4, 22),
    pos=np.array([1_030_000, 1_900_000, 1_010_000, 8_000_000]),
    row=np.array([-1, -1, 1, -1]),
    z=np.array([-12.0, 11, 10, 7]),
    reason=[""] * 4,
    leads=np.ones(4, bool),
    kept_z=np.zeros(4),
)
SIGNALS = pd.DataFrame(
    {"block": "a", "signal": [1, 2], "chrom": "22", "pos": [1_000_000, 2_300_000]}
)


def hits_of(heavy=HEAVY, lost=LOST):
    untested = MODELS["gene"][MODELS["gene"] != "TESTED"]
    catalogue = Catalogue(MODELS, MODELS.drop_duplicates("gene"), BLOCKS, VARIANTS, [])
    return weighed_hits(catalogue, untested, heavy, np.array([9, np.nan, 5]), lost)


def test_a_hit_counts_whether_or_not_the_analysis_has_it():
    assert hits_of()[["gene", "variant", "pos", "z", "in_genotypes"]].to_numpy().tolist() == [
        ["BY_ID", "rs8", 1_030_000, -12, False],
        ["BY_PLACE", "rs9", 1_900_000, 11, False],
        ["FILTERED", "rs2", 1_010_000, 10, True],
        ["KEPT", "rs1", 1_000_000, 9, True],
        ["FAR", "rs10", 8_000_000, 7, False],
    ]
    assert hits_of(lost=None)["gene"].tolist() == ["KEPT"]


def test_each_is_named_at_its_signal_or_else_in_its_block():
    hits = at_signals(hits_of(), SIGNALS, BLOCKS)
    assert hits.query("signal == 0")[["block", "gene"]].to_numpy().tolist() == [["b", "FAR"]]
    table = with_untested(SIGNALS, hits)
    assert table["untested"].tolist() == ["BY_ID,FILTERED,KEPT", "BY_PLACE"]
    assert table["untested_variants"].tolist() == ["rs8,rs2,rs1", "rs9"]


@pytest.mark.parametrize("n_signals", [0, 2])
@pytest.mark.parametrize("n_weights", [0, 7])
def test_with_nothing_to_match(n_signals, n_weights):
    hits = at_signals(hits_of(HEAVY[:n_weights]), SIGNALS[:n_signals], BLOCKS)
    assert len(hits) == (5 if n_weights else 0)
    named = with_untested(SIGNALS[:n_signals], hits)["untested"]
    assert named.notna().tolist() == [bool(n_weights)] * n_signals
