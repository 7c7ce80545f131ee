"""Published LD matrices: which files a folder holds. The Snakefile imports this."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from twasflow.data.chromosomes import CHROMOSOMES, normalise_chromosome
from twasflow.errors import InputError
from twasflow.io.text import column_key, find_header

POLYFUN, CTWAS, PRSCS = "PolyFun", "cTWAS", "PRS-CS"
# PolyFun publishes regions of long-range LD as .npz2.
_FORMATS = {".npz": POLYFUN, ".npz2": POLYFUN, ".rds": CTWAS, ".hdf5": PRSCS}
_LISTINGS = {POLYFUN: (".parquet", ".gz", ".gz2"), CTWAS: (".rvar",)}
_CHROMOSOME = re.compile(r"chr(\d+|X|Y|MT?)(?![a-z])", re.IGNORECASE)
# PolyFun caches the LD of a user's own genotypes as PREFIX.CHROM.START.STOP.npz.
_CACHED_REGION = re.compile(r"\.(\d+|X)\.\d+\.\d+\.\w+$", re.IGNORECASE)
_REGION = re.compile(r"[._]\d+[._]\d+\.\w+$")


@dataclass(frozen=True)
class MatrixFile:
    format: str
    chrom: str
    path: str
    # The file that lists its variants.
    listing: str


def find_matrices(folder: str, chromosomes: Sequence[str]) -> list[MatrixFile]:
    """Those of the chosen chromosomes, in the genome's order."""
    if not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder. `ld` names the folder of the LD matrices.")
    names = {name.lower(): Path(folder, name) for name in os.listdir(folder) if name[0] != "."}
    matrices = [path for path in names.values() if path.suffix.lower() in _FORMATS]
    # A folder of cTWAS's also holds R objects of other kinds, such as its map of regions.
    matrices = [path for path in matrices if _chromosome_in(path.name)]
    formats = sorted({_FORMATS[path.suffix.lower()] for path in matrices})
    if len(formats) != 1:
        raise InputError(
            f"{folder} holds {' and '.join(formats) or 'no'} LD matrices. It must hold one set: "
            "PolyFun's chr1_1_3000001.npz with .gz, cTWAS's NAME_chr1.R_snp.1_9.RDS with .Rvar, "
            "or PRS-CS's ldblk_1kg_chr1.hdf5 with snpinfo_1kg_hm3."
        )
    found = [
        MatrixFile(formats[0], chrom, str(path), _listing(path, formats[0], names))
        for path in sorted(matrices)
        if (chrom := normalise_chromosome(_chromosome_in(path.name)) or "") in chromosomes
    ]
    _refuse_lone_listings(names.values(), found, formats[0], chromosomes)
    if not found:
        raise InputError(f"{folder} has no matrix for chromosome {', '.join(chromosomes)}.")
    return sorted(found, key=lambda file: CHROMOSOMES.index(file.chrom))


def _chromosome_in(name: str) -> str:
    return ["", *_CHROMOSOME.findall(name), *_CACHED_REGION.findall(name)][-1]


def _refuse_lone_listings(
    paths: Iterable[Path], found: list[MatrixFile], kind: str, chromosomes: Sequence[str]
) -> None:
    """A download that missed some matrices would leave their regions without variants."""
    stems = {Path(file.path).stem.lower() for file in found}
    lone = sorted(
        path
        for path in paths
        if path.suffix.lower() in _LISTINGS.get(kind, ())
        and path.stem.lower() not in stems
        and _REGION.search(path.name)
        and normalise_chromosome(_chromosome_in(path.name)) in chromosomes
    )
    if lone:
        endings = " or ".join(ending for ending, own in _FORMATS.items() if own == kind)
        others = f" So do {len(lone) - 1:,} more." * (len(lone) > 1)
        raise InputError(
            f"{lone[0]} lists a region's variants, but lacks its matrix ({endings}).{others} "
            "Download the matrix, or remove the list to go without that region."
        )


def _listing(path: Path, kind: str, names: dict[str, Path]) -> str:
    if kind == PRSCS:
        sample = path.name.lower().removeprefix("ldblk_").partition("_")[0]
        wanted = [f"snpinfo_{sample}_hm3", f"snpinfo_{sample}_hm3.gz"]
    else:
        wanted = [path.stem + ending for ending in _LISTINGS[kind]]
    for name in wanted:
        if name.lower() in names:
            return str(names[name.lower()])
    raise InputError(f"{path} lacks the list of its variants, {' or '.join(wanted[:2])}.")


def matrix_paths(files: Sequence[MatrixFile]) -> list[str]:
    return list(dict.fromkeys(path for file in files for path in (file.path, file.listing)))


def has_frequencies(files: Sequence[MatrixFile]) -> bool:
    """Or variances, which serve as well."""
    if files[0].format != CTWAS:
        return files[0].format == PRSCS
    return bool(
        {"variance", "allelefreq"} & set(map(column_key, find_header(files[0].listing).names))
    )
