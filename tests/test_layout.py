"""The shape of the project: the direction of imports, the rules' parts, and the pins."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tiny_study import write_tiny_study
from twasflow.settings import STANDARD_METHODS
from workflow_runs import ROOT

PACKAGE = ROOT / "scripts" / "twasflow"
FREE = {
    "errors",
    "qc",
    "settings",
    "locations",
    "compiled",
    "constants",
    "__version__",
    "CACHE_VERSION",
}
READERS = FREE | {"data", "io", "harmonise", "methods"}
MAY_IMPORT = {
    "data": FREE,
    "methods": FREE | {"data"},
    "ld": FREE | {"data", "io", "methods"},
    "cohort": FREE | {"data", "ld", "methods"},
    "harmonise": FREE | {"data", "methods"},
    "io": FREE | {"data", "harmonise", "methods"},
    "qtl": READERS | {"ld"},
    "tables": FREE | {"data", "methods"},
    "stages": READERS | {"tables"},
    "results": READERS | {"ld"},
    "workflow": READERS | {"ld", "cohort", "qtl", "tables", "stages", "results"},
    "simulate": FREE | {"io"},
}


MODULES = {
    tuple(
        part for part in path.relative_to(PACKAGE).with_suffix("").parts if part != "__init__"
    ): path
    for path in PACKAGE.rglob("*.py")
}


def imported(path):
    """Each name of the package that a file imports, even inside a function, split at its dots."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (prefix + alias.name for alias in node.names):
                if name.startswith("twasflow."):
                    yield tuple(name.split(".")[1:])


@pytest.mark.parametrize(
    "layer", sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py"))
)
def test_imports_point_one_way(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        assert {name[0] for name in imported(path)} <= MAY_IMPORT[layer] | {layer}, path


def test_no_modules_or_folders_import_each_other_in_a_circle():
    needs = defaultdict(set)
    for module, path in MODULES.items():
        for name in imported(path):
            other = name if name in MODULES else name[:-1]
            # The package's own file gives everyone its version, and loads the rest on first use.
            if other:
                # Where the two paths part, the one folder or module needs the other.
                depth = 1 + sum(module[:n] == other[:n] for n in range(1, len(module) + 1))
                needs[module[:depth]].add(other[:depth])
                needs[module].add(other)
    assert ("ld",) in needs["cohort",]
    TopologicalSorter(needs).prepare()


def test_jobs_over_packs_and_the_snakefile_start_without_heavy_libraries():
    steps = [
        "__main__",
        "ld",
        "linearise",
        "twas",
        "fit",
        "learn",
    ]
    modules = [f"twasflow.workflow.jobs.{step}" for step in steps]
    modules += [f"twasflow.workflow.{path.stem}" for path in PACKAGE.glob("workflow/[a-z]*.py")]
    modules += [f"twasflow.methods.{name}" for name in STANDARD_METHODS]
    for of_tables in ("finished", "gene_results"):
        modules.remove(f"twasflow.workflow.{of_tables}")
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "pyarrow", "scipy.stats", "matplotlib", "numba"} & set(loaded)


def test_the_snakefile_loads_none_of_scipys_parts():
    """Every run reads it, and so does every cluster job, twice."""
    modules = [f"twasflow.workflow.{name}" for name in ("rules", "preflight", "closing")]
    modules += [f"twasflow.methods.{name}" for name in STANDARD_METHODS]
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy.special", "scipy.linalg", "scipy.sparse"} & set(loaded)


def test_every_rule_has_a_log_a_benchmark_and_resources(tmp_path):
    (tmp_path / "config.yaml").write_text(json.dumps(write_tiny_study(tmp_path / "data")))
    (tmp_path / "Snakefile").write_text(
        f'include: "{ROOT / "Snakefile"}"\n'
        "for r in workflow.rules:\n"
        "    asks = {'mem_mb', 'runtime'} <= set(r.resources.keys())\n"
        "    print('has', r.name, all([r.log, r.benchmark, r.docstring, asks]))\n"
    )
    command = [sys.executable, "-m", "snakemake", "--list-rules"]
    listed = subprocess.check_output(command, cwd=tmp_path, text=True)
    rules = dict(re.findall(r"^has (\w+) (\w+)$", listed, re.M))
    assert len(rules) > 20
    # These start no process.
    assert {name for name, whole in rules.items() if whole != "True"} == {"all", "tables", "stamp"}


@pytest.mark.parametrize("extra", [None, "dev"])
def test_the_pins_cover_the_dependencies(extra):
    """If not: make pins."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"].get(extra, [])
    lines = (ROOT / "envs" / f"requirements{'-dev' if extra else ''}.txt").read_text().splitlines()
    pins = dict(line.split()[0].split("==") for line in lines)
    for requirement in map(Requirement, wanted):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier


def test_no_two_classes_share_a_name():
    text = "".join(path.read_text() for path in PACKAGE.rglob("*.py"))
    counts = Counter(re.findall(r"^class (\w+)", text, re.M))
    assert [name for name, count in counts.items() if count > 1] == []
