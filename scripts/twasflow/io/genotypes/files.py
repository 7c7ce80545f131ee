"""From a path or prefix to the files that it stands for."""

import struct
from dataclasses import dataclass
from pathlib import Path

from twasflow.errors import InputError

# Each ending that a user may give, and the ending of the genotype file that it belongs to.
_COMPANIONS = {
    ".bim": (".bed", ".pgen"),
    ".fam": (".bed", ".pgen"),
    ".pvar": (".pgen",),
    ".pvar.zst": (".pgen",),
    ".psam": (".pgen",),
    ".bgen.bgi": (".bgen",),
    ".sample": (".bgen",),
}
# In the order of preference where a prefix has several.
_FORMATS = {
    ".pgen": "plink",
    ".bed": "plink",
    ".bgen": "bgen",
    ".bcf": "bcf",
    ".vcf.gz": "vcf",
    ".vcf.bgz": "vcf",
    ".vcf": "vcf",
}


@dataclass(frozen=True)
class Fileset:
    format: str
    genotypes: str
    # The .bim, .pvar or .bgi, and the .fam, .psam or .sample, where the format has them.
    variants: str | None = None
    people: str | None = None


@dataclass(frozen=True)
class BgenHeader:
    n_variants: int
    n_people: int
    has_ids: bool


def genotype_files(path_or_prefix: str | Path) -> list[str]:
    """The files that one part of a reference or cohort consists of."""
    files = find_fileset(path_or_prefix)
    return [path for path in (files.genotypes, files.variants, files.people) if path]


def find_fileset(path_or_prefix: str | Path) -> Fileset:
    stem, ending = _genotype_file(str(path_or_prefix))
    path, kind = stem + ending, _FORMATS[ending.lower()]
    if ending.lower() == ".bed":
        return Fileset(kind, path, _beside(path, stem, ".bim"), _beside(path, stem, ".fam"))
    if kind == "plink":
        variants = _beside(path, stem, ".pvar", ".pvar.zst", ".bim")
        return Fileset(kind, path, variants, _beside(path, stem, ".psam", ".fam"))
    if kind == "bgen":
        index = path + ".bgi"
        return Fileset(kind, path, index if Path(index).is_file() else None, _sample_file(path))
    return Fileset(kind, path)


def read_bgen_header(path: str) -> BgenHeader:
    with open(path, "rb") as stream:
        start = stream.read(20)
        if len(start) < 20 or start[16:] not in (b"bgen", bytes(4)):
            raise InputError(f"{path} is not a BGEN file. Copy or export it again.")
        _, header_length, n_variants, n_people = struct.unpack("<4I", start[:16])
        # The flags are the header's last four bytes, and the header starts at byte 4.
        stream.seek(header_length)
        flags = int.from_bytes(stream.read(4), "little")
    return BgenHeader(n_variants, n_people, has_ids=bool(flags >> 31))


def _genotype_file(given: str) -> tuple[str, str]:
    candidates = [
        (given[: -len(ending)], given[-len(ending) :])
        for ending in _FORMATS
        if given.lower().endswith(ending)
    ]
    for companion, endings in _COMPANIONS.items():
        if given.endswith(companion):
            candidates += [(given.removesuffix(companion), ending) for ending in endings]
    candidates += [(given, ending) for ending in _FORMATS]
    for stem, ending in candidates:
        if Path(stem + ending).is_file():
            return stem, ending
    raise InputError(
        f"No genotypes at {given}. Give a file that ends in {', '.join(_FORMATS)}, "
        "or its path without that ending."
    )


def _beside(path: str, stem: str, *endings: str) -> str:
    for ending in endings:
        if Path(stem + ending).is_file():
            return stem + ending
    raise InputError(f"{path} needs {stem}{endings[0]} beside it, and that file is missing.")


def _sample_file(path: str) -> str | None:
    """UK Biobank names its .sample after the download, and one serves all the autosomes."""
    bgen = Path(path)
    own = bgen.with_suffix(".sample")
    if own.is_file():
        return str(own)
    header = read_bgen_header(path)
    nearby = sorted(bgen.parent.glob("*.sample"))
    candidates = [file for file in nearby if file.name.startswith(bgen.stem + "_s")]
    if not candidates and header.has_ids:
        return None
    by_content: dict[bytes, Path] = {}
    for file in candidates or nearby:
        content = file.read_bytes().strip()
        # Two header lines come before the people.
        if content.count(b"\n") == header.n_people + 1:
            by_content.setdefault(content, file)
    if len(by_content) == 1:
        return str(*by_content.values())
    if by_content:
        names = ", ".join(file.name for file in by_content.values())
        raise InputError(
            f"{path}: several different sample files could be its own ({names}). "
            f"Copy or link the right one to {own}."
        )
    raise InputError(
        f"{path} needs a sample file, and none beside it has its {header.n_people:,} people. "
        f"Copy or link the right one to {own}."
    )
