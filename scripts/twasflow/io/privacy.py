"""Keep a file that is made from people's data as private as its sources."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Privacy:
    """The sources, and the folders above them, that are closed to the public."""

    # The group that may read each one, or None where only its owner may.
    groups: frozenset[int | None]

    @staticmethod
    def of(files: Iterable[str], with_folders: Iterable[str]) -> "Privacy":
        """A file is also private if a folder above it is. That counts for `with_folders`."""
        above = {up for path in with_folders for up in Path(path).resolve().parents}
        needs = dict.fromkeys(map(Path, files), (stat.S_IROTH, stat.S_IRGRP))
        needs |= dict.fromkeys(above, (stat.S_IXOTH, stat.S_IXGRP))
        groups: set[int | None] = set()
        for path, (others, group) in needs.items():
            status = os.stat(path)
            if not status.st_mode & others:
                groups.add(status.st_gid if status.st_mode & group else None)
        return Privacy(frozenset(groups))

    def create(self, path: Path) -> None:
        """An empty file that nobody may read who may not read every source."""
        path.touch()
        status = path.stat()
        if self.groups:
            closed = stat.S_IRWXO | (0 if self.groups == {status.st_gid} else stat.S_IRWXG)
            path.chmod(stat.S_IMODE(status.st_mode) & ~closed)
