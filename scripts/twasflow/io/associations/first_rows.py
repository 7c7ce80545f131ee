"""What a table's first rows say about a reading of its header."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.harmonise.variant_ids import allele_pairs, chromosome_numbers, fold_ids, spelled_ids
from twasflow.io.associations.cells import Cells, is_filled
from twasflow.io.associations.zscores import (
    EFFECTS,
    STATISTICS,
    in_usual_terms,
    rounding_error,
    z_scores,
)
from twasflow.io.numbers import as_mask, parse_numbers, parse_signs, without_missing

# A few rows may differ for any reason.
_NEARLY_ALL = 0.95
_SIGNED = re.compile(
    r"beta|zscore|\b(b|z|zstat|effects?|es|est|estimate|slope|logor|lnor|log or)\b"
)
_RATIO = re.compile(r"odds|hazard|\b(or|hr)\b")
_QUALIFIED = re.compile(
    r"lower|upper|\b(se|sd|ci|[lu]ci|[lu]b|low|high|min|max|95|het|dir|direction)\b|\b[lu] \d"
)
_CLAIMS_EFFECT = re.compile(r"effect|risk|tested|coded|counted|assessed|increas|\bea\b")
_DISCLAIMS_EFFECT = re.compile(r"other|ancestral|major|^non|\b(non|ref|reference|aa|nea|oa)\b")
_BASES = "(?i)^([acgtn]+|[idr*-][0-9]*|<.*>|true)$"

Roles = dict[str, list[str]]


def _words(name: str) -> str:
    """`mtag_z`, `BETA.male` and `bC` as words in lower case."""
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)).lower()


def rival_effects(cells: Cells, roles: Roles, unread: Iterable[str]) -> list[tuple[str, str]]:
    """The roles and names of unread columns that hold an effect, and not the one that is read."""
    read = in_usual_terms(
        {
            role: (parse_signs if role == "direction" else parse_numbers)(cells[names[0]]).values
            for role, names in roles.items()
            if role in STATISTICS
        }
    )
    with np.errstate(all="ignore"):
        ours = [z_scores(read).z, *(read[role] for role in EFFECTS if role in read)]
        ours += [np.log(read["odds_ratio"])] if "odds_ratio" in read else []
        ours += [np.exp(read["beta"])] if "beta" in read else []
    rivals = []
    for name in unread:
        values = parse_numbers(cells[name]).values
        role = _effect_role(_words(name), values[np.isfinite(values)])
        if role and not any(_same_numbers(values, column) for column in ours):
            rivals.append((role, name))
    return rivals


def _effect_role(words: str, values: np.ndarray) -> str | None:
    if _QUALIFIED.search(words) or not len(values):
        return None
    if values.min() < 0 < values.max() and (_SIGNED.search(words) or _RATIO.search(words)):
        return "z" if re.search(r"\bz", words) else "beta"
    around_one = 0 < values.min() < 1 < values.max() and 0.5 < np.median(values) < 2
    return "odds_ratio" if around_one and _RATIO.search(words) else None


def _same_numbers(one: np.ndarray, other: np.ndarray) -> bool:
    both = np.isfinite(one) & np.isfinite(other)
    one, other = one[both], other[both]
    allowed = 2 * (rounding_error(one) + rounding_error(other))
    allowed += 0.01 * np.minimum(np.abs(one), np.abs(one - 1))
    return bool(np.count_nonzero(np.abs(one - other) <= allowed) > _NEARLY_ALL * len(one))


def lacks_direction(effect: pa.Array, direction: pa.Array) -> bool:
    """Whether an effect has no sign, though another column has one for it."""
    signs = parse_signs(direction)
    negative = np.count_nonzero(signs.values < 0)
    return bool(
        negative > 2 and not signs.unreadable.any() and not (parse_numbers(effect).values < 0).any()
    )


def spells_alleles(ids: pa.Array) -> bool:
    return _mostly(allele_pairs(ids)[1].is_valid())


def rival_alleles(
    cells: Cells, effect: pa.Array, others: list[pa.Array], unread: Iterable[str], explicit: bool
) -> list[str]:
    """Unread columns that pick one of each row's alleles, and not always the effect allele.

    With `explicit`, the effect allele's name says what it is, and only as plain a name rivals it.
    """
    effect, others = pc.ascii_upper(effect), list(map(pc.ascii_upper, others))
    rivals = []
    for name in unread:
        words, column = _words(name), pc.ascii_upper(without_missing(cells[name]))
        if _DISCLAIMS_EFFECT.search(words) or (explicit and not _CLAIMS_EFFECT.search(words)):
            continue
        same = as_mask(pc.equal(column, effect))
        other = np.any([as_mask(pc.equal(column, cells)) for cells in others], axis=0) & ~same
        enough = _NEARLY_ALL * (len(column) - column.null_count)
        if same.sum() < enough <= (same | other).sum():
            rivals.append(name)
    return rivals


def unreadable_variants(cells: Cells, roles: Roles) -> str:
    """Why these rows might match no genotypes, whatever their build; or nothing."""
    for role in ("effect_allele", "other_allele"):
        for name in roles.get(role, []):
            column = without_missing(cells[name]).drop_null()
            if _mostly(pc.invert(pc.match_substring_regex(column, _BASES))):
                return f"the column {name!r}, read as {role}, does not hold bases (A, C, G and T)"
    ids = [cells[name] for name in roles.get("variant", [])]
    if any(_mostly(pc.match_substring_regex(column, r"(?i)rs\d")) for column in ids):
        return ""
    if any(_mostly(pa.array(spelled_ids(fold_ids(column)).chrom > 0)) for column in ids):
        return ""
    for role in ("chrom", "pos"):
        for name in roles.get(role, []):
            if not is_filled(cells[name]):
                return f"the column {name!r}, read as {role}, is empty, and there are no rsIDs"
    for name in roles.get("pos", []):
        if _mostly(pc.match_substring_regex(cells[name], r"(?i)^\d([.,]\d{1,4})?e\+?\d+$")):
            return f"the positions in {name!r} were rounded, as a spreadsheet shows large numbers"
        if _mostly(pa.array(parse_numbers(cells[name]).values <= 0)):
            return f"the column {name!r}, read as pos, holds a placeholder, and there are no rsIDs"
    if "chrom" in roles and _mostly(pa.array(chromosome_numbers(cells[roles["chrom"][0]]) == 0)):
        return f"the column {roles['chrom'][0]!r}, read as chrom, holds a placeholder"
    if ids and not {"chrom", "pos"} <= roles.keys():
        return (
            f"the column {roles['variant'][0]!r} holds neither rsIDs nor ids such as 22:123:A:G, "
            "and no columns are known to give the chromosome and position"
        )
    return ""


def _mostly(flags: pa.Array) -> bool:
    return bool(2 * flags.true_count > len(flags))
