"""One spelling for each chromosome that twasflow analyses."""

CHROMOSOMES = (*(str(number) for number in range(1, 23)), "X")
AUTOSOMES = CHROMOSOMES[:-1]

_SPELLINGS = {"x": "X"} | {
    spelling: name
    for number, name in enumerate(CHROMOSOMES, 1)
    # A program that holds the column as floating-point numbers writes 22.0.
    for spelling in (f"{number}", f"{number:02}", f"{number}.0")
}


def normalise_chromosome(name: str) -> str | None:
    """Return "1" to "22" or "X" for spellings such as chr1, 01 and 23; None for other contigs."""
    return _SPELLINGS.get(name.strip().lower().removeprefix("chr"))


def chromosome_number(chrom: str) -> int:
    """The number of a normalised chromosome, with X as 23."""
    return 23 if chrom == "X" else int(chrom)
