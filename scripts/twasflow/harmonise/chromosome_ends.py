"""Tell a build from where whole chromosomes end."""

from typing import TypeAlias

from twasflow.data.chromosomes import CHROMOSOMES

# Each chromosome's first and last position.
Spans: TypeAlias = dict[str, tuple[int, int]]

_LENGTHS = {
    "GRCh37": "249250621 243199373 198022430 191154276 180915260 171115067 159138663 146364022 "
    "141213431 135534747 135006516 133851895 115169878 107349540 102531392 90354753 81195210 "
    "78077248 59128983 63025520 48129895 51304566 155270560",
    "GRCh38": "248956422 242193529 198295559 190214555 181538259 170805979 159345973 145138636 "
    "138394717 133797422 135086622 133275309 114364328 107043718 101991189 90338345 83257441 "
    "80373285 58617616 64444167 46709983 50818468 156040895",
}
LENGTHS = {
    build: dict(zip(CHROMOSOMES, map(int, text.split()), strict=True))
    for build, text in _LENGTHS.items()
}
# Variants and LD blocks reach this near a chromosome's end.
_NEAR = 150_000
_BUILDS_APART = 3 * _NEAR


def build_by_ends(spans: Spans) -> str | None:
    """The build whose ends most of the telling chromosomes reach, if none speaks for the other."""
    votes: list[str | None] = []
    for chrom, (first, last) in spans.items():
        lengths = [lengths[chrom] for lengths in LENGTHS.values()]
        whole = last - first > max(lengths) / 2
        # A round number was chosen by someone, not by the chromosome.
        if whole and last % 1000 and max(lengths) - min(lengths) > _BUILDS_APART:
            near = (build for build in LENGTHS if 0 <= LENGTHS[build][chrom] - last <= _NEAR)
            votes.append(next(near, None))
    builds = set(votes) - {None}
    return builds.pop() if len(builds) == 1 and votes.count(None) <= len(votes) / 2 else None
