"""Numbers and codes as a reader sees them."""

import math
import re

import numpy as np

from twasflow.data.panel import REASONS
from twasflow.methods.fdr import minus_log10_p

MISSING = "\N{EN DASH}"
_MOST_NAMES = 8
# Why a model has no z.
_STATUSES = REASONS | {
    "low_coverage": "the GWAS and the genotypes cover under half of its prediction",
    "constant_prediction": "its prediction does not vary in the genotypes",
    "no_variants_in_block": "the genotypes have no variant in its block",
    "no_model": "no panel has a model of it",
    "outside_blocks": "it lies outside the LD blocks",
}


def status_text(status: str) -> str:
    return _STATUSES.get(status, status.replace("_", " "))


def plain(text: str) -> str:
    """With words in place of any status's code."""
    return re.sub(r"\b(\d+ )?([a-z_]+)\b", _plain_status, text)


def _plain_status(match: re.Match[str]) -> str:
    count, word = match.groups()
    if word not in _STATUSES:
        return match[0]
    return f"{_STATUSES[word]} ({count.strip()})" if count else _STATUSES[word]


def z_text(z: float) -> str:
    return MISSING if math.isnan(z) else f"{round(z, 1) + 0.0:+.1f}"


def listed(names: list[str], most: int = _MOST_NAMES) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")


def in_words(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def place_text(name: str) -> str:
    """Of a chrom:start-stop, which may be one position."""
    return re.sub(r":(\d+)-\1$", r":\1", name)


def kilobases(bases: float) -> str:
    return "under 1 kb" if bases < 1000 else f"{bases / 1000:,.0f} kb"


def factor_text(log_odds: float) -> str:
    """To two digits."""
    factor = float(f"{math.exp(min(log_odds, 700)):.2g}")
    return f"{factor:,.0f}" if 10 <= factor < 1e6 else f"{factor:.2g}"


def counted(number: float, noun: str, plural: str | None = None) -> str:
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def pip_text(pip: float) -> str:
    """Never 1.00 or 0.00: no gene is certain."""
    if math.isnan(pip):
        return MISSING
    return ">0.99" if pip >= 0.995 else "<0.01" if pip < 0.005 else f"{pip:.2f}"


def q_text(q: float) -> str:
    return MISSING if math.isnan(q) else "<0.001" if q < 0.001 else f"{q:.3f}"


def p_text(p: float) -> str:
    return "<1e-300" if p < 1e-300 else log_p_text(math.log10(p))


def p_of_z(z: float) -> str:
    return log_p_text(-float(minus_log10_p(np.array(z))))


def log_p_text(log10_p: float) -> str:
    """Also where p is too small for a float."""
    if math.isnan(log10_p):
        return MISSING
    if log10_p > -3:
        return f"{10**log10_p:.2g}"
    exponent = math.floor(log10_p - math.log10(0.995))
    return f"{10 ** (log10_p - exponent):.1f}e{exponent}"
