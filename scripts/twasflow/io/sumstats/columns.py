"""Which column of a GWAS file plays which role: from the user's `columns:`, then its layout."""

import json
import re
from dataclasses import dataclass

from twasflow.errors import InputError
from twasflow.io.sumstats import layouts
from twasflow.io.sumstats.cells import Cells, column_names, find, first_cells, is_filled
from twasflow.io.sumstats.first_rows import Roles, rival_alleles, rival_effects, unreadable_variants
from twasflow.io.sumstats.layouts import COMMON_NAMES, LAYOUTS, Layout
from twasflow.io.sumstats.zscores import EFFECTS, P_VALUES, STATISTICS
from twasflow.io.text import Header, column_key, find_column, find_header
from twasflow.settings import SumstatsSource

# Under `columns:`, this leaves a role without a column.
UNREAD = "none"
_SHOWN_COLUMNS, _MAX_COLUMNS = 60, 5000


@dataclass(frozen=True)
class Columns:
    header: Header
    layout: Layout
    # Only variant, other_allele and failed may have several columns.
    roles: Roles
    # Whether the user, the column's name or the layout says which allele has the effect.
    effect_allele_is_sure: bool
    may_be_munged: bool
    # What is wrong with the columns, should the variants match nothing; or "".
    unreadable: str


def resolve_columns(source: SumstatsSource) -> Columns:
    header, layout, named = _recognise(source)
    names = column_names(header, layout)
    _require_enough(source, layout, _roles(named, layout, names, names), names)
    cells = first_cells(source.path, header, layout)
    roles = _roles(named, layout, names, [name for name in names if is_filled(cells[name])])
    for column in (column for columns in roles.values() for column in columns):
        find_column(source.path, names, column)  # Refuses a name that two columns have.

    explicit = bool(find(roles.get("effect_allele", []), layouts.EFFECT_ALLELE))
    sure = explicit or "effect_allele" in named or layout.distinctive
    munged = [column_key(name) for name in names if name][:5] == layouts.MUNGED_START
    if munged and not sure and not any(is_filled(cells[c]) for c in roles.get("frequency", [])):
        raise ask_for_effect_allele(source, names)
    _refuse_rivals(source, layout, roles, cells, explicit)
    return Columns(header, layout, roles, sure, munged, unreadable_variants(cells, roles))


def _recognise(source: SumstatsSource) -> tuple[Header, Layout, dict[str, str]]:
    known = " ".join([*COMMON_NAMES.values(), layouts.OTHER_ALLELE, *layouts.ALLELE_PAIRS]).split()
    header = find_header(source.path, [*known, *source.columns.values()])
    if len(header.names) > _MAX_COLUMNS:
        raise InputError(
            f"{source.path}: it has over {_MAX_COLUMNS:,} columns, so it is no GWAS of one trait. "
            "Check the path."
        )
    for layout in LAYOUTS:
        if not all(find(header.names, pattern) for pattern in layout.signature.split()):
            continue
        if layout.format_keys:
            _require_one_sample(source.path, header.names)
        names = column_names(header, layout)
        named = _named(source, names)
        if not _passed_over(named, layout, names):
            break
    if layout.doubt and named.keys().isdisjoint(_doubted(layout)):
        raise _ask(source, layout, names)
    return header, layout, named


def _ask(source: SumstatsSource, layout: Layout, names: list[str]) -> InputError:
    guess = {role: find(names, patterns)[:1] for role, patterns in layout.columns.items()}
    return InputError(
        f"{source.path}: the header cannot tell which columns to use: {layout.doubt}, "
        f"by adding a line such as this to the trait: {_columns_line(source, guess)}"
    )


def ask_for_effect_allele(source: SumstatsSource, names: list[str]) -> InputError:
    return _ask(source, layouts.MUNGE_SUMSTATS, names)


def _refuse_rivals(
    source: SumstatsSource, layout: Layout, roles: Roles, cells: Cells, explicit: bool
) -> None:
    """A familiar name must not win over a column that the user may have meant."""
    # The user may have passed over the GWAS Catalog's harmonised columns.
    explained = find(cells, f"{layout.explains} hmeffectallele")
    taken = {*explained, *(name for names in roles.values() for name in names)}
    unread = [name for name in cells if name not in taken]
    named = source.columns.keys()
    if named.isdisjoint(EFFECTS) and (effects := rival_effects(cells, roles, unread)):
        ours = max(
            (role for role in EFFECTS if role in roles), key=lambda r: is_filled(cells[roles[r][0]])
        )
        role, rival = effects[0]
        theirs = {role: [rival]} | ({} if role == "z" else {"se": ["COLUMN"]})
        raise InputError(
            f"{source.path}: it holds more than one analysis: {roles[ours][0]!r} differs from "
            f"{_listed([name for _, name in effects])}. Choose one, by adding to the trait either "
            f"{_columns_line(source, {ours: roles[ours]})} or {_columns_line(source, theirs)}"
        )
    if "effect_allele" in named or "effect_allele" not in roles:
        return
    if alleles := rival_alleles(cells, roles, unread, explicit):
        either = (
            _columns_line(source, {"effect_allele": c}) for c in (roles["effect_allele"], alleles)
        )
        raise InputError(
            f"{source.path}: the effect may be that of {roles['effect_allele'][0]!r} or of "
            f"{_listed(alleles)}, which differ. Choose one, by adding to the trait either "
            f"{' or '.join(either)}"
        )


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


