"""When two names are one tissue."""

import difflib
from collections.abc import Collection

from twasflow.errors import InputError


def tissue_key(name: str) -> str:
    """`Whole Blood` and `whole_blood` are one tissue. `CD4+` and `CD4-` are two."""
    return " ".join(name.casefold().replace("_", " ").split())


def check_tissue(wanted: str | None, tissues: Collection[str]) -> None:
    """Refuse a trait's tissue that none of its panels has."""
    names = {tissue_key(name): name for name in sorted(tissues)}
    if wanted is not None and tissue_key(wanted) not in names:
        nearest = difflib.get_close_matches(tissue_key(wanted), names, n=5, cutoff=0)
        raise InputError(
            f"A trait has `tissue: {wanted}`, but none of its panels has that tissue. The nearest "
            f"of theirs: {', '.join(names[key] for key in nearest)}. Correct or remove the trait's "
            "`tissue:`, or give a panel this one."
        )
