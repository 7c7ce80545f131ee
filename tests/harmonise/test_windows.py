import numpy as np
import pandas as pd
from scipy import sparse

from twasflow.constants import CONSTANTS
from twasflow.harmonise.windows import WindowBuilder, home_blocks, weight_shares

# A variant every 50 kb up to 6 Mb. The last block has none, and 4 Mb to 6 Mb is in no block.
POSITIONS = 50_000 * np.arange(120)
BOUNDS = np.array([[0, 2_000_000], [2_000_000, 4_000_000], [9_000_000, 9_500_000]])


def matrix(models):
    dense = np.zeros((len(models), len(POSITIONS)))
    for row, weights in enumerate(models):
        dense[row, list(weights)] = list(weights.values())
    return sparse.csr_array(dense)


def homes(models, genes):
    return list(home_blocks(weight_shares(matrix(models), POSITIONS, BOUNDS), np.array(genes)))


def builder(models, genes, rare=()):
    weights = matrix(models)
    minor_counts = np.where(np.isin(np.arange(120), rare), 2, 100)
    variants = pd.DataFrame({"frequency": 0.5, "sd": 1.0, "minor_count": minor_counts})
    table = pd.DataFrame({"gene": genes, "home": homes(models, genes), "chrom": "1"})
    table[["tissue_number", "r2", "hsq", "n", "present", "gene_row", "start", "stop", "tss"]] = 1
    table[["gene_type", "placed_by"]] = "protein_coding", "panel"
    near = weight_shares(
        weights, POSITIONS, BOUNDS + np.array([-CONSTANTS.margin_bases, CONSTANTS.margin_bases])
    )
    return WindowBuilder(variants, POSITIONS, table, weights, near, BOUNDS, [False] * 3)


def test_a_block_holds_its_start_but_not_its_stop():
    assert homes([{39: 1}, {40: 1}, {80: 1}, {}], [0, 1, 2, 3]) == [0, 1, -1, -1]


def test_a_genes_models_count_alike_whatever_their_scale():
    assert homes([{10: 1000}, {50: 0.1}, {60: -0.1}], [0, 0, 0]) == [1, 1, 1]


def test_a_tie_goes_to_the_first_block():
    assert homes([{39: 0.3, 41: -0.3}], [0]) == [0]


def test_a_window_holds_whole_models_and_its_neighbours_genes():
    models = [{10: 2, 110: 1}, {41: 1}, {70: 1}, {60: 1}]
    window = builder(models, [0, 1, 1, 2]).build(0)
    assert list(window.models) == [0, 1, 2]
    assert list(window.home) == [True, False, False]
    assert list(window.variants[window.in_block]) == list(range(40))
    whole = np.zeros((120, 3))
    whole[window.variants] = window.weights(np.ones(3, dtype=bool))
    np.testing.assert_array_equal(whole.T, matrix(models[:3]).toarray())
    assert (window.tiles[window.weighted] >= 0).all()


def test_a_rare_variant_stays_only_if_it_has_weight():
    window = builder([{10: 1}], [0], rare=[10, 11]).build(0)
    assert 11 not in window.variants
    assert list(window.variants[~window.informative]) == [10]


def test_only_a_block_without_variants_has_no_window():
    windows = builder([{10: 1}], [0])
    assert len(windows.build(1).models) == 0
    assert windows.build(2) is None
