"""Approximately independent LD blocks."""

from dataclasses import dataclass

# Of the blocks that are cut from a reference. It is that of LDetect's, for Europeans.
MEAN_BLOCK_BASES = 1_600_000
# The extended MHC, whose LD reaches across blocks: from about HIST1H2AA to just past KIFC1.
_MHC = {"GRCh37": (25_726_000, 33_449_000), "GRCh38": (25_726_000, 33_481_000)}


@dataclass(frozen=True)
class Block:
    """The positions `start <= pos < stop` of one chromosome."""

    chrom: str
    start: int
    stop: int

    @property
    def name(self) -> str:
        return f"{self.chrom}:{self.start}-{self.stop}"


def is_mhc(block: Block, build: str) -> bool:
    start, stop = _MHC[build]
    return block.chrom == "6" and block.start < stop and start < block.stop
