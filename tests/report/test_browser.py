"""The pages in headless Chromium."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from twasflow.io.results import read_result
from twasflow.results.page import locus_name

# Labels that overlap or leave their figure, as the browser lays them out. A text's box is
# higher than its letters, so a fifth is taken off each side.
_BADLY_PLACED = """() => [...document.querySelectorAll("svg")].flatMap((svg) => {
  const frame = svg.getBoundingClientRect();
  const boxes = [...svg.querySelectorAll("text")].map((text) => {
    const { left, right, top, bottom, width, height } = text.getBoundingClientRect();
    const [dx, dy] = text.hasAttribute("transform") ? [width / 5, 0] : [0, height / 5];
    return { name: text.textContent, x0: left + dx, x1: right - dx, y0: top + dy, y1: bottom - dy };
  });
  return boxes.flatMap((a, i) => [
    ...(a.x0 < frame.left || a.x1 > frame.right || a.y0 < frame.top || a.y1 > frame.bottom
      ? [[a.name, "cut off"]] : []),
    ...boxes.slice(0, i).filter((b) => a.x0 < b.x1 && b.x0 < a.x1 && a.y0 < b.y1 && b.y0 < a.y1)
      .map((b) => [a.name, b.name]),
  ]);
})"""


_UNCOVERED = """(element) => {
  const { left, top } = element.getClientRects()[0];
  return element.contains(document.elementFromPoint(left + 3, top + 3));
}"""
GENE_SEARCH = "#found input"


def open_loci(page, most=6):
    loci = page.locator(".locus")
    loci.evaluate_all(f"all => all.slice(0, {most}).forEach(locus => locus.open = true)")
    expect(page.locator(".locus figure")).to_have_count(min(most, loci.count()))


def shown_genes(page):
    return page.locator("#calls tbody tr:visible a").all_text_contents()


def test_the_index_leads_to_each_demo_report_with_its_calls(demo_run, visit):
    results = demo_run / "results"
    for trait in read_result(results / "summary.tsv")["trait"]:
        page = visit(results / "index.html")
        page.get_by_role("link", name=trait, exact=True).click()
        expect(page.locator("h1")).to_have_text(trait)
        page.wait_for_load_state()
        calls = read_result(results / trait / "calls.tsv").set_index("symbol")
        assert sorted(shown_genes(page)) == sorted(calls.index)
        rows = page.locator("#calls tbody tr").evaluate_all(
            "rows => rows.map(row => [...row.cells].map(c => c.dataset.value ?? c.innerText))"
        )
        headings = page.locator("#calls th").all_text_contents()
        for symbol, row in zip(shown_genes(page), rows, strict=True):
            cells, call = dict(zip(headings, row, strict=True)), calls.loc[symbol]
            columns = {"Joint PIP": "pip", "Joint q": "q", "Tissue PIP": "tissue_pip"}
            columns |= {"TWAS z": "z", "FOCUS PIP": "focus_pip", "mFABIO PIP": "mfabio_pip"}
            for heading, column in columns.items():
                shown = float(cells.get(heading) or "nan")
                assert shown == pytest.approx(call[column], nan_ok=True), (symbol, heading)
            assert cells["Best tissue"].startswith(call["top_tissue"])
            assert ("not resolved" not in cells["Best tissue"]) == call["tissue_called"]
        assert page.locator(".warning").filter(has_text="could not be drawn").count() == 0
        open_loci(page)
        assert page.evaluate(_BADLY_PLACED) == []


@pytest.fixture(scope="module")
def large(made_up, tmp_path_factory):
    """Results with tables that scroll, and their page."""
    study = made_up(n_blocks=44, n_loci=24)
    return study.results, study.write(tmp_path_factory.mktemp("large"))


def test_search_sort_and_links_to_loci(large, visit):
    results, path = large
    genes = results.calls
    by_z = genes.set_index("symbol")["z"].sort_values()
    assert by_z.min() < 10 < by_z.max(), "sorting as text would give the same order"
    page = visit(path)
    assert shown_genes(page) == genes.sort_values("joint_pip", ascending=False)["symbol"].tolist()
    heading = page.locator("#calls th", has_text="TWAS z")
    heading.click()
    assert shown_genes(page) == by_z.index.tolist()
    heading.click()
    assert shown_genes(page) == by_z.index.tolist()[::-1]
    page.locator("#calls th", has_text="Gene").click()
    assert shown_genes(page) == sorted(by_z.index, key=lambda symbol: int(symbol[4:]))

    weakest = genes.loc[genes["joint_pip"].idxmin()]
    search = page.locator(GENE_SEARCH)
    search.fill("no such gene")
    assert shown_genes(page) == []
    search.fill(f"{weakest['gene'].lower()} {weakest['tissue'].upper()}")
    assert shown_genes(page) == [weakest["symbol"]]
    page.locator("[data-filters=locus-list]").fill("no such locus")
    assert page.locator(".locus:visible").count() == 0
    page.locator("#calls a:visible").click()
    locus = page.locator(f"[id='{locus_name(weakest['block'])}']")
    expect(locus.locator("summary")).to_be_in_viewport()
    expect(locus.locator("figure")).to_contain_text(weakest["symbol"])
    expect(page.locator("[data-filters=locus-list]")).to_have_value("")


@pytest.mark.parametrize("which", [0, 9], ids=["unpacked", "packed"])
def test_back_returns_to_the_link_with_the_focus(large, visit, which):
    page = visit(large[1])
    open_loci(page, 3)
    link = page.locator("#calls a").nth(which)
    for _ in range(2):
        link.focus()
        before = link.bounding_box()
        page.keyboard.press("Enter")
        expect(page.locator(f"[id='{link.get_attribute('href')[1:]}'] summary")).to_be_focused()
        expect(link).not_to_be_in_viewport()
        page.go_back()
        expect(link).to_be_focused()
        assert link.bounding_box() == pytest.approx(before, abs=1)


def test_back_from_another_page_restores_the_search_and_its_table(large, visit):
    results, path = large
    page, gene = visit(path), results.calls.iloc[5]
    page.locator(GENE_SEARCH).fill(gene["gene"])
    link = page.locator("#found a", has_text="SVG file").first
    link.click()
    page.wait_for_url("**/manhattan.svg")
    page.go_back()
    expect(link).to_be_focused()
    expect(page.locator(GENE_SEARCH)).to_have_value(gene["gene"])
    assert shown_genes(page) == [gene["symbol"]]


def test_a_search_finds_every_gene_and_any_place(large, visit):
    results, path = large
    page, genes = visit(path), results.genes

    def check(query, expected):
        page.locator(GENE_SEARCH).fill(query)
        expect(page.locator("#found output")).to_have_text(f"{len(expected)} of {len(genes)}")
        cells = page.locator(".searched td:first-child:visible").all_inner_texts()
        assert sorted(cell.split()[0] for cell in cells) == sorted(expected["symbol"])

    check("chr22", genes[genes["chrom"] == "22"])
    check(results.tested["gene"].iloc[-1], results.tested[-1:])
    check("CHR2", genes[genes["chrom"] == "2"])
    check("chr2:1,700,000", genes[genes["block"] == "2:1600001-3200001"])
    check(genes["gene"].iloc[-1], genes[-1:])
    expect(page.locator("#others")).to_contain_text("Not tested: the GWAS and the genotypes cover")
    chrom = results.calls["chrom"].iloc[0]
    page.locator("[data-filters=locus-list]").fill(f"chr{chrom}")
    expect(page.locator(".locus:visible")).to_have_count(
        sum(b.startswith(f"{chrom}:") for b in results.loci)
    )


def test_a_phone_can_read_the_figure_and_keeps_the_gene_in_view(large, visit):
    page = visit(large[1], width=390)
    open_loci(page, 3)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    sizes = page.locator("svg text").evaluate_all(
        """all => all.map((text) => text.getAttribute("font-size")
          * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b))"""
    )
    assert min(sizes) > 8.8
    for table in ("#calls", ".locus table >> nth=0"):
        moved = page.locator(table).evaluate(
            "t => { t.parentNode.scrollLeft = 999; return t.parentNode.scrollLeft }"
        )
        assert moved > 100
        gene = page.locator(table).locator("td").first
        gene.evaluate("cell => scrollBy(0, cell.getBoundingClientRect().top - 200)")
        assert gene.evaluate(_UNCOVERED)
        assert page.locator(table).evaluate("table => table.parentNode.scrollLeft") == moved


@pytest.mark.parametrize("width", [390, 1280])
def test_the_focus_never_hides_under_a_heading(large, visit, width):
    page = visit(large[1], width)
    page.locator("#calls a").last.focus()
    for _ in range(len(large[0].calls) + 12):
        page.keyboard.press("Shift+Tab")
        assert page.locator(":focus").evaluate(_UNCOVERED), page.locator(":focus").inner_text()


def test_print_has_whole_tables_and_no_controls(large, visit):
    page = visit(large[1])
    open_loci(page, 3)
    page.emulate_media(media="print")
    expect(page.locator("nav:visible, input:visible")).to_have_count(0)
    assert page.locator(".scroll").evaluate_all(
        "all => all.every(e => e.scrollHeight <= e.clientHeight + 1)"
    )
    expect(page.locator(".locus svg").first).to_be_visible()


def test_what_was_dropped_has_one_unit_to_a_table_and_no_codes(large, visit):
    page = visit(large[1])
    assert page.locator(".dropped th:first-child").all_inner_texts() == [
        "Models",
        "People",
        "Variants",
    ]
    expect(page.locator(".dropped").first).to_contain_text("all its weights are zero (1)")
    assert "_" not in "".join(page.locator(".dropped").all_inner_texts())


def test_cautions_are_only_where_they_could_change_the_conclusion(large, visit):
    results, path = large
    page = visit(path)
    # Half of the blocks have an untested gene and a dropped z-score, but none of them at a hit.
    assert results.blocks["flags"].count() == 22
    assert page.locator(".locus .tag").count() == 0
    tagged = page.locator("#calls tr:has(.tag) a").all_inner_texts()
    assert tagged == results.calls.query("coverage < 0.8")["symbol"].tolist() != []


def test_no_label_overlaps_among_49_tissues_and_45_genes(build_report, visit):
    tissues = [f"Brain_Nucleus_accumbens_basal_ganglia_{number}" for number in range(49)]
    folder = build_report(
        n_blocks=2, n_loci=2, n_genes=45, tissues=tissues, tissues_per_gene=20,
        symbol=lambda number: f"WDR{number}" + "-AS1" * (number % 3),
    )  # fmt: skip
    page = visit(folder / "report.html")
    open_loci(page)
    expect(page.locator(".locus figure").first).to_contain_text("The best 12 of 4")
    assert page.evaluate(_BADLY_PLACED) == []


def test_no_label_overlaps_among_many_calls(build_report, visit):
    page = visit(build_report(n_blocks=44, n_loci=40, n_genes=12, methods=[]) / "report.html")
    assert len(shown_genes(page)) > 70
    open_loci(page)
    assert page.evaluate(_BADLY_PLACED) == []


def test_users_text_stays_text(build_report, visit, awkward_names):
    count = len(awkward_names)
    folder = build_report(
        n_blocks=count, n_loci=count, n_genes=3, tissues=awkward_names,
        symbol=lambda number: awkward_names[number // 3],
    )  # fmt: skip
    page = visit(folder / "report.html")
    open_loci(page, count)
    assert set(shown_genes(page)) == set(awkward_names)
    labels = pd.Series(page.locator(".locus svg text").all_text_contents())
    assert set(awkward_names[:-2]) <= set(labels)
    assert page.locator("i, td b, svg b").count() == 0
    assert page.evaluate(_BADLY_PLACED) == []
