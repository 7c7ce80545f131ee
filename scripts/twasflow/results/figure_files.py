"""The report's figures as files, which are marked so that a user's own are never removed."""

from pathlib import Path

from twasflow.io.store import atomic


def _mark(path: Path) -> str:
    """A figure's first line. It holds the name, so that a user's copy is the user's."""
    return f"<!-- {path.stem}, drawn by the twasflow report -->\n"


def write_figure(path: Path, svg: str) -> None:
    write_text(path, _mark(path) + svg)


def remove_figures(folder: Path) -> None:
    """Those that an earlier report drew. A user's own files stay."""
    for path in [*folder.glob("*.svg"), *folder.glob("loci/*.svg")]:
        with path.open("rb") as file:
            ours = file.readline(1000) == _mark(path).encode()
        if ours:
            path.unlink()


def write_text(path: Path, text: str) -> str:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return text
