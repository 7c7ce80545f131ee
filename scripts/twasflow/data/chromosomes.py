"""One spelling for each chromosome that twasflow analyses."""

from functools import lru_cache

CHROMOSOMES = (*(str(number) for number in range(1, 23)), "X")
AUTOSOMES = CHROMOSOMES[:-1]

BY_NUMBER: dict[float, str] = dict(enumerate(CHROMOSOMES, 1))


@lru_cache(maxsize=1024)
def normalise_chromosome(name: str) -> str | None:
    """Return "1" to "22" or "X" for spellings such as chr1, 01 and 23; None for other contigs."""
    bare = name.strip().lower().removeprefix("chr")
    if bare == "x":
        return "X"
    try:
        # A program that holds the column as floating-point numbers writes 22.0.
        return None if "_" in bare else BY_NUMBER.get(float(bare))
    except ValueError:
        return None


def chromosome_number(chrom: str) -> int:
    """The number of a normalised chromosome, with X as 23."""
    return 23 if chrom == "X" else int(chrom)
