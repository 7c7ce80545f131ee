"""A panel's path with {tissue}, {gene}, {model}, {chrom} or *, and the files that it stands for."""

import glob
import os
import re

from twasflow.errors import InputError

_WILDCARD = re.compile(r"(\{(?:tissue|gene|model|chrom)\}|\*)")
# What lies beside data in a folder.
_NOT_DATA = re.compile(r"(?i)^(readme|licen[cs]e|md5sum)|\.(tbi|csi|md5|log|md)$")


def is_pattern(path: str) -> bool:
    return os.path.isdir(path) or (not os.path.exists(path) and bool(_WILDCARD.search(path)))


def pattern_files(pattern: str) -> dict[str, dict[str, str]]:
    """Each file, in order, and the text that each wildcard stands for in its path.

    A folder stands for its files. Where a wildcard appears again, it stands for the same text.
    """
    if not is_pattern(pattern):
        return {pattern: {}}
    pieces = [f"{pattern}/", "*"] if os.path.isdir(pattern) else _WILDCARD.split(pattern)
    expression = globbed = ""
    for index, piece in enumerate(pieces):
        globbed += "*" if index % 2 else glob.escape(piece)
        if not index % 2:
            expression += re.escape(piece)
        elif piece == "*":
            expression += "[^/]*"
        else:
            name = piece[1:-1]
            text = r"(?:chr)?(?:\d\d?|X)" if name == "chrom" else "[^/]+"
            expression += f"(?P={name})" if piece in pieces[1:index:2] else f"(?P<{name}>{text})"
    found = {
        path: match.groupdict()
        for path in sorted(glob.glob(re.sub(r"\*+", "*", globbed)))
        if (match := re.fullmatch(expression, path))
        and os.path.isfile(path)
        and not _NOT_DATA.search(os.path.basename(path))
    }
    if not found:
        raise InputError(f"no file matches {pattern}. Check the path.")
    return found


def tissue_files(pattern: str) -> dict[str, str]:
    """Each tissue's file, or the pattern of its files, in order."""
    tissues = {named["tissue"] for named in pattern_files(pattern).values()}
    # FUSION ships Liver.nofilter.pos beside Liver.pos: the same tissue, with weaker models added.
    kept = sorted(tissue for tissue in tissues if not tissue.endswith(".nofilter"))
    if not kept:
        raise InputError(f"no file matches {pattern}. Check the path.")
    return {tissue: pattern.replace("{tissue}", tissue) for tissue in kept}
