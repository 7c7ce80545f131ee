"""UK Biobank height, against FUSION's and pyfocus's results on the same files."""

import json

import numpy as np
import pandas as pd
import pytest

from focus_reference import plain_posterior
from in_memory import InMemory
from workflow_runs import height_config, read_result

PANELS = {"GTExv8.EUR.Pancreas": "pancreas", "YFS.BLOOD.RNAARR": "blood"}
KEYS = ["panel", "model"]


@pytest.fixture(scope="module")
def height(tmp_path_factory, real_data):
    return InMemory(tmp_path_factory.mktemp("height"), height_config(real_data))


@pytest.fixture(scope="module")
def gwas(real_data):
    return pd.read_csv(real_data / "gwas" / "ukb_height_chr22.fastGWA.gz", sep="\t")


@pytest.fixture(scope="module")
def twas(height_run):
    return read_result(height_run, "height", "twas")


def test_z_scores_agree_with_fusion(twas, real_data):
    fusion = pd.read_csv(real_data / "expected" / "fusion_height.tsv", sep="\t")
    fusion["panel"] = fusion["panel"].map(PANELS)
    both = twas.merge(fusion, on=KEYS, suffixes=("", "_fusion"), validate="1:1")
    assert (len(twas), len(both)) == (313, len(fusion))
    assert (twas["z"].isna() == (twas["status"] != "ok")).all()
    both = both.dropna(subset=["z", "z_fusion"])
    difference = (both["z"] - both["z_fusion"]).abs()
    whole = both["weights_not_in_gwas"] == 0
    assert len(both) >= 310
    assert whole.sum() == 79
    assert (both["n_imputed"] == both["weights_not_in_gwas"]).all()
    assert difference[whole].max() < 1e-5
    assert both["z"].corr(both["z_fusion"]) >= 0.999
    assert (difference < 0.25).mean() >= 0.95


def test_a_gene_has_one_block_whether_named_by_symbol_or_id(twas):
    assert twas["block"].notna().all()
    assert (twas.groupby("gene")["block"].nunique() == 1).all()
    comt = twas[twas["symbol"] == "COMT"]
    assert sorted(comt["panel"]) == ["blood", "pancreas"]
    assert set(comt["gene"]) == {"ENSG00000093010"}


def test_the_real_gwas_has_no_ld_outliers(height_run):
    assert set(read_result(height_run, "height", "imputed")["reason"]) == {"not_in_gwas"}


def test_only_a_gwas_with_other_ld_is_said_not_to_fit_the_reference(height, gwas, tmp_path):
    # Turning every tenth variant's sign makes the LD that of another population.
    turned = gwas.assign(BETA=gwas["BETA"] * np.where(gwas.index % 10, 1, -1))
    for table, fits in (gwas, True), (turned, False):
        table.drop(columns="AF1").to_csv(tmp_path / "gwas.tsv", sep="\t", index=False)
        height.analyse("fit", tmp_path / "gwas.tsv")
        warnings = height.result("fit", "qc").query("step == 'warning'")["reason"]
        assert warnings.str.contains("another ancestry").any() != fits


def test_focus_weighs_the_risk_regions_and_no_others(height_run, twas):
    blocks = read_result(height_run, "height", "blocks").set_index("block")
    pairs = read_result(height_run, "height", "focus.pairs")
    at_risk = blocks.index[(blocks["lead_p"] < 5e-8) & (blocks["n_models"] > blocks["n_untested"])]
    assert len(blocks) == 24
    assert set(pairs["block"]) == set(at_risk)
    assert set(pairs["gene"]) == set(twas.dropna(subset="z").query("block in @at_risk")["gene"])
    assert pairs["gene"].is_unique
    expected = pairs.groupby("block")["pip"].sum()
    np.testing.assert_allclose(blocks.loc[expected.index, "focus_expected_causal"], expected, 1e-6)
    summary = pd.read_csv(height_run / "results" / "summary.tsv", sep="\t").iloc[0]
    assert summary["focus_credible_genes"] == pairs["in_credible_set"].sum()


def test_the_library_in_memory_gives_the_workflows_table(height, twas):
    pd.testing.assert_frame_equal(height.twas("plain"), twas)


def test_focus_on_all_pairs_is_close_to_enumeration_on_the_recorded_blocks(height, real_data):
    """Their z-scores were imputed in another way, so our z is weighed with their correlations."""
    height.analyse("all", methods=["focus"], models="all")
    pairs = height.result("all", "focus.pairs")
    pairs = pairs.set_index(pairs["symbol"] + " " + pairs["panel"])
    compared = 0
    for line in (real_data / "expected" / "focus_height.jsonl").read_text().splitlines():
        block = json.loads(line)
        ours, size = pairs[pairs["block"] == block["block"]], len(block["models"])
        if size <= 11 and set(ours.index) == set(block["models"]):
            ours, compared = ours.loc[block["models"]], compared + 1
            z, correlation = ours["z"].to_numpy(), np.array(block["correlation"])
            expected, _, _ = plain_posterior(z, correlation, range(size), size, 1e-3, 40)
            np.testing.assert_allclose(ours["pip"], expected, atol=0.02)
    assert compared >= 3


