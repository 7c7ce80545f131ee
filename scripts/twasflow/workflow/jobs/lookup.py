"""`twasflow lookup`: a user's own list of genes in every trait of a finished run."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from twasflow.io.results import write_result
from twasflow.results.lookup import BRIEF, UNKNOWN, look_up
from twasflow.results.wording import listed
from twasflow.workflow.finished import Run


def print_lookup(run: Run, genes: list[str], long: bool) -> None:
    table = look_up(genes, ((trait, run.trait(trait).frames()) for trait in run.traits))
    with TemporaryDirectory() as folder:
        path = Path(folder, "lookup.tsv")
        write_result(path, table if long else table.reindex(columns=BRIEF))
        sys.stdout.buffer.write(path.read_bytes())
    found = set(table["query"][table["status"] != UNKNOWN])
    if unknown := [name for name in genes if name not in found]:
        print(f"No trait knows {listed(unknown)}.", file=sys.stderr)
