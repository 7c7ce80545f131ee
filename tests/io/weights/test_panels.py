import gzip
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

from twasflow.data import panel as panel_module
from twasflow.data.chromosomes import AUTOSOMES
from twasflow.errors import InputError
from twasflow.io.weights import builder, panel_files
from twasflow.io.weights.read import read_panel
from twasflow.settings import PanelFile
from twasflow.workflow.jobs import weights_used
from weight_files import (
    align,
    make_variants,
    make_weights,
    write_database,
    write_focus,
    write_fusion,
    write_predictdb,
    write_rdat,
    write_table,
)

ALLELES = ["effect_allele", "other_allele"]


@pytest.fixture
def variants():
    return make_variants()


@pytest.fixture
def weights(variants):
    return make_weights(variants)


@pytest.fixture
def expected(variants, weights):
    matrix = np.zeros((6, len(variants)))
    matrix[weights.index // 5, weights.index] = weights["weight"] * variants["sd"][:30]
    return matrix


def write_tigar(folder, weights, variants):
    names = {"chrom": "CHROM", "pos": "POS", "gene": "TargetID", "weight": "ES", "variant": "ID"}
    names |= {"effect_allele": "ALT", "other_allele": "REF"}
    return write_table(folder, weights.assign(variant=".", beta=9).rename(columns=names))


def write_rsids_only(folder, weights, variants):
    return write_table(folder, weights.drop(columns=["chrom", "pos"]))


WRITERS = [
    write_fusion,
    write_predictdb,
    partial(write_predictdb, var_id=False),
    write_focus,
    partial(write_focus, inference="ElasticNet"),
    write_table,
    write_tigar,
    write_rsids_only,
]


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_gives_the_same_weights(tmp_path, variants, weights, expected, write):
    weights.loc[::3, ALLELES] = weights.loc[::3, ALLELES[::-1]].to_numpy()
    weights.loc[::3, "weight"] *= -1
    path = write(tmp_path, weights.sample(frac=1, random_state=0), variants)
    before = set(tmp_path.iterdir())
    found = align(tmp_path, path, variants, tissue="Liver")
    np.testing.assert_allclose(found.matrix, expected, rtol=1e-14)
    first = found.models.iloc[0]
    assert first[["panel", "model", "gene", "tissue", "modality", "chrom"]].tolist() == [
        *("own", "ENSG00000000000.3", "ENSG00000000000", "Liver", "expression", "22")
    ]
    assert first[["start", "stop"]].tolist() == variants["pos"][[0, 4]].tolist()
    assert first[["n_variants", "present", "status"]].tolist() == [5, 1, "ok"]
    assert set(tmp_path.iterdir()) - before == {tmp_path / "out"}


@pytest.mark.parametrize("write", [write_fusion, write_predictdb, write_table, write_rsids_only])
def test_models_that_cannot_be_tested_keep_a_row(tmp_path, variants, weights, write):
    weights.loc[:4, "weight"] = 0.0
    found = align(tmp_path, write(tmp_path, weights, variants), variants.drop(range(5, 11)))
    assert found.models["status"][:3].tolist() == ["zero_weights", "no_variants_in_genotypes", "ok"]
    assert found.models["n_variants"][:3].tolist() == [0, 5, 5]
    assert 0 < found.models["present"][2] < 1
    assert found.dropped("models") == 2


def test_present_is_the_share_of_squared_standardised_weight(tmp_path, variants, weights, expected):
    found = align(tmp_path, write_fusion(tmp_path, weights, variants), variants.drop(0))
    share = 1 - expected[0, 0] ** 2 / (expected[0] ** 2).sum()
    assert found.models["present"][0] == pytest.approx(share)


def test_an_untested_model_is_placed_on_the_genotypes_build(tmp_path, variants, weights):
    moved = weights.assign(pos=weights["pos"] + 500_000)
    found = align(tmp_path, write_fusion(tmp_path, moved, variants), variants.drop(range(5, 10)))
    assert found.models["start"][1] == weights["pos"][5]
    assert variants["pos"][5] < found.models["anchor"][1] < variants["pos"][9]


def test_fusion_takes_the_smallest_p_or_the_named_method(tmp_path, variants, weights):
    path = write_fusion(tmp_path, weights[:5], variants)
    methods = {"lasso": [0, np.nan, 2, 0, 3], "top1": [1, -5, 4, 0, 0], "blup": [1] * 5}
    performance = {"blup": (np.nan, np.nan), "top1": (0.1, 1e-5), "lasso": (0.4, 1e-4)}
    write_rdat(next(tmp_path.glob("Liver/*")), weights[:5], methods, performance)
    best, named = align(tmp_path, path, variants), align(tmp_path, path, variants, method="LASSO")
    assert (best.matrix[0, :5].tolist(), best.models["r2"][0]) == ([0, -5, 0, 0, 0], 0.1)
    assert (named.matrix[0, :5].tolist(), named.models["r2"][0]) == ([0, 0, 2, 0, 3], 0.4)
    with pytest.raises(InputError, match=r"method_missing.*`method:`"):
        align(tmp_path, path, variants, method="susie")


def test_broken_rdats_have_a_status_until_they_are_most_of_the_panel(tmp_path, variants, weights):
    path = write_fusion(tmp_path, weights, variants)
    files = sorted(tmp_path.glob("Liver/*"))
    files[0].unlink()
    files[1].write_text("<html>Not found</html>")
    write_rdat(files[2], weights[10:15], {"enet": [1] * 5}, None)
    statuses = align(tmp_path, path, variants).models["status"].tolist()
    assert statuses[:4] == ["missing_file", "unreadable_file", "no_cv_performance", "ok"]
    assert align(tmp_path, path, variants, method="enet").models["status"][2] == "ok"
    assert panel_files(PanelFile("own", str(path)), ["22"]) == [
        str(file) for file in [path, *files[1:]]
    ]
    assert panel_files(PanelFile("own", str(path)), ["21"]) == [str(path)]
    files[3].unlink()
    with pytest.raises(InputError, match=r"Liver.pos: 4 of its 6 models.*missing_file"):
        align(tmp_path, path, variants)


def test_a_truncated_rdat_is_never_read_in_part(tmp_path, variants, weights):
    path = write_fusion(tmp_path, weights[:10], variants)
    file = sorted(tmp_path.glob("Liver/*"))[0]
    whole = file.read_bytes()
    for size in range(0, len(whole) - 12, 13):
        file.write_bytes(whole[:size])
        panel = read_panel(PanelFile("own", str(path), method="enet"), ["22"])
        assert panel.models[0].status == "unreadable_file"


def test_an_allele_that_r_read_as_true_is_t(tmp_path, variants, weights):
    variants.loc[0, ALLELES] = ["T", "C"]
    rows = weights[:1].assign(effect_allele=True, other_allele="C")
    assert align(tmp_path, write_fusion(tmp_path, rows, variants), variants).matrix[0, 0] != 0


@pytest.mark.parametrize("folder", ["", "Liver\\", "/elsewhere/Liver/", "./Liver/"])
def test_wgt_is_found_with_or_without_its_folder(tmp_path, variants, weights, expected, folder):
    path = write_fusion(tmp_path, weights, variants)
    path.write_text(path.read_text().replace("Liver/", folder))
    np.testing.assert_allclose(align(tmp_path, path, variants).matrix, expected)


def test_a_pos_may_hold_several_panels_and_several_models_of_a_gene(tmp_path, variants, weights):
    path = write_fusion(tmp_path, weights[:15], variants)
    a, b, c = (f"Liver/{file.name}" for file in sorted(tmp_path.glob("Liver/*")))
    rows = [f"Liver {a} TP53", f"Liver {a} TP53", f"Liver {b} TP53", f"Lung {c} TP53"]
    path.write_text("PANEL WGT ID CHR\n" + "".join(f"{row} chr22\n" for row in rows))
    assert align(tmp_path, path, variants).models[["tissue", "model", "gene"]].values.tolist() == [
        ["Liver", "ENSG00000000000.3", "TP53"],
        ["Liver", "ENSG00000000001.3", "TP53"],
        ["Lung", "TP53", "TP53"],
    ]


def test_listing_a_panels_files_loads_no_heavy_library(tmp_path, variants, weights):
    code = (
        "import sys; from twasflow.io.weights import panel_files;"
        "from twasflow.settings import PanelFile; source = PanelFile('own', sys.argv[1]);"
        "print(len(panel_files(source, ['22'])), {'pandas', 'pyarrow'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, write_fusion(tmp_path, weights, variants)]
    assert subprocess.check_output(command, text=True) == "7 set()\n"


def test_a_file_of_many_tissues_gives_all_or_the_one_named(tmp_path, variants, weights, expected):
    path = write_focus(tmp_path, weights, variants, tissues=("Lung", "NA"))
    assert align(tmp_path, path, variants).models["tissue"].tolist() == ["Lung"] * 6 + ["NA"] * 6
    np.testing.assert_allclose(align(tmp_path, path, variants, tissue="lung").matrix, expected)
    with pytest.raises(InputError, match="tissues Lung, NA, but not Liver"):
        align(tmp_path, path, variants, tissue="Liver")


def test_a_row_twice_counts_once_and_two_weights_drop_both(tmp_path, variants, weights, expected):
    turned = weights.loc[[1]].assign(weight=-weights["weight"][1], variant=".")
    turned[ALLELES] = turned[ALLELES[::-1]].to_numpy()
    table = pd.concat([weights, weights[:1], turned, weights[5:6].assign(weight=0.01)])
    found = align(tmp_path, write_table(tmp_path, table), variants)
    expected[1, 5] = 0
    np.testing.assert_allclose(found.matrix, expected)
    assert (found.dropped("repeated_weights"), found.dropped("conflicting_weights")) == (2, 2)
    assert found.models["n_variants"][0] == 5


def test_tissues_in_a_column_of_another_name_stop(tmp_path, variants, weights):
    table = pd.concat([weights.assign(cell="B"), weights.assign(cell="T", weight=1)])
    with pytest.raises(InputError, match=r"two weights.*`tissue`"):
        align(tmp_path, write_table(tmp_path, table), variants)


@pytest.fixture
def genome(variants):
    """Weights on three chromosomes, of which the genotypes have two."""
    others = [make_variants(chrom=str(chrom), seed=chrom) for chrom in (1, 21)]
    parts = [make_weights(part) for part in (*others, variants)]
    weights = pd.concat(part.assign(gene=part["chrom"] + part["gene"]) for part in parts)
    return weights, pd.concat([others[1], variants])


@pytest.mark.parametrize(
    ("write", "chromosomes", "rows"),
    [
        (write_table, ["22"], {("22", "ok")}),
        (write_table, ["1", "22"], {("1", "chromosome_not_in_genotypes"), ("22", "ok")}),
        (write_table, ["1"], {("1", "chromosome_not_in_genotypes")}),
        (write_table, ["5"], set()),
        (
            write_rsids_only,
            AUTOSOMES,
            {("", "no_variants_in_genotypes"), ("21", "ok"), ("22", "ok")},
        ),
    ],
)
def test_rows_are_those_on_the_chosen_chromosomes(tmp_path, genome, write, chromosomes, rows):
    weights, variants = genome
    models = align(tmp_path, write(tmp_path, weights, variants), variants, chromosomes).models
    assert set(zip(models["chrom"].fillna(""), models["status"], strict=True)) == rows
    assert len(models) == 6 * len(rows)


def test_unplaced_models_of_a_whole_genome_are_not_on_one_chromosome(tmp_path, genome, variants):
    found = align(tmp_path, write_rsids_only(tmp_path, genome[0], None), variants)
    assert (len(found.models), found.dropped("unplaced_models")) == (6, 12)


def test_weights_on_another_chromosome_are_counted_and_left_out(tmp_path, genome):
    weights, variants = genome
    table = pd.concat([weights[30:31].assign(weight=1e-3), weights[60:65]]).assign(gene="TP53")
    found = align(tmp_path, write_table(tmp_path, table), variants, ["21", "22"])
    assert np.flatnonzero(found.matrix).tolist() == list(range(200, 205))
    assert found.dropped("other_chromosome_weights") == 1


def test_hardly_any_overlap_stops_and_shows_ids(tmp_path, variants, weights):
    weights["variant"] += "000"
    with pytest.raises(
        InputError, match=r"hardly any overlap.*rs2000.*rs2 at 22:.*dense reference"
    ):
        align(tmp_path, write_rsids_only(tmp_path, weights, variants), variants)


def test_a_panel_with_positions_on_another_build_needs_a_chain(
    tmp_path, variants, weights, expected
):
    path = write_table(tmp_path, weights.assign(variant=".", pos=weights["pos"] - 7))
    with pytest.raises(InputError, match=r"build \(GRCh37\).*liftover:"):
        align(tmp_path, path, variants)
    chain = tmp_path / "a.chain"
    chain.write_text("chain 1 22 900000 + 0 800000 22 900000 + 7 800007 1\n800000\n")
    np.testing.assert_allclose(
        align(tmp_path, path, variants, liftover=str(chain)).matrix, expected
    )


@pytest.mark.parametrize(
    ("form", "modality"),
    [
        ("intron_22_100_20{}", "expression"),
        ("chr22:100:20{}:clu_7", "splicing"),
        ("SeqId_1000{}_28", "protein"),
        ("P0523{}", "protein"),
        ("PROT{}", "protein"),
        ("ENST0000070000{}.1", "expression"),
        ("NM_00012{}.3", "expression"),
    ],
)
def test_ids_that_are_not_genes_need_a_gene_map(tmp_path, variants, weights, form, modality):
    path = write_table(tmp_path, weights.assign(gene=[form.format(row // 5) for row in range(30)]))
    with pytest.raises(InputError, match=r"are not genes.*`gene_map:`"):
        align(tmp_path, path, variants, modality=modality)
    genes = [(0, "ENSG1.5"), (1, "ENSG1"), (2, "ENSG2"), (3, "ENSG3"), (4, "ENSG3"), (4, "ENSG4")]
    lines = "".join(f"{gene},{form.format(model)}\n" for model, gene in genes)
    (tmp_path / "map.csv").write_text("Gene,Model\n" + lines)
    found = align(tmp_path, path, variants, modality=modality, gene_map=str(tmp_path / "map.csv"))
    assert found.models["gene"][:4].tolist() == ["ENSG1", "ENSG1", "ENSG2", "ENSG3"]
    assert found.models["status"][3:].tolist() == ["ok", "several_genes", "no_gene"]
    assert found.models["model"][0] == form.format(0)
    (tmp_path / "map.csv").write_text("model,gene\nother,ENSG1\n")
    with pytest.raises(InputError, match="no_gene"):
        align(tmp_path, path, variants, gene_map=str(tmp_path / "map.csv"))


def test_a_protein_panel_named_by_gene_needs_no_map(tmp_path, variants, weights):
    for genes in (weights["gene"], np.repeat(["IL6", "HLA-B", "C1orf12", "C3", "APOE", "F2"], 5)):
        path = write_table(tmp_path, weights.assign(gene=genes))
        assert align(tmp_path, path, variants, modality="protein").models["gene"].nunique() == 6


@pytest.mark.parametrize(
    "options",
    [
        {"sep": ",", "lineterminator": "\r\n", "encoding": "utf-8-sig"},
        {"sep": ";", "decimal": ","},
        {"sep": " ", "compression": "gzip"},
        {"sep": ",", "quoting": 1},
    ],
)
def test_a_table_reads_the_same_however_saved(tmp_path, variants, weights, expected, options):
    path = write_table(tmp_path, weights.assign(chrom="chr22").rename(columns=str.upper), **options)
    np.testing.assert_allclose(align(tmp_path, path, variants).matrix, expected)


def test_small_batches_change_nothing(tmp_path, variants, weights, expected, monkeypatch):
    monkeypatch.setattr("twasflow.io.batches.BATCH_CHARACTERS", 150)
    monkeypatch.setattr(builder, "_MERGE_AFTER", 4)
    monkeypatch.setattr(panel_module, "_WEIGHTS_AT_ONCE", 7)
    table = pd.concat([weights.assign(tissue="A"), weights.assign(tissue="B")])
    path = write_table(tmp_path, table.sample(frac=1, random_state=1))
    np.testing.assert_allclose(align(tmp_path, path, variants).matrix, np.vstack([expected] * 2))
    monkeypatch.setattr(builder, "MAX_WEIGHTS", 59)
    with pytest.raises(InputError, match="more than 59 weights"):
        align(tmp_path, path, variants)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: b"", "empty"),
        (lambda text: text.splitlines()[0], "no rows"),
        (lambda text: gzip.compress(text)[:-40], "truncated"),
        (lambda text: text.replace(b"other_allele", b"x"), "no column other_allele"),
        (lambda text: text + b"G\trs1\t22\t5\tA\tC\tbig\n", "weight holds 'big'"),
        (lambda text: text + b"G\trs1\t22\t5\tA\tC\tInf\n", "weight holds 'Inf'"),
        (lambda text: text + b"G\trs1\t22\t5.5\tA\tC\t1\n", "not a position"),
        (lambda text: text + b"\trs1\t22\t5\tA\tC\t1\n", "has no gene"),
        (lambda text: text.replace(b"\t22\t", b"\tNC_22\t"), "no model is on a chromosome"),
    ],
)
def test_a_bad_table_stops_with_its_cause(tmp_path, variants, weights, spoil, message):
    path = write_table(tmp_path, weights)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=f"weights.tsv: .*{message}"):
        align(tmp_path, path, variants)
    assert not (tmp_path / "out" / "panel.npz").exists()


def test_a_bad_database_stops_with_its_cause(tmp_path, variants, weights):
    path = write_predictdb(tmp_path, weights)
    path.write_bytes(path.read_bytes()[:-4096])
    bad = {
        "truncated or damaged": path,
        "neither PredictDB's": write_database(tmp_path / "a.db", other=weights),
        "no column varID": write_database(tmp_path / "b.db", weights=weights),
    }
    for message, path in bad.items():
        with pytest.raises(InputError, match=message):
            align(tmp_path, path, variants)


@pytest.mark.parametrize("write", [write_fusion, write_predictdb, write_focus, write_table])
def test_a_sample_has_whole_models(tmp_path, variants, weights, write):
    source = PanelFile("own", str(write(tmp_path, weights, variants)))
    assert read_panel(source, ["22"], limit_models=2).indptr.tolist() == [0, 5, 10]


def test_weights_used_lists_aligned_weights_with_text_kept_as_text(tmp_path, variants, weights):
    names = ["007", "<b>", "=1+1", "NA", 'a"b', "a;b"]
    table = weights.assign(gene=np.repeat(names, 5), tissue="NA")
    genotypes = variants.rename(columns=dict(zip(ALLELES, ALLELES[::-1], strict=True))).drop(29)
    assert align(tmp_path, write_table(tmp_path, table), genotypes).models["gene"].tolist() == names
    out = tmp_path / "out"
    weights_used.run(
        panel_models=[str(out / "models.parquet")] * 2,
        panel_weights=[str(out / "weights.npz")] * 2,
        panel_values=[str(out / "model_values.npy")] * 2,
        fits=[],
        trained=False,
        variants=str(out / "variants.parquet"),
        output=str(out / "used.tsv.gz"),
    )
    used = pd.read_csv(out / "used.tsv.gz", sep="\t", keep_default_na=False)
    assert len(used) == 58
    used, table = used[:29], table[:29]
    assert used["model"].tolist() == table["gene"].replace("=1+1", "'=1+1").tolist()
    assert (
        used[["tissue", "variant", "pos"]].values.tolist()
        == table[["tissue", "variant", "pos"]].values.tolist()
    )
    assert used["effect_allele"].tolist() == table["other_allele"].tolist()
    np.testing.assert_allclose(used["weight"], -table["weight"], rtol=1e-9)
    np.testing.assert_allclose(used["standardised_weight"], used["weight"] * variants["sd"][:29])


def test_one_shared_weight_in_thirty_is_no_overlap(tmp_path, variants, weights):
    weights.loc[1:, "variant"] += "000"
    with pytest.raises(InputError, match="1 of its 30 weights"):
        align(tmp_path, write_table(tmp_path, weights.drop(columns="pos")), variants)


def test_a_pos_row_with_no_chromosome_takes_its_files(tmp_path, variants, weights, expected):
    path = write_fusion(tmp_path, weights, variants)
    path.write_text(path.read_text().replace(" 22 ", " NA ", 1))
    np.testing.assert_allclose(align(tmp_path, path, variants).matrix, expected)


def test_models_on_other_contigs_are_counted(tmp_path, variants, weights):
    weights.loc[:4, "chrom"] = "chr22_KI270879v1_alt"
    found = align(tmp_path, write_table(tmp_path, weights), variants)
    assert (len(found.models), found.dropped("contigs")) == (5, 1)


def test_a_no_break_space_does_not_split_a_model(tmp_path, variants, weights, expected):
    path = write_table(tmp_path, weights.assign(tissue=["Whole Blood", "Whole\xa0Blood"] * 15))
    np.testing.assert_allclose(align(tmp_path, path, variants).matrix, expected)
