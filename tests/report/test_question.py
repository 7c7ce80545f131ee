"""`twasflow explain` and `twasflow plot` on the demo's results."""

import html
from xml.etree import ElementTree

import pytest

import twasflow
from twasflow.cli import main
from twasflow.errors import InputError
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
    assert main(["explain", trait, symbol]) == 0
    paragraphs = capsys.readouterr().out.strip().split("\n\n")
    page = html.unescape((demo_run / "results" / trait / "report.html").read_text())
    assert paragraphs[0].startswith(f"{symbol} is called by the joint model")
    assert [text for text in paragraphs if text.removeprefix("Caution: ") not in page] == []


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
    assert beside.explain()[1:] == by_id.explain()[1:]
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


def test_names_that_could_mean_two_genes(run):
    cache = twasflow.workflow.finished.TraitRun({})
    models = (
        run.trait(run.traits[0])
        .catalogue.models[:4]
        .assign(
            gene=["ENSG01", "ENSG02", "ENSG03", "ENSG04"], symbol=["Y_RNA", "Y_RNA", "Ab", "AB"]
        )
    )
    cache.catalogue = type("Catalogue", (), {"models": models})
    assert cache.find_gene("ensg02.7")["gene"] == "ENSG02"
    assert cache.find_gene("Ab")["gene"] == "ENSG03"
    with pytest.raises(InputError, match="one of ENSG01, ENSG02"):
        cache.find_gene("y_rna")
