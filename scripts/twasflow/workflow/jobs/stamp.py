"""Mark the present state of some inputs with an empty file, and withdraw the earlier marks."""

from pathlib import Path

from twasflow.io.seals import empty_folder
from twasflow.workflow.custody import mark


def run(*, stamp: str) -> None:
    # Going back to an earlier state must make its stamp anew.
    empty_folder(Path(stamp).parent)
    mark(stamp)
