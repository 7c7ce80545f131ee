"""A pack of windows on disk. Their eQTLs, which most jobs have no use for, lie in a file beside."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from twasflow.data.window import ModelEqtls, Window
from twasflow.io.store import read_record, read_records, record_writer


@dataclass(frozen=True)
class WindowEqtls:
    fits: list[ModelEqtls]


def _beside(path: str | Path) -> Path:
    return Path(path).with_suffix(".eqtls.rec")


def write_windows(path: str | Path, windows: Iterable[Window]) -> None:
    with record_writer(path) as write, record_writer(_beside(path)) as write_eqtls:
        for window in windows:
            write(replace(window, eqtls=[]))
            write_eqtls(WindowEqtls(window.eqtls))


def read_windows(path: str | Path, with_eqtls: bool) -> Iterator[Window]:
    windows = read_records(path, Window)
    if not with_eqtls:
        return windows
    both = zip(windows, read_records(_beside(path), WindowEqtls), strict=True)
    return (replace(window, eqtls=eqtls.fits) for window, eqtls in both)


def read_window(path: str | Path, place: int) -> Window:
    eqtls = read_record(_beside(path), WindowEqtls, place)
    return replace(read_record(path, Window, place), eqtls=eqtls.fits)
