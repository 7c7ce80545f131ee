"""Which column of a table plays which role: from the user's `columns:`, then its layout."""

import json
import re
from dataclasses import dataclass

from twasflow.data.associations import AlleleDoubt
from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import PAIR_ROLES, allele_pairs
from twasflow.io.associations import layouts
from twasflow.io.associations.cells import (
    Cells,
    column_names,
    find,
    first_cells,
    is_filled,
    length,
    read_header,
)
from twasflow.io.associations.first_rows import (
    Roles,
    lacks_direction,
    rival_alleles,
    rival_effects,
    spells_alleles,
    unreadable_variants,
)
from twasflow.io.associations.layouts import COMMON_NAMES, FALLBACK_NAMES, Layout
from twasflow.io.associations.zscores import EFFECTS, P_VALUES, SIGNED, STATISTICS
from twasflow.io.text import Header, column_key, find_column, is_numbered, named_column
from twasflow.settings import SumstatsSource

_SHOWN_COLUMNS, _MAX_COLUMNS = 60, 5000
_KNOWN = " ".join([*layouts.QTL_NAMES.values(), layouts.OTHER_ALLELE, *layouts.ALLELE_PAIRS])
ALL_PAIRS = (
    "Fine-mapping needs every cis variant's test, significant or not: GTEx's all-pairs files, the "
    "eQTL Catalogue's .all files, eQTLGen's full results, tensorQTL's cis_nominal or QTLtools' "
    "--nominal 1."
)


@dataclass(frozen=True)
class Columns:
    header: Header
    layout: Layout
    # Only variant, other_allele and failed may have several columns. A t statistic counts as z.
    roles: Roles
    # Whether the statistic is a t, or an effect over its standard error, and no normal deviate.
    is_t: bool
    # None where the user, the column's name or the layout says which allele has the effect.
    doubt: AlleleDoubt | None
    # What is wrong with the columns, should the variants match nothing; or "".
    unreadable: str


def header_of(source: SumstatsSource, qtl: bool = False) -> Header:
    named = [name for name in source.columns.values() if not name.isdecimal()]
    header = read_header(
        source.path, [*_KNOWN.split(), *named], guess=qtl and len(named) == len(source.columns)
    )
    if len(header.names) > _MAX_COLUMNS:
        raise InputError(
            f"{source.path}: it has over {_MAX_COLUMNS:,} columns, so it is no table of one test a "
            "row. Check the path."
        )
    return header


def resolve_columns(source: SumstatsSource, header: Header, qtl: bool = False) -> Columns:
    if qtl and (hits := find(header.names, layouts.OF_HITS)):
        raise InputError(
            f"{source.path}: its column {hits[0]} shows that it holds only significant or "
            f"fine-mapped pairs. {ALL_PAIRS}"
        )
    layout, named = _recognise(source, header, layouts.QTL_LAYOUTS if qtl else layouts.LAYOUTS)
    names = column_names(header, layout)
    usual = layouts.QTL_NAMES if qtl else COMMON_NAMES
    _require_enough(source, header, _roles(named, layout, usual, names, names))
    cells = first_cells(source.path, header, layout)
    roles = _roles(named, layout, usual, names, [name for name in names if is_filled(cells[name])])
    for column in (column for columns in roles.values() for column in columns):
        find_column(source.path, names, column)  # Refuses a name that two columns have.
    is_t = "t" in roles or ("se" in roles and named.keys().isdisjoint(("z", "score", "chi_square")))
    roles = {"z" if role == "t" else role: columns for role, columns in roles.items()}
    _refuse_rivals(source, layout, roles, cells)
    doubt = _allele_doubt(source, layout, roles, cells, qtl)
    return Columns(header, layout, roles, is_t, doubt, unreadable_variants(cells, roles))


def _recognise(
    source: SumstatsSource, header: Header, candidates: tuple[Layout, ...]
) -> tuple[Layout, dict[str, str]]:
    for layout in candidates:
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
    return layout, named


