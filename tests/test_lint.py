import json
import re
import subprocess
import sys

from tiny_study import write_tiny_study
from workflow_runs import ROOT

# Every job runs in the Python that runs Snakemake, which has twasflow and its pins.
ONE_ENVIRONMENT = "Specify a conda environment or container for each rule."


def test_snakemakes_linter_finds_nothing_else(tmp_path):
    (tmp_path / "config.yaml").write_text(json.dumps(write_tiny_study(tmp_path / "data")))
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", "--lint"]
    found = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    lints = re.findall(r"^ +\* (.*):$", found, re.M)
    assert len(lints) > 20
    assert set(lints) == {ONE_ENVIRONMENT}
