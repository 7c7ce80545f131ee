"""Start the folder of an analysis or of the demo, without overwriting a user's file."""

import tempfile
from pathlib import Path

from twasflow.errors import InputError
from twasflow.locations import WORKFLOW_ROOT

_SNAKEFILE = """\
# Lets plain `snakemake` run the installed twasflow in this folder.

from twasflow.locations import WORKFLOW_ROOT

workflow.include(WORKFLOW_ROOT / "Snakefile", overwrite_default_target=True)
"""
# Each file of a new analysis, and the packaged file that it is a copy of.
_COPIES = {
    "config.yaml": "config/example.yaml",
    "slurm/config.yaml": "profiles/slurm/config.yaml",
    "profiles/default/config.yaml": "profiles/default/config.yaml",
}
_DEMO_PARTS = ("data", "truth.tsv", "config.yaml")


def start_analysis(folder: Path) -> dict[Path, bool]:
    """Returns each file, and whether it was written now."""
    contents = {name: (WORKFLOW_ROOT / source).read_bytes() for name, source in _COPIES.items()}
    written = {}
    for name, content in {**contents, "Snakefile": _SNAKEFILE.encode()}.items():
        path = folder / name
        written[path] = not path.exists()
        if written[path]:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    return written


def start_demo(folder: Path) -> None:
    """A demo that is there already is kept, with the user's changes to its config."""
    present = [folder / name for name in _DEMO_PARTS if (folder / name).exists()]
    if len(present) == len(_DEMO_PARTS):
        return
    if present:
        raise InputError(f"the demo would overwrite {present[0]}. Give it a new folder.")
    from twasflow.simulate.demo import write_demo

    print(f"Simulating a study in {folder}", flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        write_demo(Path(scratch))
        for name in _DEMO_PARTS:
            Path(scratch, name).rename(folder / name)