def _allele_doubt(
    source: SumstatsSource, layout: Layout, roles: Roles, cells: Cells, qtl: bool
) -> AlleleDoubt | None:
    """Stops where the table says too little of the effect allele even to take it by custom."""
    if not roles.keys().isdisjoint(PAIR_ROLES) and "effect_allele" not in roles:
        return None
    refusal = ""
    if "effect_allele" in roles:
        role, name = "effect_allele", roles["effect_allele"][0]
        is_layouts = layout.distinctive and not layout.alleles_in_id
        if is_layouts or role in source.columns or find([name], layouts.EFFECT_ALLELE):
            return None
        taken, others = name, roles.get("other_allele", [])
        for other in others if "frequency" not in roles else ():
            # A table gives the frequency of the allele that it counts.
            if find(cells, layouts.ALLELE_FREQUENCY.format(column_key(other))):
                _refuse_rival_alleles(source, {role: [name]}, [other])
        if [column_key(name) for name in cells if name][:5] == layouts.MUNGED_START:
            refusal = str(_ask(source, layouts.MUNGE_SUMSTATS, list(cells)))
            if not any(is_filled(cells[column]) for column in roles.get("frequency", [])):
                raise InputError(refusal)
    elif layout.alleles_in_id or not length(cells) or (qtl and "effect_allele" in source.columns):
        return None
    else:
        holders = [*roles.get("alleles", []), *roles.get("variant", [])]
        name = next((name for name in holders if spells_alleles(cells[name])), "")
        # Only in a QTL study does LD show ids whose order is not always the effect's.
        if not name or not qtl or "alleles" in roles:
            raise _ask_for_alleles(source, name, list(cells), qtl)
        role, taken = "alleles_effect_last", f"the last allele of {name}"
        last, first = allele_pairs(cells[name])
        _refuse_rival_alleles(
            source, {role: [name]}, rival_alleles(cells, last, [first], cells, False)
        )
    warning = (
        f"directions of effect are unconfirmed: {taken} is taken for the effect allele by custom, "
        "and no allele frequency bears that out. If it is wrong, every sign is reversed, though "
        f"the same genes are found. Confirm it with `{_columns_line(source, {role: [name]})}`."
    )
    return AlleleDoubt(warning, refusal)


def _ask_for_alleles(source: SumstatsSource, pair: str, names: list[str], qtl: bool) -> InputError:
    fix = f"Name it: {_columns_line(source, {'effect_allele': ['COLUMN']})}"
    if pair:
        lines = " or ".join(_columns_line(source, {role: [pair]}) for role in PAIR_ROLES)
        fix += f". If it always has one place in {pair!r}, write {lines}"
    elif qtl:
        fix += ". If it is always the genome's ALT, write `effect_allele: none` there."
    return InputError(
        f"{source.path}: no column is known to give the effect allele. {_header_if_safe(names)} "
        f"{fix}"
    )


def _ask(source: SumstatsSource, layout: Layout, names: list[str]) -> InputError:
    guess = {role: find(names, patterns)[:1] for role, patterns in layout.columns.items()}
    return InputError(
        f"{source.path}: the header cannot tell which columns to use: {layout.doubt}, "
        f"by adding a line such as this to its entry in the config: {_columns_line(source, guess)}"
    )


def _refuse_rivals(source: SumstatsSource, layout: Layout, roles: Roles, cells: Cells) -> None:
    """A familiar name must not win over a column that the user may have meant."""
    # The user may have passed over the GWAS Catalog's harmonised columns.
    explained = find(cells, f"{layout.explains} hmeffectallele")
    taken = {*explained, *(name for names in roles.values() for name in names)}
    unread = [name for name in cells if name not in taken]
    named = source.columns.keys()
    ours = max(filter(roles.get, SIGNED), key=lambda role: is_filled(cells[roles[role][0]]))
    column = roles[ours][0]
    effects = rival_effects(cells, roles, unread) if named.isdisjoint((*SIGNED, "t")) else []
    # A named standard error chooses its effect over any z.
    if effects := [rival for rival in effects if rival[0] != "z" or "se" not in named]:
        role, rival = effects[0]
        theirs = {role: [rival]} | ({} if role == "z" else {"se": ["COLUMN"]})
        raise InputError(
            f"{source.path}: it holds more than one analysis: {column!r} differs from "
            f"{_listed([name for _, name in effects])}. Choose one, by adding to its entry either "
            f"{_columns_line(source, {ours: [column]})} or {_columns_line(source, theirs)}"
        )
    for name in find(unread, FALLBACK_NAMES["direction"]):
        unsettled = ours in ("z", "beta") and "direction" not in named
        if unsettled and lacks_direction(cells[column], cells[name]):
            raise InputError(
                f"{source.path}: {column!r} has no sign, and {name!r} has one. Add `direction: "
                f"{name}` under `columns:`. If {column!r} is a chi-square, name it as "
                f"`chi_square`, not as {ours}."
            )
    if "effect_allele" in roles and "effect_allele" not in named:
        effect = roles["effect_allele"]
        others = [cells[name] for name in roles.get("other_allele", [])]
        explicit = bool(find(effect, layouts.EFFECT_ALLELE))
        rivals = rival_alleles(cells, cells[effect[0]], others, unread, explicit)
        _refuse_rival_alleles(source, {"effect_allele": effect}, rivals)


