"""docs/outputs.md lists the files and columns that a run really writes."""

import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

PAGE = (Path(__file__).parents[2] / "docs" / "outputs.md").read_text(encoding="utf-8")
ACROSS = "genes.tsv across traits"


def first_cells(text, heading):
    """The names in the first column of the table that has this heading."""
    table = re.search(rf"^\| {heading} \|.*\n(\|.*\n)+", text, re.MULTILINE).group()
    return [name for row in table.splitlines() for name in re.findall("`(.+?)`", row.split("|")[1])]


def test_the_columns_are_those_of_the_demo(demo_run):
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
    assert seen == set(documented)


def test_the_files_are_those_of_the_demo(demo_run):
    results = demo_run / "results"
    patterns = [re.sub("[A-Z]+", "*", name).rstrip("/") for name in first_cells(PAGE, "path")]
    assert [pattern for pattern in patterns if not any(results.glob(pattern))] == []
    documented = {path for pattern in patterns for path in results.glob(pattern)}
    files = [path for path in results.rglob("*") if path.is_file()]
    assert [path for path in files if documented.isdisjoint([path, *path.parents])] == []
