"""LD blocks from a BED file, and the published LDetect sets."""

import hashlib
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from twasflow.data.blocks import Block
from twasflow.data.chromosomes import (
    AUTOSOMES,
    CHROMOSOMES,
    chromosome_number,
    normalise_chromosome,
)
from twasflow.errors import InputError
from twasflow.io.text import (
    Header,
    column_key,
    find_column,
    find_header,
    fit_rows,
    open_text,
    ungrouped,
)
from twasflow.settings import AUTO_BLOCKS

MAX_BLOCKS = 100_000
_HOST = "https://raw.githubusercontent.com"
_PATHS = {
    # Berisa and Pickrell 2016
    "GRCh37": "xinhe-lab/ctwas/b8b5535f14818ddd80cad5906d44dcd8d670d3b1"
    "/inst/extdata/ldetect/{name}.b37.bed",
    # MacDonald et al. 2022
    "GRCh38": "jmacdon/LDblocks_GRCh38/5081b31aae5c16ea768eec7247de3de5b99c7fdb"
    "/data/pyrho_{name}_LD_blocks.bed",
}
_ALIASES = {("EAS", "GRCh37"): "ASN", ("ASN", "GRCh38"): "EAS"}
# Each set's SHA-256, and its number of blocks on chromosomes 1 to 22, gaps included.
_PUBLISHED = {
    ("EUR", "GRCh37"): (
        "b6cb0a108b88bc56d4a4b19f3e5c5a4b75562e346d0e096d286c228d4d6a1561",
        "133 144 122 122 110 112 99 94 74 85 84 82 62 56 50 54 47 48 39 38 24 24",
    ),
    ("AFR", "GRCh37"): (
        "538cbc7d33ef1238774bb313589906a1c81b5fb414d35fcd6269ab550887ffea",
        "201 220 185 186 170 165 151 147 112 128 127 124 93 85 77 81 71 74 57 58 36 34",
    ),
    ("ASN", "GRCh37"): (
        "7b2f7ad8b15e586af4d0c1e2a9c8db758c95ae4b0f9b940ae13838ebe0793655",
        "113 122 104 104 93 96 84 79 63 72 71 69 53 48 43 45 39 42 33 32 20 20",
    ),
    ("EUR", "GRCh38"): (
        "55742f85338d931c0162b6fcb20c095b97c9fe5ae8ef11f6fb4e0678b8e730fc",
        "105 112 97 99 85 91 80 75 60 71 67 64 51 44 39 42 37 38 31 30 20 20",
    ),
    ("AFR", "GRCh38"): (
        "7b5a84c3e1d2cd0737206f33afe55a6c3cce62f66bd41b3ec7aa05b4de29d584",
        "124 133 114 116 102 104 93 90 69 82 79 77 59 52 47 50 44 46 37 37 24 23",
    ),
    ("EAS", "GRCh38"): (
        "d6b9bdba35fa228c115001a636da235a5381bc0d5e230efde42d439388e9e964",
        "88 93 81 82 71 79 67 62 50 59 57 54 43 39 34 35 30 33 27 26 17 17",
    ),
    ("SAS", "GRCh38"): (
        "6f08c43d96e021ec2e548d67a519a0d59fce73d67f1cf09303cfb3b444648c3f",
        "99 106 91 94 81 87 75 70 57 67 63 61 49 42 38 40 35 37 31 29 18 19",
    ),
}
_AUTO_COUNTS = _PUBLISHED["EUR", "GRCh37"][1] + " 95"
# Their centromere comes before nearly all their genes.
_ACROCENTRIC = ("13", "14", "15", "21", "22")
_COLUMNS = (
    ("chrom", "chr", "chromosome", "seqnames"),
    ("start", "chromstart", "begin", "from"),
    ("stop", "end", "chromend", "to"),
)


@dataclass(frozen=True)
class PublishedBlocks:
    url: str
    sha256: str
    counts: dict[str, int]


def published_names(build: str) -> list[str]:
    return [name for name, its_build in _PUBLISHED if its_build == build]


def published_blocks(name: str, build: str) -> PublishedBlocks | None:
    name = _ALIASES.get((name.upper(), build), name.upper())
    if (name, build) not in _PUBLISHED:
        return None
    sha256, counts = _PUBLISHED[name, build]
    host = (os.environ.get("TWASFLOW_BLOCKS_URL") or _HOST).rstrip("/")
    return PublishedBlocks(
        url=f"{host}/{_PATHS[build].format(name=name)}",
        sha256=sha256,
        counts=dict(zip(AUTOSOMES, map(int, counts.split()), strict=True)),
    )


def count_blocks(blocks: str, build: str, chromosomes: Collection[str]) -> int:
    """The number of blocks in a BED file or a published set, which need not be downloaded yet.

    Of those that are yet to be cut, it is about the most.
    """
    if blocks == AUTO_BLOCKS:
        usual = dict(zip(CHROMOSOMES, _AUTO_COUNTS.split(), strict=True))
        return sum(int(usual[chrom]) for chrom in chromosomes)
    published = published_blocks(blocks, build)
    if published is None:
        return len(read_blocks(blocks, chromosomes))
    count = sum(published.counts.get(chrom, 0) for chrom in chromosomes)
    if not count:
        raise InputError(
            f"The published blocks {blocks} cover chromosomes 1 to 22 only. "
            "For X, write `blocks: auto`, or give a BED file that covers it."
        )
    return count


