"""The report's step, and what its figures show."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from benchmarks.made_up_results import write_results
from twasflow.errors import InputError
from twasflow.io.results import read_result
from twasflow.results import colours, page, wording
from twasflow.results.axes import lanes, spread
from twasflow.results.drawing import Diamond
from twasflow.results.export import save
from twasflow.results.locus import make_locus
from twasflow.results.locus_figure import locus_figure
from twasflow.results.svg import to_svg
from twasflow.workflow.jobs import report
from twasflow.workflow.jobs.loci import read_loci, read_trait

SHAPE = {"n_blocks": 4, "n_loci": 4, "tissues": ["Liver", "Lung"], "tissues_per_gene": 2}


def text_of(folder):
    return " ".join((folder / "report.html").read_text(encoding="utf-8").split())


def read_back(arguments):
    folder = Path(arguments["report"]).parent
    results = read_trait(folder, arguments["methods"], arguments["fdr"], arguments["models"])
    files = (arguments[name] for name in ("variants", "z", "twas"))
    return results, list(read_loci(results, results.loci, *files))


@pytest.mark.parametrize(
    ("methods", "headline"),
    [
        ([], "associated with the trait in TWAS"),
        (["focus"], "FOCUS calls 4 genes at 4 loci"),
        (["focus", "mfabio"], "mFABIO calls 4 genes at 4 loci"),
        (["joint"], "The joint model calls 4 genes at 4 loci"),
    ],
)
def test_any_set_of_methods(build_report, methods, headline):
    folder = build_report(methods=methods)
    text = text_of(folder)
    assert headline in text
    assert "could not be drawn" not in text
    for method, name in (("focus", "FOCUS"), ("mfabio", "mFABIO"), ("joint", "Joint")):
        assert (f"{name} PIP" in text) == (method in methods)
    assert ("holds only under" in text) == bool(set(methods) - {"joint"})
    files = [path.stem for path in folder.glob("figures/**/*.svg") if ElementTree.parse(path)]
    assert len(files) == 2 + ("joint" in methods) + 4
    assert text.index("<h2>What was") < text.index("<h2>Can I trust") < text.index("<h2>What hap")


@pytest.mark.parametrize("methods", [[], ["focus", "joint"]])
def test_a_trait_with_no_signal(build_report, methods):
    folder = build_report(n_loci=0, methods=methods)
    text = text_of(folder)
    assert "No gene is" in text
    assert "The strongest genes, none of them" in text
    assert "could not be drawn" not in text
    assert 'href="#chr' not in text
    assert not list(folder.glob("figures/loci/*"))


def test_one_model_in_all(build_report):
    folder = build_report(n_blocks=1, n_loci=1, n_genes=1, tissues=["Liver"], tissues_per_gene=1)
    assert "1 model of 1 gene in 1 tissue was tested" in text_of(folder)
    assert "could not be drawn" not in text_of(folder)


def test_a_failed_figure_costs_only_itself(build_report, monkeypatch, caplog):
    def fail_on_chromosome_2(results, locus, build):
        assert locus.block["chrom"] != "2"
        return locus_figure(results, locus, build)

    monkeypatch.setattr(report, "locus_figure", fail_on_chromosome_2)
    monkeypatch.setattr(report, "qq", lambda results: 1 / 0)
    folder = build_report(n_loci=6)
    assert text_of(folder).count("could not be drawn") == 2
    assert text_of(folder).count("data-packed=") == 5
    assert "ZeroDivisionError" in caplog.text


def test_loci_past_the_size_limit_are_linked_files(build_report, monkeypatch):
    limit = (build_report() / "report.html").stat().st_size - 6000
    monkeypatch.setattr(page, "MOST_BYTES", limit)
    folder = build_report()
    packed = re.findall('data-packed="(.*?)"', text_of(folder))
    assert packed
    assert (folder / "report.html").stat().st_size <= limit
    assert text_of(folder).count("no room for this figure") == 4 - len(packed) > 0
    links = re.findall('href="(figures/loci/.*?)"', text_of(folder))
    assert sum((folder / link).is_file() for link in links) == 4


def test_the_same_results_give_the_same_page(build_report):
    assert text_of(build_report()) == text_of(build_report())


def test_a_sorted_table_is_refused(tmp_path):
    arguments = write_results(tmp_path, n_genes=3, **SHAPE)
    path = tmp_path / "trait" / "twas.tsv"
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, *reversed(rows)]))
    with pytest.raises(InputError, match=r"twas\.tsv was edited"):
        report.run(**arguments)


def test_a_locus_holds_its_own_variants_and_correlations(tmp_path):
    arguments = write_results(tmp_path, n_genes=45, **SHAPE)
    results, loci = read_back(arguments)
    name, variants, ld = loci[3]
    own = results.genes[results.genes["block"] == name]
    left_out = own["gene"][~own["gene"].isin(make_locus(results, *loci[3]).genes["gene"])]
    locus = make_locus(results, name, variants, ld, wanted=left_out.iloc[0])
    assert (len(locus.genes), locus.n_genes) == (40, 44)
    assert {left_out.iloc[0], *own.loc[own["called"], "gene"]} <= set(locus.genes["gene"])
    assert locus.untested["symbol"].tolist() == ["GENE179"]

    table = pd.read_parquet(arguments["variants"]).assign(z=np.load(arguments["z"]))
    expected = table[table["chrom"] == "4"]
    assert locus.variants["position"].tolist() == expected["pos"].tolist()
    assert locus.variants["z"].tolist() == expected["z"].tolist()
    np.testing.assert_allclose(locus.variants["r2"], ld.lead_correlation**2)
    twas = read_result(tmp_path / "trait" / "twas.tsv").query("block == @name")
    rows = [twas["z"].tolist().index(z) for z in locus.genes["z"]]
    assert (locus.correlation == ld.correlation[np.ix_(rows, rows)]).all()

    marks = locus_figure(results, locus, "GRCh37").marks
    lead = next(mark for mark in marks if isinstance(mark, Diamond))
    ticks = {m.text: m for m in marks if getattr(m, "size", 0) == 10 and not m.upright}
    per_mb = (ticks["1.2"].x - ticks["0.4"].x) / 0.8
    drawn_at = 0.4 + (lead.x - ticks["0.4"].x) / per_mb
    assert drawn_at * 1e6 == pytest.approx(table["pos"][ld.lead])


def test_blocks_with_no_tested_gene_or_no_fine_mapping_can_be_drawn(tmp_path):
    arguments = write_results(tmp_path, n_genes=1, **SHAPE)
    for path in [*tmp_path.glob("trait/*.pairs.tsv"), *tmp_path.glob("trait/*.genes.tsv")]:
        path.write_text(path.read_text().partition("\n")[0] + "\n")
    results, _ = read_back(arguments)
    files = (arguments[name] for name in ("variants", "z", "twas"))
    tested, untested, *_ = (
        to_svg(locus_figure(results, make_locus(results, *found), "GRCh37"))
        for found in read_loci(results, results.blocks.index, *files)
    )
    assert "TWAS z" in tested
    assert "Gene PIP" not in tested
    assert "GENE1 (not tested)" in untested
    report.run(**arguments)
    assert "No gene is called" in text_of(tmp_path / "trait")


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(("suffix", "start"), [(".pdf", b"%PDF"), (".PNG", b"\x89PNG")])
def test_awkward_names_in_files_for_print(tmp_path, awkward_names, suffix, start):
    arguments = write_results(tmp_path, n_genes=11, symbol=lambda n: awkward_names[n % 11], **SHAPE)
    results, loci = read_back(arguments)
    save(locus_figure(results, make_locus(results, *loci[0]), "GRCh37"), tmp_path / f"a{suffix}")
    assert (tmp_path / f"a{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize("seed", range(20))
def test_labels_keep_apart_and_in_order(seed):
    rng = np.random.default_rng(seed)
    wanted, sizes = np.sort(1000 * rng.beta(0.2, 0.2, 30)), rng.uniform(5, 33, 30)
    centres = spread(wanted, sizes, 0, 1000)
    edges = np.column_stack([centres - sizes / 2, centres + sizes / 2]).ravel()
    assert (np.diff([0, *edges, 1000]) > -1e-9).all()
    chosen = lanes(wanted, wanted + sizes)
    for lane in set(chosen):
        assert (wanted[chosen == lane][1:] > (wanted + sizes)[chosen == lane][:-1]).all()


@pytest.mark.parametrize("ramp", [colours.LD, colours.PIP])
def test_ordered_colours_read_without_hue(ramp):
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp]) / 255
    assert (np.diff(channels**2.2 @ [0.2126, 0.7152, 0.0722]) < -0.03).all()


def test_numbers_claim_no_certainty_and_no_zero():
    assert [wording.pip_text(pip) for pip in (1, 0.5, 0)] == [">0.99", "0.50", "<0.01"]
    logs = (-1234.5, np.log10(9.97e-8), np.log10(0.05))
    assert [wording.log_p_text(value) for value in logs] == ["3.2e-1235", "1.0e-7", "0.05"]
