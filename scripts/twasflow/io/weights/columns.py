"""Which column of a panel's table holds what: as the config names it, or by its usual names."""

from collections.abc import Mapping, Sequence

from twasflow.errors import InputError
from twasflow.io.text import find_column
from twasflow.io.weights.layout import ALLELE_COLUMNS


def find_columns(
    path: str,
    names: Sequence[str],
    spellings: Mapping[str, Sequence[str]],
    named: Mapping[str, str],
    alleles: Mapping[str, Sequence[str]] = ALLELE_COLUMNS,
) -> dict[str, str]:
    """Each role's column. One that the config gives a role has no other."""
    given = {}
    for role, name in named.items():
        if role not in (*spellings, "effect_allele", "other_allele"):
            raise InputError(f"{path}: `columns.{role}` does not apply to this table. Remove it.")
        if not (column := find_column(path, names, name)):
            raise InputError(f"{path}: there is no column {name!r}. Correct `columns.{role}`.")
        given[role] = column
    rest = [name for name in names if name not in given.values()]
    found = {role: find_column(path, rest, *usual) for role, usual in spellings.items()}
    for effect, others in alleles.items():
        pair = [find_column(path, names, effect), find_column(path, names, *others)]
        if pair[0]:
            # Naming one allele of a pair the other way round turns the pair.
            turned = (
                given.get("effect_allele", 0) == pair[1] or given.get("other_allele") == pair[0]
            )
            found["effect_allele"], found["other_allele"] = pair[::-1] if turned else pair
            break
    return {role: name for role, name in found.items() if name} | given


def require(path: str, columns: Mapping[str, str], roles: Sequence[str], what: str) -> None:
    """The header is not shown: in a file of another kind, it could hold people's ids."""
    missing = [role for role in roles if role not in columns]
    if not ({"rsid", "variant"} & columns.keys() or {"chrom", "pos"} <= columns.keys()):
        missing.append("variant")
    if missing:
        raise InputError(
            f"{path}: there is no column {' or '.join(missing)}. {what} needs variant (or chrom "
            f"and pos), {', '.join(roles)}. Name its columns in the panel's `columns:`."
        )
