"""Mark the present state of some inputs with an empty file, and withdraw the earlier marks."""

from pathlib import Path


def run(*, stamp: str) -> None:
    # Going back to an earlier state must make its stamp anew.
    for earlier in Path(stamp).parent.iterdir():
        earlier.unlink(missing_ok=True)
    Path(stamp).touch()