def read_blocks(path: str | Path, chromosomes: Collection[str]) -> list[Block]:
    """The blocks on the chosen chromosomes, sorted. A user's own may leave gaps."""
    found = {block for block in _read_bed(path) if block.chrom in chromosomes}
    if not found:
        raise InputError(
            f"{path}: no block is on the chosen chromosomes ({', '.join(chromosomes)}). "
            "Change `chromosomes:`, or use blocks that cover them."
        )
    blocks = sorted(found, key=lambda b: (chromosome_number(b.chrom), b.start, b.stop))
    for before, after in pairwise(blocks):
        if before.chrom == after.chrom and after.start < before.stop:
            raise InputError(
                f"{path}: the blocks {before.name} and {after.name} overlap. "
                "Give one set of blocks, each starting at or after the stop of the one before."
            )
    return _with_centromeres(blocks) if published_build(path) == "GRCh38" else blocks


def published_build(path: str | Path) -> str | None:
    """The build of a file that is one of the published sets."""
    digest = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return next((build for (_, build), (sha, _) in _PUBLISHED.items() if sha == digest), None)


def _with_centromeres(blocks: list[Block]) -> list[Block]:
    """The GRCh38 sets leave out each block that touches a centromere, and its genes with it."""
    whole: list[Block] = []
    for block in blocks:
        start = 1 if block.chrom in _ACROCENTRIC else block.start
        if whole and whole[-1].chrom == block.chrom:
            start = whole[-1].stop
        if start < block.start:
            whole.append(Block(block.chrom, start, block.start))
        whole.append(block)
    return whole


def _read_cells(path: str | Path) -> list[tuple[int, list[str]]]:
    """Each row's line number, and its chromosome, start and stop as text."""
    known = {name for names in _COLUMNS for name in names}
    header = find_header(path, known)
    names = [find_column(path, header.names, *names) for names in _COLUMNS]
    if None not in names:
        places = [header.names.index(str(name)) for name in names]
    elif len(header.names) >= 3:
        places = [0, 1, 2]
    else:
        raise InputError(f"{path}: blocks need three columns: chromosome, start and stop.")
    # BED needs no header, so what was taken for one may be a block.
    has_header = not known.isdisjoint(map(column_key, header.names))
    rows: list[tuple[int, list[str]]] = []
    with open_text(path) as stream:
        lines = (
            "" if _is_preamble(line, number, header, has_header) else line
            for number, line in enumerate(stream, 1)
        )
        unnamed = replace(header, names=[""] * len(header.names))
        for number, cells in fit_rows(path, lines, header if has_header else unnamed, 0, True):
            rows.append((number, [cells[place] for place in places]))
            if len(rows) > MAX_BLOCKS:
                raise InputError(
                    f"{path}: more than {MAX_BLOCKS:,} rows, the limit for blocks. "
                    "Check that this is a file of LD blocks."
                )
    return rows


def _is_preamble(line: str, number: int, header: Header, has_header: bool) -> bool:
    if has_header:
        return number <= header.line
    cells = re.split(r'[\s,;|"]+', line.strip(' \n"'))
    if number == header.line:
        return not any(cell[:1].isdigit() for cell in cells)
    return number < header.line and normalise_chromosome(cells[0]) is None


def _position(path: str | Path, line: int, text: str) -> int:
    text = ungrouped(text)
    if re.fullmatch(r"\d+(\.\d*)?([eE]\+?\d\d?)?", text):
        value = float(text)
        if value.is_integer() and value < 2**31:
            return int(value)
    raise InputError(
        f"{path}: line {line} has no start or stop. Write the chromosome, start and stop, "
        "in whole base pairs."
    )


def _read_bed(path: str | Path) -> list[Block]:
    rows: list[tuple[int, list[str]]] = []
    for line, (chrom, start, stop) in _read_cells(path):
        if rows and start == "None" and rows[-1][1][::2] == [chrom, "None"]:
            # LDetect could not place the edge between these two, so they are one block.
            rows[-1][1][2] = stop
        else:
            rows.append((line, [chrom, start, stop]))
    blocks = []
    for line, (name, start, stop) in rows:
        bounds = _position(path, line, start), _position(path, line, stop)
        if bounds[0] >= bounds[1]:
            raise InputError(f"{path}: the block on line {line} does not stop after its start.")
        if normalised := normalise_chromosome(name):
            blocks.append(Block(normalised, *bounds))
        elif not re.fullmatch(r"(?i)(chr)?(y|xy|mt?|2[4-6]|\w+_\w+|[a-z]{2}\d{6}\.\d)", name):
            raise InputError(
                f"{path}: line {line} does not start with a chromosome. Write it as 1 or chr1."
            )
    return blocks
