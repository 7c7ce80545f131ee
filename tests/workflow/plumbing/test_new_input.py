"""An input is declared in one place, and all else follows."""

import json
import os
import shutil
import subprocess
import sys

from tiny_study import jobs_in
from workflow_runs import ROOT

DECLARED = '        "checksums_of": inputs("trait", source.path, source.liftover),\n'


def test_a_toy_input_needs_one_line(finished, tmp_path, monkeypatch):
    toy = finished.folder / "toy.txt"
    toy.write_text("one")
    package = shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "config").symlink_to(ROOT / "config")
    steps = package / "twasflow" / "workflow" / "steps" / "scores.py"
    added = f'        "reads": inputs("toy", {str(toy)!r}),\n'
    steps.write_text(steps.read_text().replace(DECLARED, DECLARED + added))
    monkeypatch.setenv("PYTHONPATH", str(package))
    del finished.config["traits"]["ill"]
    finished.config["methods"] = []
    record = finished.folder / "results" / "ldl" / "run.json"

    def run():
        jobs = jobs_in(finished.run_to_end().stdout)
        (entry,) = (e for e in json.loads(record.read_text())["inputs"] if e["role"] == "toy")
        return jobs, entry["path"], entry["bytes"]

    def check():
        command = [sys.executable, "-c", "import twasflow.cli as cli; cli.main()", "check"]
        return subprocess.check_output(command, cwd=finished.folder, text=True)

    its_jobs = {"sumstats": 1, "twas": 1, "trait_tables": 1, "summary": 1}
    assert run() == (its_jobs, str(toy), 3)
    # It is in the key, so the z-scores that were made without it have an entry of their own.
    assert len(list(finished.folder.glob("cache/sumstats/*/z.npy"))) == 2
    assert f"\n  toy: {toy}\n" in check()
    assert finished.due() == {}

    # Even an older file, and without Snakemake's own records.
    toy.write_text("another")
    os.utime(toy, (1e9, 1e9))
    shutil.rmtree(finished.folder / ".snakemake")
    assert run() == (its_jobs, str(toy), 7)

    toy.unlink()
    assert f"No such file or directory: {str(toy)!r}" in check()
    toy.symlink_to(finished.folder / "results" / "ldl" / "twas.tsv")
    assert f"{toy} is an input, but the results would overwrite it" in finished.run().stdout
