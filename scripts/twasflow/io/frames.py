"""The tables that jobs stored for a trait, each read when it is first asked for."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from twasflow.io.store import naming_damage


class StoredFrames(Mapping[str, pd.DataFrame]):
    """By name. Of two folders that hold one name, the first counts."""

    def __init__(self, *folders: str) -> None:
        self._paths = {
            path.stem: path for folder in folders[::-1] for path in Path(folder).glob("*.parquet")
        }
        self._read: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._read:
            with naming_damage(path := self._paths[name]):
                self._read[name] = pd.read_parquet(path, use_threads=False)
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def trait_frames(files: Mapping[str, Any]) -> StoredFrames:
    """Of Plan.trait_files: the gene step's tables, and then those of expression, if it has any."""
    return StoredFrames(*(files[name] for name in ("gene_frames", "frames") if name in files))
