"""On real height and LDL, every sentence is true of the tables."""

import html
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import twasflow
from results.audit import Audit
from twasflow.results.answers import of_gene
from twasflow.workflow.jobs.question import Question
from twasflow.workflow.jobs.reading import Reader
from workflow_runs import once, run_to_end


@pytest.fixture(scope="module")
def ldl_run(tmp_path_factory, real_data):
    """Chromosome 16, with mashr's liver models, of which HapMap3 lacks most, and blood's."""
    known = real_data / "known_genes"
    reference = {"genotypes": str(known / "reference" / "1000G.EUR.{chrom}"), "build": "GRCh37"}
    config = {
        "chromosomes": [16],
        "genes": str(known / "genes.GRCh38.tsv.gz"),
        "references": {"eur": reference | {"blocks": str(real_data / "blocks" / "EUR.GRCh37.bed")}},
        "panels": {
            "liver": {
                "weights": str(real_data / "weights" / "expression_Liver.db"),
                "min_tested": 0,
            },
            "blood": {"weights": str(known / "weights" / "YFS.BLOOD.RNAARR.pos")},
        },
        "traits": {
            "ldl": {"sumstats": str(real_data / "gwas" / "ukb_ldl_chr16.tsv.gz"), "n": 343_621}
        },
        "methods": ["joint"],
        "jobs_per_step": 1,
    }
    return once(tmp_path_factory, "ldl_run", lambda folder: run_to_end(folder, config))


@cache
def loaded(folder):
    return twasflow.load(folder / "config.yaml", folder)


@pytest.fixture(scope="module")
def run(height_run):
    return loaded(height_run)


def plain(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())


def audit_everything(folder, trait):
    """Every paragraph of the report's loci, and every gene's short answer."""
    results, plan = folder / "results" / trait, loaded(folder).plan
    audit, page = Audit(results), (results / "report.html").read_text()
    assert "could not be drawn" not in page
    for part in re.findall('<div class="explanation">(.*?)</div>', page, re.S):
        for paragraph in re.findall("<p>(.*?)</p>", part):
            audit.check(plain(paragraph))
    assert audit.seen["signal_lead"] == len(audit.signals)
    for row, paragraph in re.findall(r'<li id="gene-(\d+)">(.*?)</li>', page, re.S):
        audit.check(plain(paragraph), audit.genes.index[int(row)])
    reader = Reader(plan.trait_files(trait), **plan.report_settings(trait))
    section = cache(reader.section)
    for gene in reader.results.gene_rows.values():
        home = reader.results.home_of(gene.gene)
        paragraphs = of_gene(reader.results, gene, home and section(home), long=False)
        assert paragraphs[0].startswith(f"{gene.symbol} is ")
        assert len(" ".join(paragraphs).split()) < 250
        for paragraph in paragraphs:
            audit.check(paragraph, gene.gene)
    return audit.seen


@pytest.mark.parametrize("trait", ["height", "ldl"])
def test_every_sentence_is_true_of_the_tables(request, trait):
    seen = audit_everything(request.getfixturevalue(f"{trait}_run"), trait)
    common = ["verdict", "surest_signal", "rival", "factors", "no_model", "eqtl", "signal_genes"]
    assert set(common) <= set(seen)


def test_the_audit_notices_a_wrong_number_or_word(run, height_run):
    audit = Audit(height_run / "results" / "height")
    gene = audit.genes.index[0]
    text = Question(run, "height", gene).explain()[0]
    audit.check(text, gene)
    numbers = list(re.finditer(r"(?<![\w.,])[<>]?\d[\d,]*(\.\d+)?(?![\w-])", text))
    assert len(numbers) >= 3
    changed = [f"{text[: number.start()]}0.4321{text[number.end() :]}" for number in numbers[:3]]
    for wrong in (*changed, re.sub("is .*?:", "is not called:", text, count=1)):
        with pytest.raises(AssertionError):
            audit.check(wrong, gene)


