"""The report's step, and what its figures show."""

import re
from itertools import takewhile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from twasflow.qc import WARNING
from twasflow.results import colours, page, report, wording
from twasflow.results.axes import lanes, spread
from twasflow.results.drawing import Boxes, Shape, Text
from twasflow.results.export import save
from twasflow.results.genome_figures import gene_probabilities, manhattan
from twasflow.results.locus_figure import locus_figure


def text_of(folder):
    return " ".join((folder / "report.html").read_text(encoding="utf-8").split())


def texts(figures):
    return [mark.text for figure in figures for mark in figure.marks if isinstance(mark, Text)]


@pytest.mark.parametrize(
    ("methods", "headline"),
    [
        ([], "associated with the trait in TWAS"),
        (["focus"], "4 genes are called by FOCUS"),
        (["focus", "mfabio"], "4 genes are called by mFABIO"),
        (["joint"], "4 genes are called at a false discovery rate of 5%"),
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
    assert len(files) == 2 + bool(methods) + 2 * ("joint" in methods) + 4
    assert text.index("<h2>Shortlist") < text.index("<h2>Can I trust") < text.index("<h2>What hap")


@pytest.mark.parametrize("methods", [[], ["focus", "joint"]])
def test_a_trait_with_no_signal(build_report, methods):
    folder = build_report(n_loci=0, methods=methods)
    text = text_of(folder)
    assert "No gene is" in text
    assert ("no gene is a candidate" if methods else 'id="shortlist"') in text
    assert "could not be drawn" not in text
    assert 'href="#gene' not in text
    assert not list(folder.glob("figures/loci/*"))


def test_one_model_in_all(build_report):
    folder = build_report(n_blocks=1, n_loci=1, n_genes=1, tissues=["Liver"], tissues_per_gene=1)
    assert "1 model of 1 gene in 1 tissue was tested" in text_of(folder)
    assert "could not be drawn" not in text_of(folder)


def test_a_failed_figure_costs_only_itself(build_report, monkeypatch, caplog):
    def fail_on_chromosome_2(results, section):
        assert section.chrom != "2"
        return locus_figure(results, section)

    monkeypatch.setattr(report, "locus_figure", fail_on_chromosome_2)
    monkeypatch.setattr(report.genome_figures, "qq", lambda *_: 1 / 0)
    folder = build_report(n_loci=6)
    assert text_of(folder).count("could not be drawn") == 2
    assert text_of(folder).count("SVG file") == 5 + 4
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
    genes = study.tables["genes"]
    genes["called"] = genes.index == genes.index[0]
    study.write(tmp_path)
    assert len(list(tmp_path.glob("figures/loci/*"))) == 1
    assert text_of(tmp_path).count("The strongest variant of block") == 4
    assert text_of(tmp_path).count("To draw it") == 3


def test_later_blocks_read_the_ld_only_to_follow_a_genes_expression(made_up):
    study = made_up()
    first, second = study.results.sections[:2]
    study.tables["genes"].loc[lambda genes: genes["block"] == second, "top_tissue"] = None
    del study.results, study.expression
    for name, read in ((first, True), (second, False)):
        brief, full = (study.section(name, thorough=way).region for way in (False, True))
        assert brief.sources.keys() == full.sources.keys() != set()
        assert all(full.sources.values())
        assert all(brief.sources.values()) == bool(brief.tracks) == read


def test_warnings_stand_before_the_calls(made_up, tmp_path):
    study, qc = made_up(), made_up().tables["qc"]
    warning = qc[:1].assign(step=WARNING, dropped=0, reason="The directions are unconfirmed.")
    study.tables["qc"] = pd.concat([qc, warning])
    study.write(tmp_path)
    assert "The directions are unconfirmed." in text_of(tmp_path).partition("<table")[0]


@pytest.mark.parametrize("source", ["learned", "cautious"])
def test_the_page_says_how_the_priors_came_about(made_up, tmp_path, source):
    study = made_up()
    study.priors = source
    study.write(tmp_path)
    assert ("kept its cautious priors" in text_of(tmp_path).partition("<table")[0]) == (
        source == "cautious"
    )
    assert "The LD score intercept</b> is 1.04 (standard error 0.02)" in text_of(tmp_path)


@pytest.mark.parametrize("signal", [1, 2])
def test_an_untested_gene_is_named_at_its_signal_and_is_a_caution_for_its_owner(
    made_up, tmp_path, signal
):
    study = made_up(n_loci=6)
    gene = study.tables["evidence.genes"].query("status != 'ok'")[:1]
    hit = gene.assign(signal=signal, variant="rs77", pos=5, z=-9.0, in_genotypes=False)
    study.tables["evidence.untested"] = hit
    study.write(tmp_path)
    (paragraph,) = re.findall("<p>(Signal [^<]*rs77[^<]*)", text_of(tmp_path))
    assert paragraph.startswith(f"Signal {signal} is led")
    assert f"{gene['symbol'].item()} could not be tested" in paragraph
    assert "rs77 (position 5, p = 2.3e-19), which the genotypes lack" in paragraph
    calls, _, loci = text_of(tmp_path).partition("<h2>Can I trust")
    assert calls.count("untested rival") == (signal == 1)
    assert "1 of 6 loci has a caution" in loci


def test_a_locus_whose_strongest_variant_was_lost_says_so(made_up, tmp_path):
    study = made_up()
    blocks = study.tables["blocks"].sort_values("lead_log10_p").iloc[[0, 1, -1]]
    study.tables["evidence.lost"] = blocks[["chrom"]].assign(
        variant=["rs71", "rs72", "rs73"], pos=blocks["start"] + 800_000, z=[30.0, 10.2, 9.0],
        kept_z=[10.0, 10.0, 2.0], leads=True, reason="not in the genotypes",
    )  # fmt: skip
    study.write(tmp_path)
    found, _, loci = text_of(tmp_path).partition("<h2>What happens")
    assert loci.count("is the strongest variant of its locus, but takes no part") == 3
    # A stand-in that is as strong needs no caution, and the last block has no call.
    assert re.findall('title="(rs7.)">lead lost', found.partition("<h2>Can I")[0]) == ["rs71"]
    assert sorted(re.findall('title="(rs7.)">lead lost', loci)) == ["rs71", "rs73"]


def test_a_gene_with_no_eqtl_is_not_a_lost_model(made_up, tmp_path):
    study = made_up(n_genes=2)
    models = study.tables["evidence.models"]
    assert "could be tested. See" in text_of(made_up(n_genes=2).write(tmp_path / "a").parent)
    models["status"] = models["status"].replace("low_coverage", "no_eqtl")
    assert "could be tested. See" not in text_of(study.write(tmp_path / "b").parent)


def test_a_trait_of_signals_has_a_report_with_nothing_on_expression(build_report):
    folder = build_report(genotypes=False)
    text = re.sub("<(script|style)>.*?</(script|style)>|<[^>]*>", " ", text_of(folder))
    assert "4 genes are called" in text
    assert not re.search("TWAS|FOCUS|[Tt]issue|could not be drawn|95% set", text)
    assert len(list(folder.glob("figures/loci/*"))) == 4


def test_a_region_holds_its_own_variants_and_the_gene_asked_for(made_up):
    study = made_up(n_blocks=4, n_genes=45)
    name = study.tables["blocks"]["block"][3]
    plain = study.section(name).region
    left_out = next(g for g in plain.genes if g.status == "ok" and g not in plain.shown)
    region = study.section(name, left_out.gene).region
    assert (len(region.shown), len(region.genes)) == (12, 45)
    assert [gene.gene for gene in region.featured] == [left_out.gene, plain.featured[0].gene]
    assert region.gwas.positions.tolist() == study.positions[3].tolist()
    assert region.gwas.z.tolist() == study.z[3].tolist()
    np.testing.assert_allclose(
        region.gwas.r2, np.square(study.factor[:, study.lead] @ study.factor), 1e-5
    )


@pytest.mark.parametrize("genotypes", [True, False])
@pytest.mark.parametrize("kind", ["GENE", "BARE"], ids=["model", "no model"])
def test_the_figure_puts_the_leads_and_the_called_gene_where_they_are(made_up, genotypes, kind):
    study = made_up(genotypes=genotypes)
    results = study.results
    called = next(row.gene for row in results.shortlist if row.gene.symbol.startswith(kind))
    section = study.section(results.home_of(called.gene))
    columns = locus_figure(results, section)
    marks = columns[0].marks
    ticks = [m for m in marks if isinstance(m, Text) and m.y == marks[-2].y]
    line = np.polyfit([tick.x for tick in ticks], [1e6 * float(tick.text) for tick in ticks], 1)
    leads = [np.polyval(line, mark.x) for mark in marks if isinstance(mark, Shape)]
    assert leads == pytest.approx(sorted(signal.lead.pos for signal in section.signals))
    (body,) = (m.boxes[0] for m in marks if isinstance(m, Boxes) and m.colour == colours.CALLED)
    assert np.polyval(line, [body[0], body[0] + body[2]]) == pytest.approx(
        [called.start, called.stop]
    )
    orange = [mark for column in columns for mark in column.marks if mark.colour == colours.CALLED]
    assert {mark.text for mark in orange if isinstance(mark, Text)} == {called.symbol}
    assert not any(isinstance(mark, Shape) for mark in orange)


def test_the_evidence_panels_factors_multiply_to_the_odds_between_genes(made_up):
    study = made_up(genotypes=False, sure=0)
    section = study.section(study.results.sections[0])
    labels = [m for m in locus_figure(study.results, section)[1].marks if isinstance(m, Text)]
    ratios = []
    for row in section.signals[0].candidates[:3]:
        level = next(label.y for label in labels if label.text == row.symbol)
        *cells, share = [label.text for label in labels if label.y == level][1:]
        assert share == wording.pip_text(row.probability)
        ratios.append(np.prod([float(cell[1:]) for cell in cells]) / row.probability)
    # Each factor has two digits, and those within a tenth of one are left blank.
    assert ratios == pytest.approx([ratios[0]] * 3, rel=0.25)


def test_a_meta_analysis_has_a_forest_plot_for_each_signal(made_up):
    study = made_up()
    study.tables["studies"] = (
        study.tables["signals"]
        .merge(pd.DataFrame({"study": ["first", "second"], "beta": [0.1, np.nan]}), how="cross")
        .assign(
            variant=lambda own: own["lead_variant"],
            effect_allele="A",
            standard_error=0.02,
            heterogeneity_p=np.nan,
        )
    )
    section = study.section(study.results.sections[1])
    labels = texts(locus_figure(study.results, section))
    assert labels.count("first") == labels.count("not tested") == 2
    assert all(
        f"Effect of A at {own.lead.variant}, 95% interval" in labels for own in section.signals
    )


def test_the_eqtl_panel_plots_the_exported_effects_in_their_unit(made_up):
    study = made_up()
    gene = study.expression.genes.query("supported").iloc[0]
    marks = locus_figure(study.results, study.section(gene["block"]))[1].marks
    title = next(at for at, mark in enumerate(marks) if getattr(mark, "text", "") == "Trait (SD)")
    ticks = list(takewhile(lambda mark: isinstance(mark, Text), marks[title - 1 :: -1]))
    values = [float(tick.text.replace("\N{MINUS SIGN}", "-")) for tick in ticks]
    line = np.polyfit([tick.y for tick in ticks], values, 1)
    dots = next(mark for mark in marks if getattr(mark, "diameter", 0) == 7)
    own = study.tables["evidence.eqtls"].query(f"model_row == {gene.name}")
    expected = own["trait_beta"] * np.sign(own["eqtl_beta"])
    assert sorted(np.polyval(line, dots.centres[:, 1])) == pytest.approx(sorted(expected))


@pytest.mark.parametrize("sure", [0, 0.5])
def test_the_genome_figures_name_no_gene_that_is_rejected(made_up, sure):
    study = made_up(n_blocks=30, n_loci=12, sure=sure)
    genes, expression = study.results.genes, study.expression

    def names(figure):
        return sorted(text for text in texts([figure]) if text.startswith(("GENE", "BARE")))

    assert names(gene_probabilities(study.results)) == sorted(genes.query("pip >= 0.5")["symbol"])
    supported = genes.query("called").dropna(subset="top_tissue")["symbol"]
    assert names(manhattan("trait", expression)) == sorted(supported)
    assert expression.genes["bonferroni"].sum() > len(supported)


def test_a_block_with_no_tested_gene(made_up, tmp_path):
    study = made_up(n_blocks=4, n_genes=1, methods=["focus"])
    (column,) = locus_figure(study.results, study.section(study.tables["blocks"]["block"][1]))
    assert "GENE1" in texts([column])
    study.write(tmp_path)
    assert "No gene has a TWAS test here" in text_of(tmp_path)
    assert "cover under half of its prediction: GENE1." in text_of(tmp_path)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(("suffix", "start"), [(".pdf", b"%PDF"), (".PNG", b"\x89PNG")])
def test_awkward_names_in_files_for_print(made_up, tmp_path, awkward_names, suffix, start):
    study = made_up(n_genes=11, symbol=lambda n: awkward_names[n % 11])
    save(
        locus_figure(study.results, study.section(study.results.sections[0])),
        tmp_path / f"a{suffix}",
    )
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


@pytest.mark.parametrize("ramp", [colours.LD, colours.PIP, colours.FOR, colours.AGAINST])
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
