"""Paths that hold {chrom}, and the files that they stand for."""

import os
import re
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


def share_files(parts: dict[str, str], others: dict[str, str]) -> bool:
    """Whether two sets of genotypes have a file in common, by whatever path."""
    first, second = (
        {os.path.realpath(file) for part in each.values() for file in genotype_files(part)}
        for each in (parts, others)
    )
    return bool(first & second)


def numbered(names: list[str]) -> list[str]:
    """PC{1:3} stands for PC1, PC2 and PC3, and PC{01:03} for PC01 and so on."""
    written = []
    for name in names:
        if not (match := re.fullmatch(r"(.*)\{(\d{1,3}):(\d{1,3})\}(.*)", name)):
            written.append(name)
            continue
        before, first, last, after = match.groups()
        if int(first) > int(last):
            raise InputError(f"the range in {name!r} is empty. Write the lower number first.")
        numbers = range(int(first), int(last) + 1)
        written += [f"{before}{number:0{len(first)}}{after}" for number in numbers]
    return written