def test_every_gene_that_only_focus_calls_is_told_why(run, height_run):
    page = plain(
        (height_run / "results" / "height" / "report.html").read_text().replace("</li>", "¶")
    )
    genes, focus = run.table("height", "genes"), run.table("height", "focus.genes")
    lost = genes[
        genes["gene"].isin(focus.query("q <= 0.05 and pip >= 0.5")["gene"]) & ~genes["called"]
    ]
    assert len(lost) > 5
    for gene in lost.itertuples():
        (said,) = re.findall(
            rf"(?<![\w.-]){re.escape(gene.symbol)} is (?:likely, but )?not called: [^¶]*", page
        )
        assert "FOCUS calls it" in said
        assert gene.joint_pip >= 0.5 or re.search("that z is|No one signal accounts", said)


def test_the_genes_table_agrees_with_the_others(run):
    genes, twas = run.table("height", "genes").set_index("gene"), run.table("height", "twas")
    assert sorted(genes.index[genes["status"] != "no_model"]) == sorted(set(twas["gene"]))
    assert set(genes.index[genes["called"]]) == set(run.table("height", "calls")["gene"])
    single = genes.query("n_models == 1")
    np.testing.assert_allclose(single["p_all_tissues"], single["p"], rtol=1e-4)
    by_expression = run.table("height", "joint.genes").query("q <= 0.05")
    free = genes[~genes["block"].isin(by_expression["block"])]
    np.testing.assert_allclose(free["conditional_z"], free["z"])
    # Both panels' builds, and that of `genes:`, end on GRCh37, where COMT starts at 19,929,130.
    assert twas.query("symbol == 'COMT'")["start"].tolist() == pytest.approx(
        [19_929_130] * 2, abs=500
    )
    assert genes.query("symbol == 'CBX6'")["pp4"].item() > 0.8


def test_every_twas_gene_is_colocalised_or_told_why_not(run):
    coloc, twas = run.table("height", "coloc"), run.table("height", "twas")
    assert set(twas.query("bonferroni")["gene"]) <= set(coloc["gene"])
    compared = coloc["status"] == "ok"
    assert compared.sum() > 20 < len(coloc) > compared.sum()
    hypotheses = coloc.filter(regex=r"^pp\d$")
    np.testing.assert_allclose(hypotheses[compared].sum(axis=1), 1)
    assert hypotheses[~compared].isna().all(axis=None)


def test_a_gene_that_no_panel_has_leads_to_its_locus(run):
    first, second, third, *_ = Question(run, "height", "wnt7b").explain(long=True)
    assert first.startswith("WNT7B is ")
    assert second.startswith("No panel has a model of it")
    assert "block 22:44995308-46470495" in third


def test_a_hit_that_the_reference_lacks_leads_to_its_locus(run, real_data):
    gwas = pd.read_csv(real_data / "gwas" / "ukb_height_chr22.fastGWA.gz", sep="\t")
    known = run.trait("height").catalogue.variants["id"]
    hit = gwas[~gwas["SNP"].isin(known)].nsmallest(1, "P").iloc[0]
    first, second, *_ = Question(run, "height", hit["SNP"]).explain(long=True)
    assert first.startswith(f"{hit['SNP']} (position {hit['POS']:,}, p = ")
    assert "takes no part in the analysis" in first
    assert second.startswith("The strongest variant of block 22:")


def test_an_untested_gene_is_named_with_the_hit_that_the_genotypes_lack(ldl_run):
    said = r"HPR could not be tested [^.]* weight on the GWAS hit rs3794695 .*?genotypes lack"
    for what in ("HPR", "rs3794695"):
        assert re.search(said, " ".join(Question(loaded(ldl_run), "ldl", what).explain()))
    assert re.search(said, plain((ldl_run / "results" / "ldl" / "report.html").read_text()))
