"""A seal says that twasflow wrote a file of the cache, and holds its checksum.

Only sealed files are ever removed from the cache.
The seal of FOLDER/NAME is FOLDER/.twasflow/NAME.seal.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path

SEALS = ".twasflow"
# Written last in a folder that one job fills. It stands for the folder in the rules, as Snakemake
# would delete a folder with all that a user has put there.
COMPLETE = ".complete"
# Each record in these has a checksum of its own.
_SELF_CHECKING = ".rec"


def whole(folder: str | os.PathLike) -> str:
    return f"{folder}/{COMPLETE}"


def seal_of(path: Path) -> Path:
    return path.parent / SEALS / f"{path.name}.seal"


def _checksum(path: Path) -> bytes:
    crc = 0
    with open(path, "rb") as stream:
        while piece := stream.read(1 << 20):
            crc = zlib.crc32(piece, crc)
    return b"%08x\n" % crc


def seal(path: Path, content: Path) -> None:
    """Seal `path`, which the file `content` is about to become."""
    own = seal_of(path)
    own.parent.mkdir(exist_ok=True)
    # It may be that of another user of a shared cache, and so not be writable.
    own.unlink(missing_ok=True)
    own.write_bytes(b"" if path.suffix == _SELF_CHECKING else _checksum(content))


def is_sealed(path: Path) -> bool:
    return os.path.isfile(seal_of(path))


def is_altered(path: Path) -> bool:
    """Whether it has a seal, and is no longer what was sealed."""
    if path.suffix == _SELF_CHECKING or not is_sealed(path):
        return False
    return seal_of(path).read_bytes() != _checksum(path)


def sealed_files(folder: Path) -> list[Path]:
    """In the folder and below it."""
    found = (each.parents[1] / each.stem for each in folder.glob(f"**/{SEALS}/*.seal"))
    return sorted(path for path in found if path.is_file() and not path.is_symlink())


def remove_sealed(path: Path) -> None:
    path.unlink(missing_ok=True)
    seal_of(path).unlink(missing_ok=True)


def prune(folder: Path) -> None:
    """Remove seals whose files are gone, and the folders that only held those."""
    for seals in sorted(folder.glob(f"**/{SEALS}"), reverse=True):
        for each in seals.glob("*.seal"):
            if not (seals.parent / each.stem).exists():
                each.unlink()
        with suppress(OSError):
            for emptied in (seals, *seals.parents):
                if emptied.is_relative_to(folder):
                    emptied.rmdir()


def empty_folder(folder: Path) -> None:
    """Remove what twasflow wrote there."""
    for path in sealed_files(folder):
        remove_sealed(path)
    prune(folder)
