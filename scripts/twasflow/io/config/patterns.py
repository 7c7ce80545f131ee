"""Paths that hold {chrom} or {tissue}, and the files that they stand for."""

import glob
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


def tissue_files(pattern: str) -> dict[str, str]:
    """Each tissue's file, in order. Where {tissue} appears again, it stands for the same text."""
    first, *rest = pattern.split("{tissue}")
    expression = re.escape(first) + "([^/]+)" + r"(?:\1)".join(map(re.escape, rest))
    candidates = glob.glob("*".join(map(glob.escape, [first, *rest])))
    matches = (re.fullmatch(expression, path) for path in candidates if os.path.isfile(path))
    files = dict(sorted((match[1], match[0]) for match in matches if match))
    # FUSION ships Liver.nofilter.pos beside Liver.pos: the same tissue, with weaker models added.
    files = {tissue: path for tissue, path in files.items() if not tissue.endswith(".nofilter")}
    if not files:
        raise InputError(f"no file matches {pattern}. Check the path.")
    return files
