"""The demo through sbatch, on the cluster that one_node.sh starts."""

import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from tiny_study import tables_in
from twasflow.cli import main
from twasflow.simulate.demo import write_demo
from workflow_runs import run_to_end

pytestmark = pytest.mark.slurm
# This cluster has no accounting database, and its jobs take seconds.
SMALL_CLUSTER = [
    "--slurm-status-command=squeue",
    "--slurm-init-seconds-before-status-checks=1",
    "--seconds-between-status-checks=1",
    "--slurm-no-account",
]


def slurm_jobs(*options):
    command = ["squeue", "--noheader", "--format=%i|%T|%k|%m|%l", *options]
    lines = subprocess.check_output(command, text=True, timeout=30).splitlines()
    return [
        dict(zip(["id", "state", "rule", "memory", "time"], x.split("|"), strict=True))
        for x in lines
    ]


def cancel_running_job(run, rule):
    deadline = time.monotonic() + 600
    while run.poll() is None and time.monotonic() < deadline:
        for job in slurm_jobs("--states=RUNNING"):
            if job["rule"].startswith(f"rule_{rule}_"):
                subprocess.run(["scancel", job["id"]], check=True, timeout=30)
                return job
        time.sleep(0.2)
    return None


def test_demo_on_slurm_survives_a_cancelled_job_and_equals_a_local_run(tmp_path):
    assert subprocess.check_output(["sinfo", "-h", "-o%N"], text=True).strip() == "localhost"
    folder = tmp_path / "demo"
    config = yaml.safe_load(write_demo(folder).read_text().replace(" data/", f" {folder}/data/"))
    assert main(["init", str(folder)]) == 0
    # Each job starts Snakemake twice, so there are few.
    command = [Path(sys.executable).with_name("snakemake"), "--profile", "slurm", *SMALL_CLUSTER]
    command += ["--config", "jobs_per_step=1", "--", "tables"]
    log = tmp_path / "snakemake.log"
    with log.open("w") as stream:
        run = subprocess.Popen(command, cwd=folder, stdout=stream, stderr=subprocess.STDOUT)
    try:
        cancelled = cancel_running_job(run, "sumstats")
        local = tmp_path / "local"
        run_to_end(local, config, "tables")
        assert run.wait(timeout=900) == 0, log.read_text()[-6000:]
    finally:
        run.kill()

    jobs = slurm_jobs("--states=all")
    attempts = sorted(
        (job for job in jobs if job["rule"] == cancelled["rule"]), key=lambda job: int(job["id"])
    )
    assert [job["state"] for job in attempts] == ["CANCELLED", "COMPLETED"]
    first, second = (int(job["memory"].rstrip("M")) for job in attempts)
    assert second == pytest.approx(2 * first, abs=2)
    assert attempts[0]["time"] == "10:00"
    assert [job["state"] for job in jobs].count("COMPLETED") == len(jobs) - 1
    rules = {job["rule"].removeprefix("rule_").partition("_wildcards")[0] for job in jobs}
    assert {"ld", "scores", "twas", "focus", "mfabio", "joint", "trait_tables"} <= rules

    expected = tables_in(local / "results")
    assert expected["disease/calls.tsv"].count(b"\n") > 1
    assert tables_in(folder / "results") == expected
