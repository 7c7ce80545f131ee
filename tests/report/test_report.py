"""The report's step, and what its figures show."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from twasflow.qc import WARNING
from twasflow.results import colours, page, report, wording
from twasflow.results.axes import lanes, spread
from twasflow.results.drawing import Boxes, Shape, Text
from twasflow.results.export import save
from twasflow.results.genome_figures import manhattan
from twasflow.results.locus_figure import locus_figure


def text_of(folder):
    return " ".join((folder / "report.html").read_text(encoding="utf-8").split())


def texts(figures):
    return [mark.text for figure in figures for mark in figure.marks if isinstance(mark, Text)]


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
    def fail_on_chromosome_2(results, region):
        assert region.block.chrom != "2"
        return locus_figure(results, region)

    monkeypatch.setattr(report, "locus_figure", fail_on_chromosome_2)
    monkeypatch.setattr(report, "qq", lambda results: 1 / 0)
    folder = build_report(n_loci=6)
    assert text_of(folder).count("could not be drawn") == 2
    assert text_of(folder).count("SVG file") == 5 + 2
    assert "ZeroDivisionError" in caplog.text


def test_loci_past_the_size_limit_are_linked_files(build_report, monkeypatch):
    limit = (build_report() / "report.html").stat().st_size - 6000
    monkeypatch.setattr(page, "MOST_BYTES", limit)
    folder = build_report()
    packed = re.findall('<details[^>]* data-packed="(.*?)"', text_of(folder))
    assert packed
    assert (folder / "report.html").stat().st_size <= limit
    assert text_of(folder).count("no room for this figure") == 4 - len(packed) > 0
    links = re.findall('href="(figures/loci/.*?)"', text_of(folder))
    assert sum((folder / link).is_file() for link in links) == 4


def test_the_same_results_give_the_same_page(build_report):
    assert text_of(build_report()) == text_of(build_report())


def test_weaker_loci_get_sentences_but_no_figure(made_up, monkeypatch, tmp_path):
    monkeypatch.setattr(report, "MOST_FIGURES", 1)
    study = made_up()
    genes = study.results.genes
    study.results = replace(study.results, genes=genes.assign(called=genes.index == genes.index[0]))
    study.write(tmp_path)
    assert len(list(tmp_path.glob("figures/loci/*"))) == 1
    assert text_of(tmp_path).count("The strongest variant of block") == 4
    assert text_of(tmp_path).count("To draw it") == 3


def test_warnings_stand_before_the_calls(made_up, tmp_path):
    study, qc = made_up(), made_up().results.qc
    warning = qc[:1].assign(step=WARNING, dropped=0, reason="The directions are unconfirmed.")
    study.results = replace(study.results, qc=pd.concat([qc, warning]))
    study.write(tmp_path)
    assert "The directions are unconfirmed." in text_of(tmp_path).partition("<h3>Calls")[0]


@pytest.mark.parametrize("source", ["learned", "cautious"])
def test_the_page_says_how_the_priors_came_about(made_up, tmp_path, source):
    study = made_up()
    study.results = replace(study.results, learned=replace(study.results.learned, priors=source))
    study.write(tmp_path)
    assert ("kept its cautious priors" in text_of(tmp_path).partition("<h3>Calls")[0]) == (
        source == "cautious"
    )
    assert "The LD score intercept</b> is 1.04 (standard error 0.02)" in text_of(tmp_path)


@pytest.mark.parametrize("signal", [1, 2])
def test_an_untested_gene_is_named_at_its_signal_and_is_a_caution_for_its_owner(
    made_up, tmp_path, signal
):
    study = made_up(n_loci=6)
    gene = study.results.genes.query("status != 'ok'")[:1]
    hit = gene.assign(signal=signal, variant="rs77", pos=5, z=-9.0, in_genotypes=False)
    study.results = replace(study.results, untested=hit)
    study.write(tmp_path)
    (paragraph,) = re.findall("<p>(Signal [^<]*rs77[^<]*)", text_of(tmp_path))
    assert paragraph.startswith(f"Signal {signal} is led")
    assert f"{gene['symbol'].item()} could not be tested" in paragraph
    assert "rs77 (position 5, p = 2.3e-19), which the genotypes lack" in paragraph
    calls, _, loci = text_of(tmp_path).partition("<h2>Can I trust")
    assert calls.count("untested rival") == (signal == 1)
    assert "1 of 6 loci has a caution" in loci


def test_a_region_holds_its_own_variants_and_the_gene_asked_for(made_up):
    study = made_up(n_blocks=4, n_genes=45)
    name = study.results.blocks["block"][3]
    plain = study.region(name)
    left_out = next(g for g in plain.genes if g.status == "ok" and g not in plain.shown)
    region = study.region(name, left_out.gene)
    assert (len(region.shown), len(region.genes)) == (12, 45)
    assert [gene.gene for gene in region.featured] == [left_out.gene, plain.featured[0].gene]
    assert region.gwas.positions.tolist() == study.positions[3].tolist()
    assert region.gwas.z.tolist() == study.z[3].tolist()
    np.testing.assert_allclose(
        region.gwas.r2, np.square(study.factor[:, study.lead] @ study.factor), 1e-5
    )


def test_the_figure_puts_the_lead_and_the_called_genes_body_where_they_are(made_up):
    study = made_up()
    region = study.region(study.results.loci[0])
    marks = locus_figure(study.results, region)[0].marks
    ticks = [m for m in marks if isinstance(m, Text) and m.y == marks[-2].y]
    line = np.polyfit([tick.x for tick in ticks], [1e6 * float(tick.text) for tick in ticks], 1)
    leads = [np.polyval(line, mark.x) for mark in marks if isinstance(mark, Shape)]
    assert leads == pytest.approx([region.signals[1].lead.pos, region.lead.pos])
    (body,) = (m.boxes[0] for m in marks if isinstance(m, Boxes) and m.colour == colours.CALLED)
    called = region.featured[0]
    assert np.polyval(line, [body[0], body[0] + body[2]]) == pytest.approx(
        [called.start, called.stop]
    )


def test_orange_marks_only_called_genes(made_up):
    study = made_up(n_genes=9)
    region = study.region(study.results.loci[0])
    marks = [mark for column in locus_figure(study.results, region) for mark in column.marks]
    orange = [mark for mark in marks if mark.colour == colours.CALLED]
    assert {mark.text for mark in orange if isinstance(mark, Text)} == {region.featured[0].symbol}
    assert not any(isinstance(mark, Shape) for mark in orange)


@pytest.mark.parametrize("n_loci", [0, 4])
def test_the_manhattan_plot_names_its_top_genes(made_up, n_loci):
    results = made_up(n_blocks=30, n_loci=n_loci).results
    top = results.models.loc[results.models["log10_p"].idxmin(), "symbol"]
    names = [text for text in texts([manhattan(results)]) if text.startswith("GENE")]
    assert len(results.calls) == n_loci
    assert {top, *results.calls["symbol"]} <= set(names)
    assert len(set(names)) == len(names) >= 10


def test_a_block_with_no_tested_gene(made_up, tmp_path):
    study = made_up(n_blocks=4, n_genes=1)
    (column,) = locus_figure(study.results, study.region(study.results.blocks["block"][1]))
    assert "GENE1*" in texts([column])
    study.write(tmp_path)
    assert "No gene could be tested here" in text_of(tmp_path)
    assert "cover under half of its prediction: GENE1." in text_of(tmp_path)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(("suffix", "start"), [(".pdf", b"%PDF"), (".PNG", b"\x89PNG")])
def test_awkward_names_in_files_for_print(made_up, tmp_path, awkward_names, suffix, start):
    study = made_up(n_genes=11, symbol=lambda n: awkward_names[n % 11])
    save(locus_figure(study.results, study.region(study.results.loci[0])), tmp_path / f"a{suffix}")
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


def test_a_new_report_removes_its_own_stale_figures_alone(made_up, tmp_path):
    made_up().write(tmp_path)
    own = [tmp_path / "figures" / name for name in ("mine.svg", "loci/mine.svg", "notes.txt")]
    for path in own:
        path.write_text((tmp_path / "figures" / "qq.svg").read_text())
    made_up(n_loci=0).write(tmp_path)
    assert list(tmp_path.glob("figures/loci/*")) == [own[1]]
    assert all(path.exists() for path in own)
