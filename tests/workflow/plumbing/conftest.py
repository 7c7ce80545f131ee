import fcntl
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from tiny_study import jobs_in, tables_in, write_tiny_study
from workflow_runs import once, run_to_end, run_workflow

AWKWARD_NAME = """Jo's "tiny" study $1"""


@dataclass
class Finished:
    """A finished analysis that a test may change."""

    folder: Path
    config: dict
    tables: dict

    def run(self, *args):
        return run_workflow(self.folder, self.config, "tables", *args)

    def run_to_end(self, *args):
        return run_to_end(self.folder, self.config, "tables", *args)

    def due(self):
        """The jobs that a run would start."""
        return jobs_in(self.run_to_end("--dry-run").stdout)

    def results(self):
        return tables_in(self.folder / "results")


@pytest.fixture
def finished(tmp_path_factory):
    """Cached results are tied to their inputs' paths, so tests take turns in one folder."""

    def build(base):
        folder = base / AWKWARD_NAME
        config = write_tiny_study(folder / "in put")
        (base / "config.json").write_text(json.dumps(config))
        run_to_end(folder, config, "tables", "--cores", "1")
        shutil.copytree(folder, base / "pristine")

    base = once(tmp_path_factory, "tiny_run", build)
    with open(base / "turn.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        folder = base / AWKWARD_NAME
        shutil.rmtree(folder)
        shutil.copytree(base / "pristine", folder)
        config = json.loads((base / "config.json").read_text())
        yield Finished(folder, config, tables_in(folder / "results"))
