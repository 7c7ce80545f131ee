"""Runs the workflow of this checkout for a benchmark."""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from benchmarks.simulation.files import write_config
from twasflow.errors import InputError
from twasflow.locations import WORKFLOW_ROOT

# The folder of public data that the tests read too.
REAL_DATA = Path(os.environ.get("TWASFLOW_REAL_DATA", WORKFLOW_ROOT.parent / "shared" / "data"))

log = logging.getLogger(__name__)


def run_main(main: Callable[[], int]) -> None:
    """As a command: with its progress shown, and bad input as one line."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(f"Error: {error}")


def forget_other_code(folder: Path, root: Path = WORKFLOW_ROOT) -> None:
    """Empty `folder` if its results came from other code, so that none is scored as ours."""
    sources = sorted([*root.glob("scripts/**/*.py"), *root.glob("rules/*.smk")])
    digest = sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    stamp = folder / "code.sha256"
    if stamp.exists() and stamp.read_text() != digest:
        log.info("The code has changed since %s was written: starting afresh", folder)
        shutil.rmtree(folder)
    folder.mkdir(parents=True, exist_ok=True)
    stamp.write_text(digest)


def make_tables(config: dict[str, Any], folder: Path, arguments: Sequence[str]) -> bool:
    """Run the workflow, with the config and the log in `folder`. Returns whether it succeeded."""
    write_config(folder / "config.yaml", config)
    command = [sys.executable, "-m", "snakemake", "tables", "--rerun-incomplete", "--keep-going"]
    command += ["--snakefile", WORKFLOW_ROOT / "Snakefile", "--configfile", folder / "config.yaml"]
    command += ["--directory", folder, *arguments]
    log.info("Running %s", folder)
    with (folder / "log.txt").open("wb") as output:
        # Snakemake takes a profile from the folder it starts in, which must not be a checkout.
        status = subprocess.call(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
    if status:
        log.error("The run failed: see %s", folder / "log.txt")
    return status == 0
