"""Which column of a panel's table holds what: as the config names it, or by its usual names."""

from collections.abc import Mapping, Sequence

from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import PAIR_ROLES
from twasflow.io.text import find_column, is_numbered, named_column
from twasflow.io.weights.layout import ALLELE_COLUMNS, TABLE_COLUMNS


def find_columns(path: str, names: Sequence[str], named: Mapping[str, str]) -> dict[str, str]:
    """Each role's column. One that the config gives a role has no other."""
    given = {}
    for role, name in named.items():
        if role not in (*TABLE_COLUMNS, "effect_allele", "other_allele", *PAIR_ROLES):
            raise InputError(f"{path}: `columns.{role}` does not apply to this table. Remove it.")
        if (column := named_column(path, names, name)) is None:
            raise InputError(f"{path}: there is no column {name!r}. Correct `columns.{role}`.")
        given[role] = column
    spent = [column for role, column in given.items() if role not in PAIR_ROLES]
    rest = [name for name in names if name not in spent]
    found = {role: find_column(path, rest, *usual) for role, usual in TABLE_COLUMNS.items()}
    for effect, others in ALLELE_COLUMNS.items():
        pair = [find_column(path, names, effect), find_column(path, names, *others)]
        if pair[0]:
            # Naming one allele of a pair the other way round turns the pair.
            turned = (
                given.get("effect_allele", 0) == pair[1] or given.get("other_allele") == pair[0]
            )
            found["effect_allele"], found["other_allele"] = pair[::-1] if turned else pair
            break
    for role in filter(given.get, PAIR_ROLES):
        found["effect_allele"] = found["other_allele"] = given[role]
    return {role: name for role, name in (found | given).items() if name}


def require(path: str, names: Sequence[str], columns: Mapping[str, str]) -> None:
    """The header is not shown: in a file of another kind, it could hold people's ids."""
    missing = [role for role in ("effect_allele", "other_allele", "weight") if role not in columns]
    if not ({"rsid", "variant"} & columns.keys() or {"chrom", "pos"} <= columns.keys()):
        missing.append("variant")
    if missing:
        how = "It has no header: number" if is_numbered(names) else "Name"
        raise InputError(
            f"{path}: there is no column {' or '.join(missing)}. A table of weights needs variant "
            f"(or chrom and pos), effect_allele, other_allele, weight. {how} its columns in the "
            "panel's `columns:`."
        )
