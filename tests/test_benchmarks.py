"""The benchmarks are run seldom, so a change to the package can break one unseen."""

import importlib

from workflow_runs import ROOT


def test_every_module_of_the_benchmarks_imports():
    paths = sorted((ROOT / "benchmarks").rglob("*.py"))
    assert paths
    for path in paths:
        importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
