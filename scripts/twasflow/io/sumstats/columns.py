"""Which column of a GWAS file plays which role: from the user's `columns:`, then its layout."""

import json
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from twasflow.errors import InputError
from twasflow.io.sumstats import layouts
from twasflow.io.sumstats.layouts import COMMON_NAMES, LAYOUTS, Layout
from twasflow.io.text import Header, column_key, find_column, find_header
from twasflow.settings import SumstatsSource

EFFECTS = ("z", "beta", "odds_ratio")
P_VALUES = ("p", "log10_p")
# Columns that must all come from one analysis.
_STATISTICS = (*EFFECTS, "se", *P_VALUES)
_SHOWN_COLUMNS = 60


@dataclass(frozen=True)
class Columns:
    header: Header
    layout: Layout
    # Only variant and other_allele may have several: each row takes the first that serves.
    roles: dict[str, list[str]]


def resolve_columns(source: SumstatsSource) -> Columns:
    known = " ".join([*COMMON_NAMES.values(), layouts.OTHER_ALLELE, *layouts.ALLELE_PAIRS]).split()
    header = find_header(source.path, [*known, *source.columns.values()])
    for layout in LAYOUTS:
        if not all(_find(header.names, pattern) for pattern in layout.signature.split()):
            continue
        names = header.names
        if layout.format_keys:
            _require_one_sample(source.path, names)
            names = [*names[:5], *layout.format_keys]
        named = _named(source, names)
        if not _contradicts(named, layout, names):
            break
    roles = _roles(named, layout, names)
    if layout.doubt and named.keys().isdisjoint(_doubted(layout)):
        guess = {role: _find(names, patterns)[:1] for role, patterns in layout.columns.items()}
        raise InputError(
            f"{source.path}: the header cannot tell which columns to use: {layout.doubt}, "
            f"by adding a line such as this to the trait: {_columns_line(source, guess)}"
        )
    _require_enough(source, layout, roles, header.names)
    for column in (column for columns in roles.values() for column in columns):
        find_column(source.path, names, column)  # Refuses a name that two columns have.
    return Columns(header, layout, roles)


def _find(names: list[str], patterns: str) -> list[str]:
    keys = [column_key(name) for name in names]
    return [
        name
        for pattern in patterns.split()
        for name, key in zip(names, keys, strict=True)
        if fnmatchcase(key, pattern)
    ]


def _doubted(layout: Layout) -> tuple[str, ...]:
    """The roles of which the user must name one, to settle a layout's doubt."""
    return ("effect_allele",) if "effect_allele" in layout.columns else EFFECTS


def _require_one_sample(path: str, names: list[str]) -> None:
    if len(names) != 10:
        raise InputError(
            f"{path}: this VCF has {len(names) - 9} sample columns, where a GWAS-VCF of one trait "
            "has one. Extract the trait with `bcftools view --samples`."
        )


def _listed(names: list[str]) -> str:
    return ", ".join(name[:40] for name in names[:_SHOWN_COLUMNS])


def _named(source: SumstatsSource, names: list[str]) -> dict[str, str]:
    named = {}
    for role, wanted in source.columns.items():
        column = find_column(source.path, names, wanted)
        if column is None:
            raise InputError(
                f"{source.path}: there is no column {wanted!r}, which `columns:` names as {role}. "
                f"The columns are: {_listed(names)}."
            )
        is_logarithm = role == "p" and re.search(r"log(10)?p|^lp$", column_key(column))
        named["log10_p" if is_logarithm else role] = column
    if "effect_allele" in named and named["effect_allele"] == named.get("other_allele"):
        raise InputError(f"{source.path}: `columns:` names one column for both alleles.")
    return named


def _contradicts(named: dict[str, str], layout: Layout, names: list[str]) -> bool:
    """Whether the user passed over the layout's own allele or effect, so that it does not apply."""
    if layout.doubt or layout.format_keys or not {"effect_allele", "beta"} <= layout.columns.keys():
        return False
    return any(
        role in named and named[role] not in _find(names, layout.columns[role])
        for role in ("effect_allele", *EFFECTS)
    )


def _roles(named: dict[str, str], layout: Layout, names: list[str]) -> dict[str, list[str]]:
    patterns = COMMON_NAMES if layout.doubt else COMMON_NAMES | layout.columns
    found = {role: _find(names, wanted) for role, wanted in patterns.items()}
    found = {role: columns if role == "variant" else columns[:1] for role, columns in found.items()}

    effects = [named[role] for role in EFFECTS if role in named]
    usual = [column for role in EFFECTS for column in found[role]]
    if effects:
        # An effect chosen over the usual one is from another analysis than the usual SE and p.
        for role in _STATISTICS if usual and set(effects).isdisjoint(usual) else EFFECTS:
            found[role] = []
    if not named.keys().isdisjoint(P_VALUES):
        found["p"] = found["log10_p"] = []
    allele = named.get("effect_allele")
    if allele and found["effect_allele"] not in ([], [allele]):
        found["other_allele"] = []
        found["frequency"] = _find(names, COMMON_NAMES["frequency"])[:1]

    roles = {
        role: [column for column in columns if column not in named.values()]
        for role, columns in found.items()
    } | {role: [column] for role, column in named.items()}
    if roles["effect_allele"]:
        key = column_key(roles["effect_allele"][0])
        roles["other_allele"] = roles.get("other_allele") or _other_allele(names, key)
        if "frequency" not in named:
            own = _find(names, layouts.ALLELE_FREQUENCY.format(key))
            roles["frequency"] = own[:1] or roles["frequency"]
    return {role: columns for role, columns in roles.items() if columns}


def _other_allele(names: list[str], effect_key: str) -> list[str]:
    """The effect allele's partner, or else a pair of columns of which one holds it."""
    pairs = [
        pair for pair in layouts.ALLELE_PAIRS if all(_find(names, key) for key in pair.split())
    ]
    partners = [key for pair in pairs if effect_key in pair.split() for key in pair.split()]
    candidates = (
        _find(names, " ".join(key for key in partners if key != effect_key))[:1]
        or _find(names, layouts.OTHER_ALLELE)[:1]
        or _find(names, pairs[0] if pairs else "a2 a0 ref refallele referenceallele")
    )
    return [name for name in candidates if column_key(name) != effect_key]


def _columns_line(source: SumstatsSource, more: dict[str, list[str]]) -> str:
    columns = source.columns | {role: names[0] for role, names in more.items() if names}
    cells = (
        f"{role}: {name if name.isidentifier() else json.dumps(name)}"
        for role, name in columns.items()
    )
    return f"columns: {{{', '.join(cells)}}}"


def _require_enough(
    source: SumstatsSource, layout: Layout, roles: dict[str, list[str]], names: list[str]
) -> None:
    lacking = {}
    if "variant" not in roles and not {"chrom", "pos"} <= roles.keys():
        lacking["variant"] = "the variant (an id, or chrom and pos)"
    if "effect_allele" not in roles and not layout.alleles_in_id:
        lacking["effect_allele"] = "the effect allele"
    if roles.keys().isdisjoint(EFFECTS):
        lacking["beta"] = "a signed effect (z, beta or odds_ratio)"
    if "z" not in roles and roles.keys().isdisjoint(("se", *P_VALUES)):
        lacking["se"] = "the effect's precision (z, se or p)"
    if lacking:
        line = _columns_line(source, {role: ["COLUMN"] for role in lacking})
        raise InputError(
            f"{source.path}: no column is known to give {' or '.join(lacking.values())}. "
            f"The columns are: {_listed(names)}. Name what is missing in the trait: {line}"
        )