def test_grch38_gives_the_same_z(tmp_path, real_data, twas):
    config = height_config(real_data)
    config["references"]["eur"] = {
        "genotypes": str(real_data / "reference" / "GRCh38" / "1000G.EUR.22"),
        "build": "GRCh38",
        "blocks": str(real_data / "blocks" / "EUR.GRCh38.bed"),
    }
    both = twas.merge(InMemory(tmp_path, config).twas("height"), on=KEYS, suffixes=("", "_38"))
    whole = both[both["n_imputed"] == 0]
    assert len(both) == 313
    assert len(whole) >= 79
    np.testing.assert_allclose(whole["z_38"], whole["z"], atol=1e-5)
    assert both["z"].corr(both["z_38"]) > 0.999


def _ids(gwas, pattern):
    return [pattern.format(**row) for row in gwas.to_dict("records")]


def _swapped(gwas):
    return gwas.assign(A1=gwas["A2"], A2=gwas["A1"], BETA=-gwas["BETA"], AF1=1 - gwas["AF1"])


def _named(gwas, names):
    """`names` reads "new=old new=old"."""
    return pd.DataFrame({new: gwas[old] for new, old in (p.split("=") for p in names.split())})


LAYOUTS = {
    "ssf": lambda g: _named(
        g,
        "chromosome=CHR base_pair_location=POS effect_allele=A1 other_allele=A2 beta=BETA "
        "standard_error=SE effect_allele_frequency=AF1 p_value=P rsid=SNP",
    ),
    "old_catalog": lambda g: _named(
        g.assign(minus=-g["BETA"]),
        "hm_rsid=SNP hm_chrom=CHR hm_pos=POS hm_other_allele=A2 hm_effect_allele=A1 hm_beta=BETA "
        "other_allele=A1 effect_allele=A2 beta=minus standard_error=SE p_value=P",
    ),
    "finngen": lambda g: _named(
        g, "#chrom=CHR pos=POS ref=A2 alt=A1 rsids=SNP pval=P beta=BETA sebeta=SE af_alt=AF1"
    ),
    "bolt": lambda g: _named(
        g, "SNP=SNP CHR=CHR BP=POS ALLELE1=A1 ALLELE0=A2 A1FREQ=AF1 BETA=BETA SE=SE P_BOLT_LMM=P"
    ),
    "regenie_with_colon_ids": lambda g: _named(
        g.assign(ID=_ids(g, "{CHR}:{POS}:{A2}:{A1}"), L=-np.log10(g["P"]), T="ADD"),
        "CHROM=CHR GENPOS=POS ID=ID ALLELE0=A2 ALLELE1=A1 A1FREQ=AF1 N=N TEST=T BETA=BETA SE=SE "
        "LOG10P=L",
    ),
    "saige": lambda g: _named(
        g.assign(T=g["BETA"] / g["SE"] ** 2, V=g["SE"] ** -2, AC=2 * g["N"] * g["AF1"]),
        "CHR=CHR POS=POS MarkerID=SNP Allele1=A2 Allele2=A1 AC_Allele2=AC AF_Allele2=AF1 BETA=BETA "
        "SE=SE Tstat=T var=V p.value=P",
    ),
    "metal_without_positions": lambda g: _named(
        g.assign(A1=g["A1"].str.lower(), A2=g["A2"].str.lower(), D="+"),
        "MarkerName=SNP Allele1=A1 Allele2=A2 Effect=BETA StdErr=SE P-value=P Direction=D",
    ),
    "plink2_without_ids": lambda g: _named(
        g.assign(ID=".", T="ADD", Z=g["BETA"] / g["SE"]),
        "#CHROM=CHR POS=POS ID=ID REF=A1 ALT=A2 A1=A1 TEST=T OBS_CT=N BETA=BETA SE=SE T_STAT=Z P=P",
    ),
    "ldsc_with_gtex_ids": lambda g: _named(
        g.assign(SNP=_ids(g, "chr{CHR}_{POS}_{A2}_{A1}_b37"), Z=g["BETA"] / g["SE"]),
        "SNP=SNP A1=A1 A2=A2 Z=Z N=N",
    ),
    "daner": lambda g: _named(
        g.assign(OR=np.exp(g["BETA"])),
        "CHR=CHR SNP=SNP BP=POS A1=A1 A2=A2 FRQ_A_5000=AF1 FRQ_U_9000=AF1 OR=OR SE=SE P=P",
    ),
    "cojo": lambda g: _named(g, "SNP=SNP A1=A1 A2=A2 freq=AF1 b=BETA se=SE p=P N=N"),
    "swapped_and_shuffled": lambda g: _swapped(g).sample(frac=1, random_state=1),
    "positions_of_another_build": lambda g: g.assign(POS=g["POS"] - 400_000),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_and_id_style_gives_the_same_table(height, gwas, twas, layout, tmp_path):
    LAYOUTS[layout](gwas).to_csv(tmp_path / "gwas.tsv", sep="\t", index=False)
    again = height.twas(layout, tmp_path / "gwas.tsv")
    pd.testing.assert_frame_equal(again, twas, rtol=1e-5, atol=1e-7)


def test_flipped_signs_are_flagged_and_make_no_new_call(height, height_run, gwas, twas, tmp_path):
    size = (gwas["BETA"] / gwas["SE"]).abs()
    known = height.variants["id"]
    size = size.where(gwas["SNP"].isin(known))
    flipped = np.random.default_rng(1).random(len(gwas)) < 0.01
    flipped[size.idxmax()] = True
    changed = gwas.assign(BETA=np.where(flipped, -gwas["BETA"], gwas["BETA"]))
    changed.to_csv(tmp_path / "gwas.tsv", sep="\t", index=False)
    after = height.twas("flipped", tmp_path / "gwas.tsv", methods=["focus", "joint"])

    flags = height.result("flipped", "blocks")["flags"].str.extract("ld_outliers=([^;]+)")[0]
    named = set(flags.dropna().str.split(",").explode())
    assert set(gwas.loc[flipped & (size > 3), "SNP"]) <= named
    assert len(named - set(gwas.loc[flipped, "SNP"])) <= 0.05 * len(named)
    assert twas.loc[after["bonferroni"], "bonferroni"].all()
    assert (twas.loc[after["q"] < 0.05, "q"] < 0.05).all()
    # A flip of a z-score near zero cannot be seen, and moves a model's z a little.
    assert (after["z"] - twas["z"]).abs().quantile(0.95) < 0.2
    for method in ("focus", "joint"):
        before = read_result(height_run, "height", f"{method}.genes").query("q <= 0.05")
        called = height.result("flipped", f"{method}.genes").query("q <= 0.05")
        assert set(called["gene"]) <= set(before["gene"])


def test_mashr_models_on_a_sparse_reference_are_tested_or_explained(tmp_path, real_data):
    config = height_config(real_data)
    config["panels"] = {
        "liver": {"weights": str(real_data / "weights" / "expression_Liver.db"), "min_tested": 0}
    }
    table = InMemory(tmp_path, config).twas("height", methods=["focus"])
    assert set(table["status"]) == {"ok", "low_coverage", "no_variants_in_genotypes"}
    assert (table["status"] == "ok").sum() > 30
    assert (table["z"].isna() == (table["status"] != "ok")).all()
    assert (table.loc[table["status"] == "ok", "coverage"] >= 0.5).all()


def test_most_mashr_models_are_tested_on_a_dense_reference(tmp_path, real_data):
    config = height_config(real_data)
    dense = real_data / "qtl" / "geuvadis" / "genotypes.chr22.vcf.gz"
    config["references"]["eur"]["genotypes"] = str(dense)
    liver = {"weights": "weights/expression_Liver.db", "liftover": "GRCh38_to_GRCh37.chain.gz"}
    config["panels"] = {"liver": {key: str(real_data / path) for key, path in liver.items()}}
    status = InMemory(tmp_path, config, eqtls=False).twas("height", methods=[])["status"]
    assert (status[status != "no_variants_in_genotypes"] == "ok").mean() > 0.8


def test_the_joint_model_is_stable_to_swapped_alleles_and_lost_variants(
    height, height_run, gwas, tmp_path
):
    before = read_result(height_run, "height", "joint.genes").set_index("gene")
    assert (read_result(height_run, "height", "blocks")["status"] != "not_converged").all()
    # A q of 0.05 needs a PIP of 0.95. A gene that shares one signal has at most its odds over its
    # eQTL's, 0.02 / 0.0012 or a PIP of 0.94, so none need be called. But there are PIPs to move.
    assert before["pip"].max() > 0.3
    assert (before["q"] <= 0.05).sum() < 10

    def pips(name, table):
        table.to_csv(tmp_path / f"{name}.tsv", sep="\t", index=False)
        height.twas(name, tmp_path / f"{name}.tsv", methods=["joint"])
        return height.result(name, "joint.genes").set_index("gene")["pip"]

    assert (pips("swapped", _swapped(gwas)) - before["pip"]).abs().max() < 1e-6
    change = (pips("thinned", gwas.sample(frac=0.95, random_state=1)) - before["pip"]).abs()
    print(f"largest change {change.max():.3f}, mean {change.mean():.4f}", before.nlargest(3, "pip"))
    assert change.max() < 0.25
    assert change.mean() < 0.01
