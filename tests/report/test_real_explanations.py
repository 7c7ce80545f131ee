"""On real height, the sentences are true of the tables."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import twasflow
from twasflow.results.wording import pip_text
from twasflow.workflow.jobs.question import Question


@pytest.fixture(scope="module")
def run(height_run):
    return twasflow.load(height_run / "config.yaml", height_run)


@pytest.fixture(scope="module")
def page(height_run):
    return html.unescape((height_run / "results" / "height" / "report.html").read_text())


def test_every_risk_region_has_its_signals_explained(run, page):
    blocks, signals = (
        run.table("height", "blocks").query("lead_p < 5e-8"),
        run.table("height", "signals"),
    )
    assert len(blocks) == 12
    assert "could not be drawn" not in page
    for block in blocks["block"]:
        text = page.partition(f"The strongest variant of block {block} ")[2].partition(
            "</details>"
        )[0]
        own = signals[signals["block"] == block]
        assert len(own) == text.count(" is led by ") > 0
        for signal in own.itertuples():
            (said,) = re.findall(
                f"Signal {signal.signal} is led by {signal.lead_variant} [^<]*<?", text
            )
            assert f"with {len(signal.credible_set.split(','))} variant" in said
            if signal.gene_probability > 0.34:
                assert re.search(
                    rf"{signal.symbol} \((probability )?{pip_text(signal.gene_probability)}", text
                )


def test_every_gene_that_only_focus_calls_is_told_why(run, page):
    genes, focus = run.table("height", "genes"), run.table("height", "focus.genes")
    lost = genes[genes["gene"].isin(focus.query("q <= 0.05")["gene"]) & ~genes["called"]]
    assert len(lost) > 5
    for gene in lost.itertuples():
        said = page.partition(f"<li>{gene.symbol} is not called by the joint model")[2].partition(
            "</li>"
        )[0]
        assert said.startswith(f" (PIP {pip_text(gene.pip)},")
        assert f"FOCUS calls it (PIP {pip_text(gene.focus_pip)})" in said
        assert f"in {gene.top_tissue}, has a TWAS z of {gene.z:+.1f}" in said
        assert re.search("goes to|could also belong to|No signal accounts", said)


def test_the_genes_table_agrees_with_the_others(run):
    genes, twas = run.table("height", "genes").set_index("gene"), run.table("height", "twas")
    assert sorted(genes.index) == sorted(set(twas["gene"]))
    assert set(genes.index[genes["called"]]) == set(run.table("height", "calls")["gene"])
    single = genes.query("n_models == 1")
    np.testing.assert_allclose(single["p_all_tissues"], single["p"], rtol=1e-4)
    free = genes[~genes["block"].isin(genes.query("called")["block"])]
    np.testing.assert_allclose(free["conditional_z"], free["z"])
    # Both panels' builds, and that of `genes:`, end on GRCh37, where COMT starts at 19,929,130.
    assert twas.query("symbol == 'COMT'")["start"].tolist() == pytest.approx(
        [19_929_130] * 2, abs=500
    )
    assert genes.query("symbol == 'CBX6'")["pp4"].item() > 0.8


def test_a_gene_that_no_panel_has_leads_to_its_locus(run):
    first, second, *_ = Question(run, "height", "wnt7b").explain()
    assert first == "WNT7B could not be tested: no panel has a model of it."
    assert "block 22:44995308-46470495" in second


def test_a_hit_that_the_reference_lacks_leads_to_its_locus(run, real_data):
    gwas = pd.read_csv(real_data / "gwas" / "ukb_height_chr22.fastGWA.gz", sep="\t")
    known = run.trait("height").catalogue.variants["id"]
    hit = gwas[~gwas["SNP"].isin(known)].nsmallest(1, "P").iloc[0]
    first, second, *_ = Question(run, "height", hit["SNP"]).explain()
    assert first.startswith(f"{hit['SNP']} (position {hit['POS']:,}, p = ")
    assert "takes no part in the analysis" in first
    assert second.startswith("The strongest variant of block 22:")
