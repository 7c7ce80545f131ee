"""`twasflow explain` and `twasflow plot` on the demo's results."""

import html
import io
import re
from xml.etree import ElementTree

import pandas as pd
import pytest

import twasflow
from twasflow.cli import main
from twasflow.errors import InputError
from twasflow.io.gene_lists import read_gene_list
from twasflow.results.names import NameIndex
from twasflow.workflow.jobs.question import Question


@pytest.fixture(scope="module")
def run(demo_run):
    return twasflow.load(demo_run / "config.yaml", demo_run)


def labels(path, **style):
    return [e.text for e in ElementTree.parse(path).iter() if style.items() <= e.attrib.items()]


def test_the_weakest_gene_of_each_trait_is_drawn_and_explained(run, tmp_path):
    for trait in run.traits:
        genes = run.table(trait, "genes")
        gene = genes.loc[genes["z"].abs().idxmin()]
        by_symbol = Question(run, trait.upper(), gene["symbol"].lower())
        by_id = Question(run, trait, gene["gene"]).plot(tmp_path / "new" / "b.svg")
        assert by_symbol.plot(tmp_path / "a.svg").read_bytes() == by_id.read_bytes()
        assert gene["symbol"] in labels(by_id, **{"font-weight": "bold"})
        assert by_symbol.explain()[0].startswith(f"{gene['symbol']} is not called")


def test_the_command_and_the_report_say_the_same(run, demo_run, capsys, monkeypatch):
    monkeypatch.chdir(demo_run)
    trait = run.traits[0]
    symbol = run.table(trait, "calls")["symbol"][0]
    assert main(["explain", "--long", trait, symbol]) == 0
    paragraphs = capsys.readouterr().out.strip().split("\n\n")
    page = (demo_run / "results" / trait / "report.html").read_text()
    page = html.unescape(re.sub("<[^>]*>", "", page))
    assert paragraphs[0].startswith(f"{symbol} is called: ")
    assert [text for text in paragraphs if re.sub("^Caution.*?: ", "", text) not in page] == []


def test_every_call_is_explained_briefly_and_drawn_with_a_model_or_not(run, tmp_path):
    trait = run.traits[0]
    genes = run.table(trait, "genes").dropna(subset="locus")
    bare = genes[genes["status"] == "no_model"]
    for gene in (genes.iloc[0], bare.iloc[0]):
        question = Question(run, trait, gene["symbol"])
        brief, long = (" ".join(question.explain(long)).split() for long in (False, True))
        assert brief[:8] == long[:8]
        assert brief[:2] == [gene["symbol"], "is"]
        assert len(brief) < min(250, len(long))
        # In the track of genes and among the evidence.
        bold = labels(question.plot(tmp_path / "a.svg"), **{"font-weight": "bold"})
        assert bold.count(gene["symbol"]) >= 2


def test_a_trait_of_signals_is_explained_and_drawn(signals_run, tmp_path):
    run = twasflow.load(signals_run / "config.yaml", signals_run)
    call = run.table("crp", "calls").iloc[0]
    signal = run.table("crp", "signals").query("gene == @call.gene").iloc[0]
    by_gene = Question(run, "crp", call["symbol"])
    assert by_gene.explain()[0].startswith(f"{call['symbol']} is called: ")
    assert call["symbol"] in labels(by_gene.plot(tmp_path / "a.svg"), **{"font-weight": "bold"})
    first, second, *_ = Question(run, "crp", f"chr{signal['chrom']}:{signal['pos']:,}").explain()
    assert first.endswith("leads a signal.")
    assert f"Its likeliest gene is {call['symbol']} (" in second
    # A trait with no signal knows the gene all the same.
    nowhere = Question(run, "null", call["symbol"])
    assert nowhere.explain(long=True)[0].endswith(f"Chromosome {signal['chrom']} has no signal.")
    assert call["symbol"] in labels(nowhere.plot(tmp_path / "b.svg"))


