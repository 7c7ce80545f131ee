"""What is exported gives our own results by the plain formulas."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax

import twasflow


def read(folder, name):
    return pd.read_csv(folder / f"{name}.tsv", sep="\t")


@pytest.fixture(scope="module")
def height(height_run):
    return height_run / "results" / "height"


def test_the_bayes_factors_give_the_five_hypotheses(height):
    """By a sum over every pair of variants. benchmarks/coloc_peer.py asks coloc itself."""
    signals = read(height, "signal_bayes_factors").groupby(["block", "signal"])
    eqtls = read(height, "eqtl_bayes_factors").groupby("comparison")
    rows = read(height, "coloc").query("status == 'ok'")
    assert len(signals) == len(read(height, "signals"))
    assert rows["pp4"].max() > 0.8
    assert rows["pp3"].max() > 0.8
    for row in rows.itertuples():
        own = signals.get_group((row.block, row.signal)), eqtls.get_group(row.comparison)
        sides = [side.set_index("variant")["log_bayes"] for side in own]
        variants = sides[0].index.union(sides[1].index)
        both = np.array([side.reindex(variants, fill_value=0) for side in sides])
        trait, eqtl = both[:, ~np.isnan(both[1])] + np.log(1e-4)
        pairs, same = trait[:, None] + eqtl, np.eye(len(trait), dtype=bool)
        together = logsumexp(pairs[same]) + np.log(5e-6 / 1e-8)
        apart = logsumexp(np.where(same, -np.inf, pairs))
        expected = softmax([0, logsumexp(trait), logsumexp(eqtl), apart, together])
        assert [row.pp0, row.pp1, row.pp2, row.pp3, row.pp4] == pytest.approx(expected, abs=1e-6)


def slopes(folder):
    """The genes that have an effect, each with the weighted regression of its tissue's rows."""
    genes = read(folder, "genes").dropna(subset="effect").rename(columns={"top_tissue": "tissue"})
    rows = read(folder, "eqtl_effects").merge(genes[["gene", "tissue", "modality"]])
    fitted = {
        gene: np.linalg.lstsq(
            own[["eqtl_beta"]].div(own["trait_se"], axis=0), own["trait_beta"] / own["trait_se"]
        )[0][0]
        for gene, own in rows.groupby("gene")
    }
    return genes.assign(slope=genes["gene"].map(fitted)).dropna(subset="slope")


def on_faint_eqtls(run, trait):
    """The genes that the joint model gives a signal which none of their clear eQTLs shares."""
    keys = ["block", "signal", "gene"]
    owned = run.table(trait, "joint.owners").query("probability >= 0.5")
    shared = run.table(trait, "coloc").query("pp4 >= 0.5")[keys].astype({"signal": int})
    both = owned.merge(shared, on=keys, how="left", indicator=True)
    return both.loc[both["_merge"] == "left_only", "gene"]


def test_a_weighted_regression_gives_each_effect_within_its_interval(demo_run, height_run):
    """`effect` also counts eQTLs too faint to list, so only such a gene may fall outside."""
    parts = []
    for folder in (demo_run, height_run):
        run = twasflow.load(folder / "config.yaml", folder)
        for trait in run.traits:
            own = slopes(folder / "results" / trait)
            parts.append(own.assign(faint=own["gene"].isin(on_faint_eqtls(run, trait))))
    genes = pd.concat(parts)
    assert len(genes) >= 8
    assert genes["effect_unit"].nunique() > 1
    inside = genes["slope"].between(genes["effect_low"], genes["effect_high"])
    assert genes.loc[~inside & ~genes["faint"], "symbol"].tolist() == []
    assert inside.mean() >= 0.8


def test_a_lone_eqtl_has_the_effect_that_the_gwas_gives_it(height, real_data):
    """Where nothing is taken out: the sign and the unit, against the GWAS's own file."""
    gwas = pd.read_csv(real_data / "gwas" / "ukb_height_chr22.fastGWA.gz", sep="\t")
    rows = read(height, "eqtl_effects").merge(gwas, left_on="variant", right_on="SNP")
    rows["BETA"] *= np.where(rows["A1"] == rows["effect_allele"], 1, -1)
    same = rows[
        (rows["trait_beta"] / rows["trait_se"]).abs().sub((rows["BETA"] / rows["SE"]).abs()).abs()
        < 0.3
    ]
    same = same[(same["BETA"] / same["SE"]).abs() > 3]
    assert len(same) >= 5
    ratio = same["trait_beta"] / same["BETA"]
    # The file's unit is its own, so the ratio is one positive number.
    assert (ratio > 0).all()
    assert ratio.std() < 0.15 * ratio.mean()
