"""Whether the LD blocks are of the genotypes' build, and cover them."""

import logging
import os
from collections.abc import Iterator

import numpy as np
import pyarrow.parquet as pq

from twasflow.data.blocks import Block
from twasflow.errors import InputError
from twasflow.harmonise.chromosome_ends import Spans, build_by_ends
from twasflow.io.blocks import count_blocks, published_blocks, published_build, read_blocks
from twasflow.io.store import write_qc
from twasflow.qc import warning
from twasflow.settings import AUTO_BLOCKS

_ENOUGH_COVERED = 0.5
Positions = dict[str, np.ndarray]


def run(
    *,
    name: str,
    build: str,
    blocks: str,
    chromosomes: list[str],
    variants: str,
    qc: str,
    listed: str = "all",
) -> None:
    """`twasflow check` may have `listed` only "some chromosomes" of the variants, or "none"."""
    positions = {} if listed == "none" else _positions(variants)
    apparent = build_by_ends({chrom: (int(at[0]), int(at[-1])) for chrom, at in positions.items()})
    evidence = "the chromosomes' ends agree" if apparent == build else "as configured"
    logging.info("build: %s (%s)", build, evidence)
    doubts: list[str] = []
    if blocks != AUTO_BLOCKS:
        doubts += _of_blocks(name, build, apparent, blocks, chromosomes, positions, listed == "all")
    if apparent and apparent != build:
        doubts.append(
            f"it has `build: {build}`, but its chromosomes end where those of {apparent} do. "
            "Check `build`, which places the MHC."
        )
    if listed == "all" and (absent := [chrom for chrom in chromosomes if chrom not in positions]):
        doubts.append(f"it has no variants on chromosome {', '.join(absent)}.")
    write_qc(qc, [warning(name, text) for text in doubts])


def _positions(variants: str) -> Positions:
    table = pq.ParquetFile(variants, read_dictionary=["chrom"]).read(["chrom", "pos"])
    chrom, pos = table["chrom"].combine_chunks(), table["pos"].to_numpy()
    codes = chrom.indices.to_numpy()
    return {name: pos[codes == code] for code, name in enumerate(chrom.dictionary.to_pylist())}


def _of_blocks(
    name: str,
    build: str,
    apparent: str | None,
    path: str,
    chromosomes: list[str],
    positions: Positions,
    is_whole: bool,
) -> Iterator[str]:
    published = published_blocks(path, build)
    blocks = [] if published else read_blocks(path, chromosomes)
    count = count_blocks(path, build, chromosomes)
    logging.info(f"{count:,} blocks of {os.path.basename(path)} on the chosen chromosomes")
    blocks_build = build if published else _build_of(path, blocks)
    if blocks_build and blocks_build != (apparent or build):
        how = f"their chromosomes end where those of {apparent} do" if apparent else None
        raise InputError(
            f"The blocks {path} are on {blocks_build}, but the genotypes of {name} are not: "
            f"{how or f'`build` says {build}'}. "
            "Set `build` to the genotypes' own, and use blocks of that build."
        )
    covered = set(published.counts) if published else {block.chrom for block in blocks}
    if bare := [chrom for chrom in positions if chrom not in covered]:
        yield (
            f"The blocks {path} do not cover chromosome {', '.join(bare)}, so no model there is "
            "tested. `blocks: auto` covers every chromosome."
        )
    if blocks and is_whole:
        yield from _of_extent(name, path, blocks, positions)


def _build_of(path: str, blocks: list[Block]) -> str | None:
    if build := published_build(path):
        return build
    spans: Spans = {}
    for block in blocks:
        spans[block.chrom] = spans.get(block.chrom, (block.start, 0))[0], block.stop
    return build_by_ends(spans)


def _of_extent(name: str, path: str, blocks: list[Block], positions: Positions) -> Iterator[str]:
    inside = np.diff(
        [np.searchsorted(positions.get(b.chrom, []), [b.start, b.stop]) for b in blocks]
    )
    total = sum(map(len, positions.values()))
    found = (
        f"{inside.sum():,} of the {total:,} variants are in a block, and "
        f"{np.count_nonzero(inside):,} of the {len(blocks):,} blocks have variants"
    )
    chrom, at = next(iter(positions.items()))
    misfit = (
        f"The blocks {path} do not fit the genotypes of {name}: {found}. The first block is "
        f"{blocks[0].name}, and the genotypes span {chrom}:{at[0]}-{at[-1]}. Use blocks in base "
        "pairs, of the same build and region."
    )
    if not inside.any():
        raise InputError(misfit)
    # Either side may be one region on purpose.
    if max(inside.sum() / total, np.mean(inside > 0)) < _ENOUGH_COVERED:
        yield misfit
    else:
        logging.info(found)
