"""Numbers and flags as a reader sees them."""

import math
from dataclasses import dataclass

MISSING = "\N{EN DASH}"
_MOST_NAMES = 8
# By a block's flag or status: its short name, and what it means for a call there.
_CAUTIONS = {
    "untested_genes": (
        "untested genes",
        "A gene of this block has no tested model. If it is the causal one, a tested neighbour "
        "may have taken its signal.",
    ),
    "variant_signal": (
        "variant signal",
        "The block has a GWAS signal that a variant explains better than any gene. FOCUS and "
        "mFABIO may give that signal to a gene.",
    ),
    "ld_outliers": (
        "LD outliers",
        "Some z-scores contradicted the reference's LD and were dropped. The reference may fit "
        "the GWAS badly here.",
    ),
    "joint_not_converged": ("joint fit unsettled", "The joint model's PIPs may be off here."),
    "focus_not_converged": ("FOCUS search unsettled", "FOCUS's PIPs may be off here."),
    "mfabio_not_converged": ("mFABIO fit unsettled", "mFABIO's PIPs may be off here."),
    "mhc_not_fine_mapped": ("MHC", "The MHC gets TWAS, but no fine-mapping."),
    "no_variants": ("no variants", "The genotypes have no variant in the block."),
    "no_gwas_variants": ("no GWAS variants", "The GWAS has no variant in the block."),
    "no_models": ("no models", "No model could be tested, so no gene can be found here."),
    "partly_covered": (
        "partly covered",
        "The GWAS covers under 80% of the best model's prediction, so its z is approximate.",
    ),
    "one_variant": (
        "one-variant model",
        "The best model has one variant, so its z is that variant's and cannot tell the gene "
        "from the variant's other effects.",
    ),
}


@dataclass(frozen=True)
class Caution:
    name: str
    meaning: str
    detail: str


def caution(code: str, detail: str = "") -> Caution:
    return Caution(*_CAUTIONS.get(code, (code.replace("_", " "), "")), detail)


def block_cautions(status: str, flags: str, untested: list[str]) -> list[Caution]:
    found = [] if status in ("ok", "not_converged") else [caution(status)]
    for flag in [] if flags == "NA" else flags.split(";"):
        code, _, names = flag.partition("=")
        found.append(
            caution(code, listed(untested if code == "untested_genes" else names.split(",")))
        )
    return found


def listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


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


def log_p_text(log10_p: float) -> str:
    """Also where p is too small for a float."""
    if math.isnan(log10_p):
        return MISSING
    if log10_p > -3:
        return f"{10**log10_p:.2g}"
    exponent = math.floor(log10_p - math.log10(0.995))
    return f"{10 ** (log10_p - exponent):.1f}e{exponent}"