def test_lookup_has_each_gene_in_each_trait(run, demo_run, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    genes = run.table(run.traits[0], "genes")
    best, worst = genes.iloc[0], genes.iloc[-1]
    (tmp_path / "mine.csv").write_text(
        f"My list\nrank,Gene Symbol\n1,{worst['symbol']}\n2,=NOSUCH\n"
    )
    assert main(["lookup", best["gene"], "-d", str(demo_run), "mine.csv"]) == 0
    printed = capsys.readouterr()
    table = pd.read_csv(io.StringIO(printed.out), sep="\t")
    queries = [best["gene"], worst["symbol"], "'=NOSUCH"]
    assert table[["query", "trait"]].to_numpy().tolist() == [
        [q, t] for q in queries for t in run.traits
    ]
    for row in table[table["status"] != "unknown_gene"].itertuples():
        own = run.table(row.trait, "genes").query("gene == @row.gene")
        assert own.empty == (row.status == "not_a_candidate")
        assert own.empty or (row.pip, row.called) == (
            pytest.approx(own["pip"].item()),
            own["called"].item(),
        )
    assert table["called"].any()
    assert not table["called"].all()
    assert printed.err == "No trait knows =NOSUCH.\n"


def test_a_list_of_genes_may_be_typed_or_saved_in_any_way(tmp_path):
    (tmp_path / "a.txt").write_bytes(b'\xef\xbb\xbf# mine\r\n"HPR"\r\n\r\nCETP, LDLR\r\n')
    assert read_gene_list(["APOE,HPR", str(tmp_path / "a.txt")]) == ["APOE", "HPR", "CETP", "LDLR"]
    with pytest.raises(InputError, match="no such file"):
        read_gene_list(["absent.txt"])


def test_a_variant_and_a_position_lead_to_their_block(run, tmp_path):
    trait = run.traits[0]
    block = run.table(trait, "blocks").sort_values("lead_log10_p").iloc[0]
    variants = run.trait(trait).catalogue.variants.set_index("id")
    position = variants.loc[block["lead_variant"], "pos"]
    by_id = Question(run, trait, block["lead_variant"].upper())
    assert by_id.explain() == Question(run, trait, f"chr{block['chrom']}:{position:,}").explain()
    assert f"{block['lead_variant']} (position {position:,}" in by_id.explain()[0]
    beside = Question(run, trait, place := f"{block['chrom']}:{position + 1}")
    assert beside.explain()[0].startswith(f"{place} has no z-score")
    assert beside.explain(long=True)[-1] == by_id.explain(long=True)[-1]
    assert place in labels(beside.plot(tmp_path / "a.svg"))


def test_errors_name_the_cause(run, tmp_path):
    trait = run.traits[0]
    symbol = run.table(trait, "twas")["symbol"][0]
    with pytest.raises(InputError, match=f"no trait 'other'. It has {trait}"):
        Question(run, "other", symbol)
    with pytest.raises(
        InputError, match=f"no gene or variant '{symbol}x'.*Similar names: {symbol}"
    ):
        Question(run, trait, f"{symbol}x")
    with pytest.raises(InputError, match="none of the blocks"):
        Question(run, trait, "chr1:5")
    with pytest.raises(InputError, match="must end in"):
        Question(run, trait, symbol).plot(tmp_path / "figure.doc")


def test_the_default_file_lies_with_the_traits_results(run, demo_run, monkeypatch):
    saved = []
    monkeypatch.setattr("twasflow.workflow.jobs.question.save", lambda _, path: saved.append(path))
    trait = run.traits[0]
    question = Question(run, trait, run.table(trait, "twas")["symbol"][0])
    question._name = "../a/b"
    assert question.plot(None).parent == saved[0].parent == demo_run / "results" / trait / "plots"


def test_names_that_could_mean_two_genes():
    genes = pd.DataFrame(
        {
            "gene": ["ENSG01", "ENSG02", "ENSG03", "ENSG04"],
            "symbol": ["Y_RNA", "Y_RNA", "Ab", "AB"],
            "aliases": ["C1orf1;y_rna", None, "AB;old", None],
        }
    )
    names = NameIndex(genes)
    found = [names.one(name) for name in ("ensg02.7", "Ab", "AB", "c1ORF1", "OLD")]
    assert found == ["ENSG02", "ENSG03", "ENSG04", "ENSG01", "ENSG03"]
    with pytest.raises(InputError, match="one of ENSG01, ENSG02"):
        names.one("y_rna")
