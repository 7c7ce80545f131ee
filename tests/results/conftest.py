import os
import shutil

import pytest

from benchmarks.made_up_results import MadeUp

_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="session")
def made_up():
    def make(**changes):
        shape = {"n_blocks": 6, "n_loci": 4, "n_genes": 5, "n_variants": 200}
        return MadeUp(
            **shape | {"tissues": ["Liver", "Lung", "Skin"], "tissues_per_gene": 2} | changes
        )

    return make


@pytest.fixture(scope="session")
def build_report(made_up, tmp_path_factory):
    """Builds the report of made-up results, and returns its folder."""
    return lambda **changes: made_up(**changes).write(tmp_path_factory.mktemp("report")).parent


@pytest.fixture(scope="session")
def awkward_names():
    return [
        *("<b>bold</b>", "</script><i>", "$x_$", "=1+1", "NA", "a/../b", "\"'&amp;", "{{ 7*7 }}"),
        *("基因", "bell\x07", "W" * 300),
    ]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=chromium, args=_FLAGS)
        yield started
        started.close()


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails on any console message or request for something else."""
    page, problems = browser.new_page(), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda r: r.is_navigation_request() or problems.append(r.url))

    def open_file(path, width=1280):
        page.set_viewport_size({"width": width, "height": 720})
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert problems == []


@pytest.fixture(scope="session")
def signals_run(tmp_path_factory):
    """The run of tests/workflow/test_published_signals.py, which the two share."""
    from workflow.test_published_signals import CONFIG, write_inputs
    from workflow_runs import once, run_to_end

    def build(folder):
        write_inputs(folder)
        run_to_end(folder, CONFIG)

    return once(tmp_path_factory, "signals_run", build)
