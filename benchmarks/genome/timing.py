"""Run a command or the workflow, and account for its CPU time and memory."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.simulation.files import write_config

TWASFLOW = Path(sys.executable).with_name("twasflow")
PROBE = Path(__file__).with_name("probe")


@dataclass(frozen=True)
class Cost:
    # User and system time of the process and of all its children.
    cpu: float
    wall: float


@dataclass(frozen=True)
class Run:
    cost: Cost
    # By step: jobs, cpu and peak_mb.
    steps: pd.DataFrame

    def table(self) -> str:
        lines = ["| step | jobs | CPU s | peak MB |", "|---|---|---|---|"]
        for step, jobs, cpu, peak in self.steps.sort_values("cpu", ascending=False).itertuples():
            lines.append(f"| {step} | {jobs} | {cpu:.1f} | {peak:.0f} |")
        lines.append(f"| Snakemake itself | | {self.cost.cpu - self.steps['cpu'].sum():.1f} | |")
        jobs, cost = self.steps["jobs"].sum(), self.cost
        return "\n".join(
            [*lines, f"| all | {jobs} | {cost.cpu:.1f} | {self.steps['peak_mb'].max():.0f} |"]
        )


def timed(command: Sequence[str | Path], folder: Path, log: Path, **variables: str) -> Cost:
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"} | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    started = time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=subprocess.STDOUT
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{log.read_text()[-3000:]}\n{command[0]} failed: see {log}")
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(cpu, time.perf_counter() - started)


def run_workflow(
    folder: Path,
    name: str,
    config: dict[str, Any],
    cores: int,
    *args: str,
    twasflow: Path = TWASFLOW,
) -> Run:
    path, notes = folder / f"{name}.yaml", folder / f"{name}.jobs.txt"
    write_config(path, config)
    notes.write_text("step cpu peak_mb\n")
    command = [str(twasflow), "run", "--configfile", str(path), "--cores", str(cores), *args]
    search_path = os.pathsep.join(filter(None, [str(PROBE), os.environ.get("PYTHONPATH")]))
    variables = {"PYTHONPATH": search_path, "TWASFLOW_BENCHMARK_NOTES": str(notes)}
    cost = timed(command, folder, folder / f"{name}.log", **variables)
    jobs = pd.read_csv(notes, sep=" ").groupby("step")
    return Run(cost, jobs.agg(jobs=("cpu", "size"), cpu=("cpu", "sum"), peak_mb=("peak_mb", "max")))