def _refuse_rival_alleles(source: SumstatsSource, ours: Roles, rivals: list[str]) -> None:
    if rivals:
        [(name, *_)] = ours.values()
        raise InputError(
            f"{source.path}: the effect may be that of {name!r} or of {_listed(rivals)}, which "
            f"differ. Choose one, by adding to its entry either {_columns_line(source, ours)} or "
            f"{_columns_line(source, {'effect_allele': rivals})}"
        )


def _doubted(layout: Layout) -> tuple[str, ...]:
    """The roles of which the user must name one, to settle a layout's doubt."""
    return ("effect_allele", *PAIR_ROLES) if "effect_allele" in layout.columns else (*SIGNED, "t")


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
    if is_numbered(names):
        return f"It has no header: give its {len(names)} columns by their numbers, from 1."
    statistics = " ".join(layouts.QTL_NAMES[role] for role in (*EFFECTS, "se", *P_VALUES))
    variants = " ".join(layouts.QTL_NAMES[role] for role in ("variant", "pos", "effect_allele"))
    if find(names, statistics) and find(names, variants):
        return f"The columns are: {_listed(names)}."
    return "Check that this is a table of association tests."


def _named(source: SumstatsSource, names: list[str]) -> dict[str, str]:
    """The user's columns by role, with "" for a role to leave unread."""
    named = {}
    for role, wanted in source.columns.items():
        column = named_column(source.path, names, wanted)
        if column is None:
            raise InputError(
                f"{source.path}: there is no column {wanted!r}, which `columns:` names as {role}. "
                f"{_header_if_safe(names)}"
            )
        is_logarithm = role == "p" and re.search(r"log(10)?p|^lp$", column_key(column))
        named["log10_p" if is_logarithm else role] = column
    if named.get("effect_allele") and named["effect_allele"] == named.get("other_allele"):
        raise InputError(
            f"{source.path}: `columns:` names one column for both alleles. Name it as "
            f"{' or '.join(PAIR_ROLES)}."
        )
    for rivals in (("z", "t", "chi_square", "score"), ("beta", "score"), PAIR_ROLES):
        if len(both := list(filter(named.get, rivals))) > 1:
            raise InputError(f"{source.path}: `columns:` names {' and '.join(both)}. Keep one.")
    return named


def _passed_over(named: dict[str, str], layout: Layout, names: list[str]) -> bool:
    """Whether the user chose a file's own allele or effect over those that were added to it."""
    return layout.overlaid and any(
        named.get(role) and named[role] not in find(names, layout.columns[role])
        for role in ("effect_allele", *EFFECTS)
    )


