"""Published weight sets as their makers write them, and tables that only look like weights."""

import numpy as np
import pandas as pd
import pytest

from twasflow.data.sites import CHROMOSOME_BASES
from twasflow.errors import InputError
from twasflow.io.chain import read_chain
from twasflow.io.weights import panel_files
from twasflow.settings import PanelFile
from weight_files import (
    align,
    make_variants,
    make_weights,
    write_database,
    write_focus,
    write_fusion,
    write_rdat,
    write_table,
)

ALLELES = ["effect_allele", "other_allele"]
VARIANTS = make_variants()
WEIGHTS = make_weights(VARIANTS)
EXPECTED = np.zeros((6, len(VARIANTS)))
EXPECTED[WEIGHTS.index // 5, WEIGHTS.index] = WEIGHTS["weight"] * VARIANTS["sd"][:30]
Z = [1.0, -5.0, 4.0, 0.5, -2.0]


def one_model(folder, methods, performance, **more):
    path = write_fusion(folder, WEIGHTS[:5], VARIANTS)
    write_rdat(next(folder.glob("Liver/*")), WEIGHTS[:5], methods, performance, **more)
    return path


def test_fusion_matches_parts_of_the_names_of_methods_and_rows(tmp_path):
    performance = {"lasso": (0.1, 1e-3, 0.2, 1e-4), "top1.as": (0.3, 1e-9, 0.01, 0.1)}
    rows = ["as.rsq", "as.pval", "rsq", "pval"]
    path = one_model(tmp_path, {"lasso": [1] * 5, "top1.as": Z}, performance, scores=rows)
    found = align(tmp_path, path, VARIANTS)
    assert found.matrix[0, :5].tolist() == [0, -5, 0, 0, 0]
    assert found.models[["method", "r2", "n_variants"]].values.tolist() == [["top1.as", 0.3, 1]]


def test_top1_is_the_best_variant_that_the_genotypes_have(tmp_path):
    path = one_model(tmp_path, {"top1": Z}, {"top1": (0.1, 1e-5)})
    found = align(tmp_path, path, VARIANTS.drop(1))
    assert found.matrix[0, :4].tolist() == [0, 4, 0, 0]
    assert found.models["present"][0] == pytest.approx(16 / 25)


def test_focus_copy_of_top1_is_one_variant(tmp_path):
    path = write_focus(tmp_path, WEIGHTS, VARIANTS, inference="top1")
    assert align(tmp_path, path, VARIANTS).models["n_variants"].tolist() == [1] * 6


def test_a_fusion_model_keeps_its_z_scores_sample_size_and_heritability(tmp_path):
    methods = {"top1": Z, "lasso": [0, 1, 0, 0, 0]}
    path = one_model(tmp_path, methods, {"lasso": (0.1, 1e-5)}, hsq=[0.3, 0.05], N_tot=[243])
    turned = VARIANTS.copy()
    turned.loc[2, ALLELES] = turned.loc[2, ALLELES[::-1]].to_numpy()
    found = align(tmp_path, path, turned.drop(0), n=99)
    np.testing.assert_array_equal(found.z[0, :5], [-5, -4, 0.5, -2, np.nan])
    assert found.models[["n", "hsq", "r2"]].values.tolist() == [[243, 0.3, 0.1]]


@pytest.mark.parametrize("top1", [[0, -5, 0, 0, 0], [0.01, -0.2, 0.1, 0.03, 0.05], [np.nan] * 5])
def test_a_top1_column_that_is_not_all_z_scores_is_left_alone(tmp_path, top1):
    path = one_model(tmp_path, {"top1": top1, "lasso": [1] * 5}, {"lasso": (0.1, 1e-5)})
    found = align(tmp_path, path, VARIANTS, n=99)
    assert np.isnan(found.z).all()
    assert found.models["n"][0] == 99


def test_the_models_of_a_pos_may_be_in_any_folder(tmp_path):
    path = write_fusion(tmp_path, WEIGHTS, VARIANTS)
    path.write_text(path.read_text().replace("Liver/", ""))
    folder = (tmp_path / "Liver").rename(tmp_path / "Protein_weights")
    with pytest.raises(InputError, match="`weights_dir:`"):
        align(tmp_path, path, VARIANTS)
    found = align(tmp_path, path, VARIANTS, weights_dir=str(folder))
    np.testing.assert_allclose(found.matrix, EXPECTED)
    assert len(panel_files(PanelFile("own", str(path), weights_dir=str(folder)), ["22"])) == 7


def test_otters_weights_need_their_scale(tmp_path):
    table = WEIGHTS.assign(weight=WEIGHTS["weight"] * VARIANTS["sd"][:30]).drop(columns="variant")
    table.columns = ["TargetID", "CHROM", "POS", "A1", "A2", "ES"]
    path = write_table(tmp_path, table)
    with pytest.raises(InputError, match=r"OTTERS.*`scale: standardised`"):
        align(tmp_path, path, VARIANTS)
    found = align(tmp_path, path, VARIANTS, scale="standardised")
    np.testing.assert_allclose(found.matrix, EXPECTED)


def test_a_focus_method_in_free_text_needs_its_scale(tmp_path):
    path = write_focus(tmp_path, WEIGHTS, VARIANTS, inference="JTI")
    with pytest.raises(InputError, match=r"'jti'.*`scale: per_allele`"):
        align(tmp_path, path, VARIANTS)
    np.testing.assert_allclose(align(tmp_path, path, VARIANTS, scale="per_allele").matrix, EXPECTED)


def test_padded_weights_are_numbers(tmp_path):
    names = {"variant": "rsid", "effect_allele": "eff_allele", "other_allele": "ref_allele"}
    table = WEIGHTS.assign(weight=WEIGHTS["weight"].map("{:25.17f}".format)).rename(columns=names)
    path = write_database(tmp_path / "jti.db", weights=table, sample_info={"n_samples": [208]})
    found = align(tmp_path, path, VARIANTS)
    np.testing.assert_allclose(found.matrix, EXPECTED)
    assert set(found.models["n"]) == {208}


@pytest.mark.parametrize("tests", [["se", "pvalue"], ["z"], ["pval_nominal"]])
@pytest.mark.parametrize("effect", ["beta", "slope", "weight"])
def test_marginal_effects_are_not_weights(tmp_path, tests, effect):
    table = make_weights(VARIANTS, genes=4, size=50).rename(columns={"weight": effect})
    table[tests] = np.random.default_rng(0).random((200, len(tests)))
    with pytest.raises(InputError, match=r"marginal eQTL effects.*`eqtls:`"):
        align(tmp_path, write_table(tmp_path, table), VARIANTS)


def test_a_models_own_p_value_is_no_marginal_test(tmp_path):
    table = make_weights(VARIANTS, genes=4, size=50).assign(pval=np.repeat([1, 2, 3, 4], 50) / 1e4)
    assert align(tmp_path, write_table(tmp_path, table), VARIANTS).models["n_variants"][0] == 50


def test_a_table_gives_its_number_of_donors_however_written(tmp_path):
    found = align(tmp_path, write_table(tmp_path, WEIGHTS.assign(n="1,264", h2=0.3)), VARIANTS)
    assert found.models[["n", "hsq"]].drop_duplicates().values.tolist() == [[1264, 0.3]]


def test_columns_can_be_named_and_alleles_turned(tmp_path):
    table = WEIGHTS.assign(beta=1)
    table.columns = ["probe", "marker", "chrom", "pos", "A2", "A1", "w", "beta"]
    path = write_table(tmp_path, table)
    columns = {"gene": "probe", "variant": "marker", "weight": "W", "effect_allele": "A2"}
    np.testing.assert_allclose(align(tmp_path, path, VARIANTS, columns=columns).matrix, EXPECTED)
    with pytest.raises(InputError, match=r"no column 'x'.*`columns.weight`"):
        align(tmp_path, path, VARIANTS, columns=columns | {"weight": "x"})


@pytest.mark.parametrize(
    ("name", "notes", "pattern"),
    [
        ("{gene}.txt", "", "{gene}.txt"),
        ("{gene}.txt", "", ""),
        ("OPGS{i}.txt", "##SCORE\n#omicspred_id=OPGS{i}\n#pgs_name={gene}\n", "OPGS*.txt"),
        ("OPGS{i}.txt", "#pgs_name=OID{i}\n#trait_mapped=A ({gene})|a (P0593{i})\n", "*"),
    ],
)
def test_a_file_for_each_model(tmp_path, name, notes, pattern):
    (tmp_path / "scores").mkdir()
    (tmp_path / "scores" / "README.txt").write_text("Scores\n")
    for i, (gene, rows) in enumerate(WEIGHTS.groupby("gene")):
        rows = rows.drop(columns="gene")
        rows.columns = ["rsID", "chr_name", "chr_position", *ALLELES, "effect_weight"]
        text = notes.format(i=i, gene=gene) + rows.to_csv(sep="\t", index=False)
        (tmp_path / "scores" / name.format(i=i, gene=gene)).write_text(text)
    found = align(tmp_path, tmp_path / "scores" / pattern, VARIANTS)
    np.testing.assert_allclose(found.matrix, EXPECTED)
    assert found.models["gene"].tolist() == [f"ENSG{number:011}" for number in range(6)]


def test_a_table_may_be_split_by_chromosome(tmp_path):
    other = make_variants(chrom="21", seed=1)
    WEIGHTS.to_csv(tmp_path / "CHR22.csv", index=False)
    make_weights(other, genes=1).assign(gene="APP").to_csv(tmp_path / "CHR21.csv", index=False)
    found = align(tmp_path, tmp_path / "CHR{chrom}.csv", pd.concat([other, VARIANTS]), ["21", "22"])
    assert found.models["chrom"].tolist() == ["21"] + ["22"] * 6


def test_a_panel_that_the_genotypes_mostly_cannot_test_stops(tmp_path):
    path = write_table(tmp_path, WEIGHTS.assign(weight=1 / VARIANTS["sd"][:30]), float_format="%g")
    sparse = VARIANTS.drop([*range(10), 10, 11, 12, 13, 15, 16, 17, 18])
    with pytest.raises(InputError, match=r"only 2 of its 6 models.*none of its.*`min_tested:`"):
        align(tmp_path, path, sparse)
    assert len(align(tmp_path, path, sparse, min_tested=0.3).models) == 6


def test_a_chain_that_lists_each_alignment_twice_lifts(tmp_path):
    chain = "chain 1 {} 900000 + 0 800000 {} 900000 + 7 800007 1\n800000\n\n"
    (tmp_path / "a.chain").write_text(chain.format("22", "22") + chain.format("chr22", "chr22"))
    site = np.array([22 * CHROMOSOME_BASES + 100])
    assert read_chain(tmp_path / "a.chain")(site)[0] == site + 7


def test_a_table_with_no_header_and_its_alleles_in_the_id(tmp_path):
    spelt = WEIGHTS[["chrom", "pos", *ALLELES]].astype(str).agg("_".join, axis=1)
    path = tmp_path / "bare.txt"
    WEIGHTS[["gene", "weight"]].assign(id=spelt).to_csv(path, sep=" ", header=False, index=False)
    with pytest.raises(InputError, match="no header"):
        align(tmp_path, path, VARIANTS)
    columns = {"gene": "1", "weight": "2", "variant": "3", "alleles_effect_first": "3", "n": "none"}
    np.testing.assert_allclose(align(tmp_path, path, VARIANTS, columns=columns).matrix, EXPECTED)
