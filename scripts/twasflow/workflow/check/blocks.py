"""Whether the LD blocks are of the genotypes' build, and cover them."""

from collections.abc import Sequence

import numpy as np

from twasflow.data.blocks import Block
from twasflow.data.chromosomes import chromosome_number
from twasflow.data.sites import position_of
from twasflow.errors import InputError
from twasflow.harmonise.chromosome_ends import Spans, build_by_ends
from twasflow.io.blocks import count_blocks, published_blocks, published_build, read_blocks
from twasflow.settings import AUTO_BLOCKS, GenotypeSource
from twasflow.workflow.check.genotypes import Extent, Survey
from twasflow.workflow.check.report import CheckReport

_ENOUGH_COVERED = 0.5


def check_blocks(
    source: GenotypeSource, survey: Survey, chromosomes: Sequence[str], report: CheckReport
) -> None:
    positions = _positions(survey)
    spans = {chrom: (int(at[0]), int(at[-1])) for chrom, at in positions.items()}
    apparent = None if survey.extent is Extent.FRAGMENT else build_by_ends(spans)
    evidence = "the chromosomes' ends agree" if apparent == source.build else "as configured"
    report.note(f"build: {source.build} ({evidence})")
    if source.blocks == AUTO_BLOCKS:
        report.left_to_run(f"cutting blocks from the LD of {source.name}")
        _check_build(source, apparent, report)
        return
    published = published_blocks(source.blocks, source.build)
    blocks = [] if published else read_blocks(source.blocks, chromosomes)
    count = count_blocks(source.blocks, source.build, chromosomes)
    report.note(f"blocks: {source.blocks}, {count:,} on the chosen chromosomes")

    blocks_build = source.build if published else _build_of(source.blocks, blocks)
    how = "their chromosomes end where those of" if apparent else "`build` says"
    if blocks_build and blocks_build != (apparent or source.build):
        raise InputError(
            f"The blocks {source.blocks} are on {blocks_build}, but the genotypes of {source.name} "
            f"are not: {how} {apparent + ' do' if apparent else source.build}. "
            "Set `build` to the genotypes' own, and use blocks of that build."
        )
    _check_build(source, apparent, report)
    covered = set(published.counts) if published else {block.chrom for block in blocks}
    if bare := [chrom for chrom in positions if chrom not in covered]:
        report.warn(
            f"The blocks {source.blocks} do not cover chromosome {', '.join(bare)}, so no model "
            "there is tested. `blocks: auto` covers every chromosome."
        )
    if blocks and survey.extent is Extent.ALL:
        _check_extent(source, blocks, positions, report)


def _check_build(source: GenotypeSource, apparent: str | None, report: CheckReport) -> None:
    if apparent and apparent != source.build:
        report.warn(
            f"{source.name} has `build: {source.build}`, but its chromosomes end where those of "
            f"{apparent} do. Check `build`, which places the MHC."
        )


def _positions(survey: Survey) -> dict[str, np.ndarray]:
    if survey.known is None:
        return {}
    pieces = np.split(position_of(survey.known.site), survey.known.per_chromosome.cumsum())
    return {chrom: pieces[chromosome_number(chrom)] for chrom in survey.chromosomes}


def _build_of(path: str, blocks: list[Block]) -> str | None:
    if build := published_build(path):
        return build
    spans: Spans = {}
    for block in blocks:
        spans[block.chrom] = spans.get(block.chrom, (block.start, 0))[0], block.stop
    return build_by_ends(spans)


def _check_extent(
    source: GenotypeSource,
    blocks: list[Block],
    positions: dict[str, np.ndarray],
    report: CheckReport,
) -> None:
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
        f"The blocks {source.blocks} do not fit the genotypes of {source.name}: {found}. The first "
        f"block is {blocks[0].name}, and the genotypes span {chrom}:{at[0]}-{at[-1]}. Use blocks "
        "in base pairs, of the same build and region."
    )
    if not inside.any():
        raise InputError(misfit)
    # Either side may be one region on purpose.
    if max(inside.sum() / total, np.mean(inside > 0)) < _ENOUGH_COVERED:
        report.warn(misfit)
    else:
        report.note(found)
