"""The pages in headless Chromium."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.result_tables import read_result
from twasflow.results.page import locus_name
from workflow_runs import once, run_to_end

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
# Links to genes whose target says something of another.
_ASTRAY = """(links) => links.map((link) => [link.textContent, document.querySelector(link.hash)])
  .filter(([name, target]) => !target?.textContent.startsWith(`${name} is `))
  .map(([name]) => name)"""
GENE_SEARCH = "#found input"


def open_loci(page, most=6):
    loci = page.locator(".locus")
    loci.evaluate_all(f"all => all.slice(0, {most}).forEach(locus => locus.open = true)")
    expect(page.locator(".locus figure")).to_have_count(min(most, loci.count()))
    page.locator(".locus details").evaluate_all("all => all.forEach(each => each.open = true)")


def shown_genes(page, table="shortlist"):
    return page.locator(f"#{table} tbody tr:visible td:first-child").all_text_contents()


def saved(page, table):
    with page.expect_download() as download:
        page.locator(f".scroll:has(#{table}) + .save").click()
    return read_result(download.value.path())


def find(page, query, genes, total):
    """Searches, and checks that the two tables together show these symbols."""
    page.locator(GENE_SEARCH).fill("")
    expect(page.locator("#found output")).to_have_text("")
    page.keyboard.insert_text(query)
    expect(page.locator("#found output")).to_contain_text(f"{len(genes)} of {total} genes")
    assert sorted(shown_genes(page) + shown_genes(page, "others")) == sorted(genes), query


def check_shortlist(page, genes):
    """Against the rows of genes.tsv, by the rule that the manual states."""
    placed = genes[genes["locus"].notna() & (genes["locus"] != "NA")]
    assert genes["pip"].dropna().round(8).is_monotonic_decreasing
    assert genes.drop(placed.index)["pip"].fillna(0).lt(0.1).all(), "a likely gene has no locus"
    own_row = ~placed["locus"].duplicated() | (placed["pip"] >= 0.5)
    top, rest = placed[own_row], placed[~own_row].drop_duplicates("locus").set_index("locus")
    assert shown_genes(page) == top["symbol"].tolist() != []
    table = saved(page, "shortlist")
    assert table["Id"].tolist() == top["gene"].tolist()
    assert table["Probability"].tolist() == pytest.approx(top["pip"].tolist())
    assert table["q"].tolist() == pytest.approx(top["q"].tolist())
    tiers = np.select([top["called"], top["pip"] >= 0.5], ["called", "likely"], "open")
    assert table["Tier"].tolist() == tiers.tolist()
    carried = top["evidence"].str.replace(";", ", ").str.replace("_", " ")
    assert table["Carried by"].tolist() == carried.tolist()
    runners = rest.reindex(top["locus"])
    assert table["Runner-up"].fillna("").tolist() == runners["symbol"].fillna("").tolist()
    assert table["Its probability"].tolist() == pytest.approx(runners["pip"].tolist(), nan_ok=True)
    # Nothing else of the page's tables comes before it.
    assert page.locator("table:visible").first.get_attribute("id") == "shortlist"
    return table


def test_the_index_leads_to_each_demo_report_with_its_shortlist(demo_run, visit):
    results = demo_run / "results"
    for trait in read_result(results / "summary.tsv")["trait"]:
        page = visit(results / "index.html")
        page.get_by_role("link", name=trait, exact=True).click()
        expect(page.locator("h1")).to_have_text(trait)
        page.wait_for_load_state()
        table = check_shortlist(page, read_result(results / trait / "genes.tsv"))
        calls, called = read_result(results / trait / "calls.tsv"), table.query("Tier == 'called'")
        assert called["Gene"].tolist() == calls["symbol"].tolist()
        for tissue, call in zip(called["Tissue"].fillna("NA"), calls.itertuples(), strict=True):
            assert tissue.startswith(call.top_tissue)
            assert (tissue != "NA" and "not resolved" not in tissue) == call.tissue_called
        assert page.locator(".warning").filter(has_text="could not be drawn").count() == 0
        open_loci(page)
        assert page.evaluate(_BADLY_PLACED) == []


@pytest.mark.parametrize("sure", [0.5, 0], ids=["calls", "no calls"])
@pytest.mark.parametrize("genotypes", [True, False], ids=["gwas", "signals"])
def test_the_shortlist_is_the_top_of_the_genes_table(made_up, tmp_path, visit, sure, genotypes):
    study = made_up(n_blocks=14, n_loci=12, sure=sure, genotypes=genotypes)
    page, genes = visit(study.write(tmp_path)), study.tables["genes"].reset_index(drop=True)
    table = check_shortlist(page, genes)
    assert set(table["Tier"]) == {"likely", "open"} | ({"called"} if sure else set())
    assert table["Gene"].str.startswith("BARE").any(), "no gene without a model is listed"
    open_loci(page)
    assert page.evaluate(_BADLY_PLACED) == []


@pytest.fixture(scope="module")
def large(made_up, tmp_path_factory):
    """Results on every autosome, with tables that scroll, and their page."""
    study = made_up(n_blocks=44, n_loci=24)
    return study.results, study.write(tmp_path_factory.mktemp("large"))


def test_every_table_sorts_both_ways(large, visit):
    results, path = large
    page = visit(path)
    symbols = [entry.gene.symbol for entry in results.shortlist]
    page.locator("#shortlist th", has_text="Gene").click()
    assert shown_genes(page) == sorted(symbols, key=lambda name: (name[:4], int(name[4:])))
    open_loci(page, 3)
    page.locator("details:not(.locus)").evaluate_all("all => all.forEach(each => each.open = true)")
    page.locator(GENE_SEARCH).fill("liver")
    expect(page.locator("#others")).to_be_visible()
    tables = page.locator("table:visible")
    assert tables.count() == page.locator(".save:visible").count() > 8
    columns = []
    for table in tables.all():
        heading = table.locator("th.n").first if table.locator("th.n").count() else None
        for sign in (1, -1) if heading else ():
            heading.click()
            values = heading.evaluate(
                """th => [...th.closest("table").tBodies[0].rows]
                  .map(row => row.cells[th.cellIndex].dataset.value).filter(Boolean).map(Number)"""
            )
            assert values == sorted(values, reverse=sign < 0) != []
            columns.append(values)
    assert any(sorted(values) != sorted(values, key=str) for values in columns), (
        "sorting as text would give the same order"
    )


def test_a_table_is_saved_as_it_is_filtered_and_sorted(large, visit):
    results, path = large
    page, genes = visit(path), results.genes
    own = genes[genes["chrom"].isin(["2", "3", "4", "5"])]
    find(page, "chr2 chr3 chr4 chr5", own["symbol"], len(genes))
    page.locator("#others th", has_text="TWAS z").click()
    assert saved(page, "shortlist")["Gene"].tolist() == shown_genes(page) != []
    others = saved(page, "others")
    assert others["Gene"].tolist() == shown_genes(page, "others")
    assert others["TWAS z"].dropna().is_monotonic_increasing
    expected = genes.set_index("gene").loc[others["Id"], "z"]
    assert others["TWAS z"].tolist() == pytest.approx(expected.tolist(), rel=1e-5, nan_ok=True)


def test_a_genes_link_leads_to_what_is_said_of_it(large, visit):
    results, path = large
    page, last = visit(path), results.shortlist[-1]
    page.locator("[data-filters=locus-list]").fill("no such locus")
    expect(page.locator(".locus:visible")).to_have_count(0)
    for gene in (last.gene, last.runner_up):
        page.locator("#shortlist").get_by_role("link", name=gene.symbol, exact=True).click()
        expect(page.locator("li:focus")).to_have_text(re.compile(f"^{gene.symbol} is "))
        expect(page.locator("li:focus")).to_be_in_viewport()
    locus = page.locator(f"[id='{locus_name(results.home_of(last.gene.gene))}']")
    expect(locus.locator("figure")).to_contain_text(last.gene.symbol)
    expect(page.locator("[data-filters=locus-list]")).to_have_value("")
    page.locator(GENE_SEARCH).fill("open")
    expect(page.locator("#others a").first).to_be_visible()
    assert page.locator("#shortlist a, #others a").evaluate_all(_ASTRAY) == []


def test_a_real_whole_genome_of_published_leads(real_data, tmp_path_factory, visit):
    def build(folder):
        leads = pd.read_csv(real_data / "complex_traits" / "leads.tsv.gz", sep="\t")
        leads.query("trait == 50").drop(columns="trait").to_csv(folder / "height.csv", index=False)
        config = {
            "genes": str(real_data / "genes.GRCh37.tsv.gz"),
            "gene_sets": str(real_data / "gene_sets" / "reactome.gmt"),
            "traits": {"height": {"signals": "height.csv", "build": "GRCh37"}},
        }
        run_to_end(folder, config)

    folder = once(tmp_path_factory, "leads_run", build) / "results" / "height"
    page, genes = visit(folder / "report.html"), read_result(folder / "genes.tsv")
    table = check_shortlist(page, genes)
    assert len(table) > 300
    assert page.locator("#shortlist a").evaluate_all(_ASTRAY) == []
    page.locator("#shortlist th", has_text="Probability").first.click()
    assert shown_genes(page)[-1] == genes["symbol"][0]
    some = genes.drop_duplicates("symbol", keep=False)[::60]["symbol"]
    find(page, "\n".join(some), some, len(genes))
    near = genes.query("chrom == '15' and stop >= 84_000_000 and start <= 90_000_000")["symbol"]
    assert "ACAN" in set(near)
    find(page, "15:84,000,000-90,000,000", near, len(genes))
    page.get_by_role("link", name="ACAN", exact=True).click()
    expect(page.locator("li:focus")).to_have_text(re.compile("^ACAN is "))
    page.locator(".locus").evaluate_all("all => all.forEach(locus => locus.open = true)")
    expect(page.locator(".locus figure")).to_have_count(page.locator(".locus").count())
    assert page.evaluate(_BADLY_PLACED) == []


@pytest.mark.parametrize("which", [0, 9], ids=["unpacked", "packed"])
def test_back_returns_to_the_link_with_the_focus(large, visit, which):
    page = visit(large[1])
    open_loci(page, 3)
    link = page.locator("#shortlist td:first-child a").nth(which)
    for _ in range(2):
        link.focus()
        before = link.bounding_box()
        page.keyboard.press("Enter")
        expect(page.locator(f"[id='{link.get_attribute('href')[1:]}']")).to_be_focused()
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
    page.wait_for_url("**/genes.svg")
    page.go_back()
    expect(link).to_be_focused()
    expect(page.locator(GENE_SEARCH)).to_have_value(gene["gene"])
    expect(page.locator("#shortlist tbody tr:visible td:first-child")).to_have_text(
        [gene["symbol"]]
    )


def test_a_search_finds_genes_by_any_name_place_variant_or_tissue(large, visit):
    results, path = large
    page, genes, models = visit(path), results.genes, results.expression.models.dropna(subset="z")

    def check(query, expected):
        find(page, query, expected["symbol"], len(genes))

    some = genes.iloc[[0, 30, 100, -1]]
    for between in ("\n", ", ", ";", "\t"):
        check(between.join([*some["symbol"].str.lower(), "NOSUCH1"]), some)
    expect(page.locator("#found output")).to_contain_text("Not among them: NOSUCH1")
    check(f"{some['gene'].iloc[1]}.7 {some['aliases'].iloc[2]}", some[1:3])
    check("GENE1", genes[genes["symbol"] == "GENE1"])
    check("BARE", genes[genes["symbol"].str.startswith("BARE")])
    check("BARE GENE1", genes[genes["symbol"] == "GENE1"])
    check("CHR22", genes[genes["chrom"] == "22"])
    on_two = genes[genes["chrom"] == "2"]
    check("chr2:1,000,000 - 2,500,000", on_two.query("stop >= 1_000_000 and start <= 2_500_000"))
    check("2:1700000", on_two.query("stop >= 1_200_000 and start <= 2_200_000"))
    signal = results.claims_of[genes["gene"][3]][0][0]
    likely = [row.gene for row in signal.candidates if row.probability >= 0.01]
    check(list(signal.credible_set)[-1].upper(), genes[genes["gene"].isin(likely)])
    # A gene is found with each tissue that it was tested in, and not only with its best.
    gene = genes[genes["status"] == "ok"][-1:]
    tissues = set(models.loc[models["gene"] == gene["gene"].item(), "tissue"])
    for tissue in ("Liver", "Lung", "Skin"):
        check(f"{gene['symbol'].item()} {tissue}", gene[: int(tissue in tissues)])
    check("called nearest", genes[genes["called"] & (genes["evidence"] == "nearest")])
    check(
        genes.query("status == 'low_coverage'")["gene"].iloc[0],
        genes.query("status == 'low_coverage'")[:1],
    )
    expect(page.locator("#others")).to_contain_text("No TWAS: the GWAS and the genotypes cover")

    loci = page.locator("[data-filters=locus-list]")
    loci.fill(f"chr{signal.chrom}")
    expect(page.locator(".locus:visible")).to_have_count(
        sum(name.startswith(f"{signal.chrom}:") for name in results.sections)
    )
    loci.fill(signal.lead.variant)
    expect(page.locator(".locus:visible")).to_have_id(locus_name(signal.block))


def test_a_phone_can_read_the_figure_and_keeps_the_gene_in_view(large, visit):
    page = visit(large[1], width=390)
    open_loci(page, 3)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    sizes = page.locator("svg text").evaluate_all(
        """all => all.map((text) => text.getAttribute("font-size")
          * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b))"""
    )
    assert min(sizes) > 8.8
    for table in ("#shortlist", ".locus table >> nth=0"):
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
    page.locator("#shortlist a").last.focus()
    for _ in range(2 * len(large[0].calls) + 12):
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
    assert results.expression.blocks["flags"].count() == 22
    assert page.locator(".locus .tag").count() == 0
    tagged = page.locator("#shortlist tr:has(.tag) td:first-child").all_inner_texts()
    partly = results.expression.genes.query("supported and coverage < 0.8")["gene"]
    assert tagged == results.calls.loc[results.calls["gene"].isin(partly), "symbol"].tolist() != []


def test_no_label_overlaps_among_49_tissues_and_45_genes(build_report, visit):
    tissues = [f"Brain_Nucleus_accumbens_basal_ganglia_{number}" for number in range(49)]
    folder = build_report(
        n_blocks=2, n_loci=2, n_genes=45, tissues=tissues, tissues_per_gene=20,
        symbol=lambda number: f"WDR{number}" + "-AS1" * (number % 3),
    )  # fmt: skip
    page = visit(folder / "report.html")
    open_loci(page)
    expect(page.locator(".locus figure").first).to_contain_text("the best 12 of 4")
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
    table = saved(page, "shortlist")
    assert {*shown_genes(page), *page.locator("#shortlist a").all_text_contents()} >= set(
        awkward_names
    )
    assert "'=1+1" in {*table["Gene"], *table["Runner-up"]}
    labels = pd.Series(page.locator(".locus svg text").all_text_contents())
    assert set(awkward_names[:-2]) <= set(labels)
    assert page.locator("td i, li i, td b, svg b").count() == 0
    assert page.evaluate(_BADLY_PLACED) == []
