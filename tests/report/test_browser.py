"""The pages in headless Chromium."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from twasflow.io.results import read_result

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


def open_loci(page, most=6):
    loci = page.locator(".locus")
    loci.evaluate_all(f"all => all.slice(0, {most}).forEach(locus => locus.open = true)")
    expect(page.locator(".locus svg")).to_have_count(min(most, loci.count()))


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


def test_search_sort_and_links_to_loci(build_report, visit):
    folder = build_report(n_blocks=14, n_loci=12)
    genes = read_result(folder / "joint.genes.tsv").query("q <= 0.05")
    best = read_result(folder / "joint.pairs.tsv").sort_values("pip").groupby("symbol").last()
    by_z = best.loc[genes["symbol"], "z"].sort_values()
    assert by_z.min() < 10 < by_z.max(), "sorting as text would give the same order"
    page = visit(folder / "report.html")
    assert shown_genes(page) == genes.sort_values("pip", ascending=False)["symbol"].tolist()
    heading = page.locator("#calls th", has_text="TWAS z")
    heading.click()
    assert shown_genes(page) == by_z.index.tolist()
    heading.click()
    assert shown_genes(page) == by_z.index.tolist()[::-1]
    page.locator("#calls th", has_text="Gene").click()
    assert shown_genes(page) == sorted(by_z.index, key=lambda symbol: int(symbol[4:]))

    weakest = genes.loc[genes["pip"].idxmin()]
    search = page.locator("[data-filters=calls]")
    search.fill("no such gene")
    assert shown_genes(page) == []
    search.fill(f"{weakest['gene'].lower()} {weakest['top_tissue'].upper()}")
    assert shown_genes(page) == [weakest["symbol"]]
    page.locator("[data-filters=locus-list]").fill("no such locus")
    assert page.locator(".locus:visible").count() == 0
    page.locator("#calls a:visible").click()
    figure = page.locator(".locus:visible svg")
    expect(figure).to_be_in_viewport()
    expect(figure).to_contain_text(weakest["symbol"])


def test_no_label_overlaps_among_49_tissues_and_45_genes(build_report, visit):
    tissues = [f"Brain_Nucleus_accumbens_basal_ganglia_{number}" for number in range(49)]
    folder = build_report(
        n_blocks=2, n_loci=2, n_genes=45, tissues=tissues, tissues_per_gene=20,
        symbol=lambda number: f"WDR{number}" + "-AS1" * (number % 3),
    )  # fmt: skip
    page = visit(folder / "report.html")
    open_loci(page)
    expect(page.locator(".locus svg").first).to_contain_text("highest of 37 others")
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
