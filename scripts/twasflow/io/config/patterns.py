"""Paths that hold {chrom}, and the files that they stand for."""

from collections.abc import Sequence

from twasflow.errors import InputError
from twasflow.io.genotypes import genotype_files


def genotype_parts(pattern: str, chromosomes: Sequence[str]) -> dict[str, str]:
    """Each chromosome's path or prefix, or the one path under "all"."""
    if "{chrom}" not in pattern:
        genotype_files(pattern)
        return {"all": pattern}
    parts = {}
    errors: dict[str, InputError] = {}
    for chrom in chromosomes:
        for spelling in ("X", "23") if chrom == "X" else (chrom,):
            path = pattern.replace("{chrom}", spelling)
            try:
                genotype_files(path)
            except InputError as error:
                errors.setdefault(chrom, error)
            else:
                parts[chrom] = path
                break
    if missing := [chrom for chrom in chromosomes if chrom not in parts]:
        advice = f" To analyse the others, set `chromosomes: [{', '.join(parts)}]`." * bool(parts)
        raise InputError(
            f"{pattern} finds no genotypes for chromosome {', '.join(missing)}. "
            f"{errors[missing[0]]}{advice}"
        )
    return parts
