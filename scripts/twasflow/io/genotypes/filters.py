"""Which variants are analysed, their statistics and their order."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.errors import InputError
from twasflow.qc import QcRow, refuse_if_gutted
from twasflow.settings import GenotypeSource

MAX_MISSING = 0.5
# Under the variance of one copy among the most people allowed, and over rounding error.
_MIN_VARIANCE = 1e-10
# So that a variant exactly at a threshold is kept whichever allele is counted.
_SLACK = 1e-9


def filter_variants(
    measured: pa.Table, source: GenotypeSource, n_measured: int, n_people: int
) -> tuple[pa.Table, list[QcRow]]:
    """Filter and sort a table with moments over `n_measured` of the source's `n_people`."""
    called, total = measured["called"].to_numpy(), measured["total"].to_numpy()
    mean = total / np.maximum(called, 1)
    spread = np.maximum(measured["squares"].to_numpy() - total * mean, 0)
    variance = spread / np.maximum(called, 1)
    frequency = mean / 2
    expected_variance = np.maximum(2 * frequency * (1 - frequency), _MIN_VARIANCE)
    estimated = np.where(measured["fractional"].to_numpy(), variance / expected_variance, 1)
    stated = measured["info"].to_numpy()
    info = np.where(np.isnan(stated), estimated, stated)
    maf = np.minimum(frequency, 1 - frequency)
    keep = np.ones(len(measured), bool)
    qc = []
    for step, unwanted, reason in (
        (
            "missing calls",
            called < (1 - MAX_MISSING) * n_measured,
            f"variants with no call for over {MAX_MISSING:.0%} of people",
        ),
        ("monomorphic", variance < _MIN_VARIANCE, "variants that do not vary among the people"),
        ("min_maf", maf < source.min_maf - _SLACK, f"minor allele frequency < {source.min_maf:g}"),
        ("min_info", info < source.min_info - _SLACK, f"imputation quality < {source.min_info:g}"),
    ):
        dropped = int((keep & unwanted).sum())
        keep &= ~unwanted
        qc.append(QcRow(source.name, step, int(keep.sum()), dropped, reason, "variants"))
    table = (
        measured.append_column("frequency", pa.array(frequency))
        .append_column("sd", pa.array(np.sqrt(spread / n_people)))
        .append_column("minor_count", pa.array(np.minimum(total, 2 * called - total)))
        .filter(keep)
    )
    distinct = sort_distinct(table)
    reason = "further copies of a variant with the same position and alleles"
    copies = len(table) - len(distinct)
    qc.append(QcRow(source.name, "duplicates", len(distinct), copies, reason, "variants"))
    return distinct, qc


def refuse_if_unusable(rows: list[QcRow], path: str) -> None:
    """Rare and poorly imputed variants are most of many a sound file, but uncalled ones are not."""
    fix = "Keep the people who were genotyped together with `samples`, or remove these variants."
    refuse_if_gutted(path, rows[:1], fix)
    if not rows[-1].kept:
        causes = "; ".join(f"{row.dropped:,}: {row.reason}" for row in rows if row.dropped)
        raise InputError(
            f"{path}: no variant is left after the filters ({causes}). "
            "Check `min_maf`, `min_info`, `samples` and `exclude`."
        )


def sort_distinct(table: pa.Table) -> pa.Table:
    """Sort, and of a variant's copies keep one with an rsID and then the most calls."""
    if len(table) < 2:
        return table
    effect, other = table["effect_allele"], table["other_allele"]
    identity = {
        "chrom": pc.index_in(table["chrom"], pa.array(CHROMOSOMES)),
        "pos": table["pos"],
        # Unordered, so that the order does not depend on which allele a format counts.
        "first": pc.min_element_wise(effect, other),
        "second": pc.max_element_wise(effect, other),
        # A/G and G/A are one variant, but T/TG and TG/T may be two.
        "inserts": pc.greater(pc.binary_length(effect), pc.binary_length(other)),
    }
    preference = {"named": pc.starts_with(table["id"], "rs"), "called": table["called"]}
    keys = [(name, "ascending") for name in identity] + [(n, "descending") for n in preference]
    order = pc.sort_indices(pa.table(identity | preference).combine_chunks(), sort_keys=keys)
    is_first = np.zeros(len(table), bool)
    is_first[0] = True
    for column in identity.values():
        ordered = column.take(order)
        is_first[1:] |= pc.not_equal(ordered[1:], ordered[:-1]).to_numpy()
    return table.take(order.filter(is_first))