def _header_if_safe(names: list[str]) -> str:
    """The header of another kind of file may be a list of people."""
    statistics = " ".join(COMMON_NAMES[role] for role in STATISTICS)
    variants = " ".join(COMMON_NAMES[role] for role in ("variant", "pos", "effect_allele"))
    if find(names, statistics) and find(names, variants):
        return f"The columns are: {_listed(names)}."
    return "Check that this is a GWAS, with a header."


def _named(source: SumstatsSource, names: list[str]) -> dict[str, str]:
    named = {}
    for role, wanted in source.columns.items():
        column = find_column(source.path, names, wanted)
        if column is None and wanted.casefold() == UNREAD:
            named[role] = ""
            continue
        if column is None:
            raise InputError(
                f"{source.path}: there is no column {wanted!r}, which `columns:` names as {role}. "
                f"{_header_if_safe(names)}"
            )
        is_logarithm = role == "p" and re.search(r"log(10)?p|^lp$", column_key(column))
        named["log10_p" if is_logarithm else role] = column
    if named.get("effect_allele") and named["effect_allele"] == named.get("other_allele"):
        raise InputError(f"{source.path}: `columns:` names one column for both alleles.")
    return named


def _passed_over(named: dict[str, str], layout: Layout, names: list[str]) -> bool:
    """Whether the user chose a file's own allele or effect over those that were added to it."""
    return layout.overlaid and any(
        named.get(role) and named[role] not in find(names, layout.columns[role])
        for role in ("effect_allele", *EFFECTS)
    )


def _roles(chosen: dict[str, str], layout: Layout, names: list[str], filled: list[str]) -> Roles:
    """`chosen` has "" for a role to leave unread. An empty column yields to one of `filled`."""
    named = {role: column for role, column in chosen.items() if column}
    patterns = COMMON_NAMES if layout.doubt else COMMON_NAMES | layout.columns
    found = {role: find(names, wanted) for role, wanted in patterns.items()}
    for role in found.keys() - {"variant", "failed"}:
        preferred = [] if role == "effect_allele" else [c for c in found[role] if c in filled]
        found[role] = (preferred or found[role])[:1]

    effects = [named[role] for role in EFFECTS if role in named]
    usual = [column for role in EFFECTS for column in found[role] if column in filled]
    if effects:
        # An effect chosen over the usual one is from another analysis than the usual SE and p.
        for role in STATISTICS if usual and set(effects).isdisjoint(usual) else EFFECTS:
            found[role] = []
        if layout.doubt and (key := column_key(effects[0])).startswith("beta"):
            # Each of Pan-UK Biobank's ancestries has its own marks and frequencies.
            ancestry = key.removeprefix("beta")
            found["failed"] += find(names, f"lowconfidence{ancestry}")
            found["frequency"] += find(names, f"af{ancestry} afcontrols{ancestry}")[:1]
    if not named.keys().isdisjoint(P_VALUES):
        found["p"] = found["log10_p"] = []
    if "p" in chosen:
        found["log10_p"] = []
    allele = named.get("effect_allele")
    if allele and found["effect_allele"] not in ([], [allele]):
        found["other_allele"] = []
        found["frequency"] = find(names, COMMON_NAMES["frequency"])[:1]

    roles = {
        role: [column for column in columns if column not in named.values()]
        for role, columns in found.items()
    } | {role: [column] for role, column in named.items()}
    if roles["effect_allele"]:
        key = column_key(roles["effect_allele"][0])
        roles["other_allele"] = roles.get("other_allele") or _other_allele(names, key)
        if "frequency" not in named:
            own = find(filled, layouts.ALLELE_FREQUENCY.format(key))
            roles["frequency"] = own[:1] or roles["frequency"]
    return {role: columns for role, columns in roles.items() if columns and chosen.get(role) != ""}


def _other_allele(names: list[str], effect_key: str) -> list[str]:
    """The effect allele's partner, or else a pair of columns of which one holds it."""
    pairs = [pair for pair in layouts.ALLELE_PAIRS if all(find(names, key) for key in pair.split())]
    partners = [key for pair in pairs if effect_key in pair.split() for key in pair.split()]
    candidates = (
        find(names, " ".join(key for key in partners if key != effect_key))[:1]
        or find(names, layouts.OTHER_ALLELE)[:1]
        or find(names, pairs[0] if pairs else "a2 a0 ref refallele referenceallele")
    )
    return [name for name in candidates if column_key(name) != effect_key]


def _columns_line(source: SumstatsSource, more: dict[str, list[str]]) -> str:
    columns = source.columns | {role: names[0] for role, names in more.items() if names}
    cells = (
        f"{role}: {name if name.isidentifier() else json.dumps(name)}"
        for role, name in columns.items()
    )
    return f"columns: {{{', '.join(cells)}}}"


def _require_enough(source: SumstatsSource, layout: Layout, roles: Roles, names: list[str]) -> None:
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
            f"{_header_if_safe(names)} Name what is missing in the trait: {line}"
        )