def _roles(
    chosen: dict[str, str],
    layout: Layout,
    usual: dict[str, str],
    names: list[str],
    filled: list[str],
) -> Roles:
    """`chosen` has "" for a role to leave unread. An empty column yields to one of `filled`."""
    named = {role: column for role, column in chosen.items() if column}
    patterns = usual if layout.doubt else usual | layout.columns
    found = {role: find(names, wanted) for role, wanted in patterns.items()}
    for role in found.keys() - {"variant", "failed"}:
        preferred = [] if role == "effect_allele" else [c for c in found[role] if c in filled]
        found[role] = (preferred or found[role])[:1]
    _yield_to_named(found, chosen, filled)
    key = column_key(named.get("beta", ""))
    if layout.doubt and key.startswith("beta"):
        # Each of Pan-UK Biobank's ancestries has its own marks and frequencies.
        ancestry = key.removeprefix("beta")
        found["failed"] += find(names, f"lowconfidence{ancestry}")
        found["frequency"] += find(names, f"af{ancestry} afcontrols{ancestry}")[:1]
    allele = named.get("effect_allele")
    if not allele and found["effect_allele"] == [named.get("other_allele")]:
        # Naming the usual effect allele as the other one turns the pair.
        for allele in _other_allele(names, column_key(named["other_allele"]))[:1]:
            named["effect_allele"] = allele
    if allele and found["effect_allele"] not in ([], [allele]):
        found["other_allele"] = []
        found["frequency"] = find(names, COMMON_NAMES["frequency"])[:1]

    # An id may serve for the alleles too.
    spent = [column for role, column in named.items() if role not in PAIR_ROLES]
    roles = {
        role: [column for column in columns if column not in spent and chosen.get(role) != ""]
        for role, columns in found.items()
    } | {role: [column] for role, column in named.items()}
    _add_fallbacks(roles, chosen, [name for name in names if name not in spent])
    if roles["effect_allele"]:
        key = column_key(roles["effect_allele"][0])
        roles["other_allele"] = roles.get("other_allele") or _other_allele(names, key)
        if "frequency" not in named:
            own = find(filled, layouts.ALLELE_FREQUENCY.format(key))
            roles["frequency"] = own[:1] or roles["frequency"]
    return {role: columns for role, columns in roles.items() if columns and chosen.get(role) != ""}


def _yield_to_named(found: Roles, chosen: dict[str, str], filled: list[str]) -> None:
    """Forget the guesses that would outrank a named column, or be wrongly paired with it."""
    named = {role: column for role, column in chosen.items() if column}
    signed = (*EFFECTS, "t", "score")
    usual = [column for role in signed for column in found.get(role, []) if column in filled]
    unread = set()
    if effects := [named[role] for role in signed if role in named]:
        unread |= {*signed, "chi_square"}
        # An effect chosen over the usual one is from another analysis than the usual SE and p.
        if usual and set(effects).isdisjoint(usual):
            unread |= set(STATISTICS)
    if "chi_square" in named or ("se" in named and (found["beta"] or found["odds_ratio"])):
        unread |= {"z", "t"}
    if not named.keys().isdisjoint(P_VALUES) or "p" in chosen:
        unread |= set(P_VALUES)
    if not named.keys().isdisjoint(PAIR_ROLES):
        unread |= {"effect_allele", "other_allele", *PAIR_ROLES}
    found |= {role: [] for role in unread}


def _add_fallbacks(roles: Roles, chosen: dict[str, str], names: list[str]) -> None:
    def add(role: str, unless: tuple[str, ...]) -> None:
        if role not in chosen and not any(map(roles.get, (role, *unless))):
            roles[role] = find(names, FALLBACK_NAMES[role])[:1]

    if "z" not in chosen and "chi_square" not in chosen:
        add("t", unless=("z", "se", "score"))
    add("score", unless=(*SIGNED, "t"))
    if "t" not in chosen and not any(map(roles.get, (*SIGNED, "t"))):
        # Beside another effect, a bare T may be a count, as in PLINK's family tests.
        roles["t"] = find(names, "t")
    if roles.get("score"):
        add("variance", unless=())
    add("direction", unless=(*SIGNED, "t"))
    add("chi_square", unless=("z", "t", "se", "variance", *P_VALUES))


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


def _require_enough(source: SumstatsSource, header: Header, roles: Roles) -> None:
    lacking = {}
    if "variant" not in roles and not {"chrom", "pos"} <= roles.keys():
        lacking["variant"] = "the variant (an id, or chrom and pos)"
    if roles.keys().isdisjoint((*SIGNED, "t")):
        lacking["beta"] = "a signed effect (z, t, beta, odds_ratio, score or direction)"
    precise = {"z", "t", "chi_square", *P_VALUES, "variance" if "score" in roles else "se"}
    if "direction" in roles and roles.keys().isdisjoint(EFFECTS):
        precise -= {"se"}
    if precise.isdisjoint(roles):
        lacking["se"] = "the effect's precision (se, p, chi_square or a score's variance)"
    if lacking:
        line = _columns_line(source, {role: ["COLUMN"] for role in lacking})
        raise InputError(
            f"{source.path}: no column is known to give {' or '.join(lacking.values())}. "
            f"{_header_if_safe(header.names)} Name what is missing: {line}"
        )
