"""docs/outputs.md lists the files and columns that a run really writes."""

import re
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "outputs.md").read_text(encoding="utf-8")
ACROSS = "genes.tsv across traits"


def first_cells(text, heading):
    """The names in the first column of the table that has this heading."""
    table = re.search(rf"^\| {heading} \|.*\n(\|.*\n)+", text, re.MULTILINE).group()
    return [name for row in table.splitlines() for name in re.findall("`(.+?)`", row.split("|")[1])]


@pytest.fixture(scope="module")
def of_signals(signals_run):
    """The folder of a trait of `signals:`. It has gene sets, which the demo lacks."""
    return signals_run / "results" / "crp"


def test_the_columns_are_those_of_the_demo(demo_run, of_signals):
    documented = defaultdict(list)
    for section in PAGE.split("\n### "):
        for name in section.partition("\n")[0].split(", "):
            if ".tsv" in name:
                documented[name] += first_cells(section, "column")
    documented[ACROSS] += documented["genes.tsv"]
    seen = set()
    for path in (demo_run / "results").rglob("*.tsv*"):
        top = path.relative_to(demo_run / "results").parts[0]
        if top != "benchmarks":
            shared = {"weights": "PANEL.tsv.gz", "trained": "trained/PANEL.tsv.gz"}
            name = (shared | {"genes.tsv": ACROSS}).get(top, path.name)
            written = pd.read_csv(path, sep="\t", nrows=0).columns
            assert sorted(documented[name]) == sorted(written), name
            seen.add(name)
    for path in of_signals.glob("*.tsv"):
        assert sorted(documented[path.name]) == sorted(pd.read_csv(path, sep="\t", nrows=0))
        seen.add(path.name)
    assert seen == set(documented)


def test_the_files_are_those_of_the_demo(demo_run):
    results = demo_run / "results"
    patterns = [re.sub("[A-Z]+", "*", name).rstrip("/") for name in first_cells(PAGE, "path")]
    assert [pattern for pattern in patterns if not any(results.glob(pattern))] == [
        "*/gene_sets.tsv"
    ]
    documented = {path for pattern in patterns for path in results.glob(pattern)}
    files = [path for path in results.rglob("*") if path.is_file()]
    assert [path for path in files if documented.isdisjoint([path, *path.parents])] == []


def test_a_trait_of_signals_has_the_files_that_are_ticked(of_signals):
    ticked = re.findall(r"^\| `TRAIT/([\w.]+)/?` .*✓ \|$", PAGE, re.MULTILINE)
    assert sorted(ticked) == sorted(path.name for path in of_signals.iterdir())
