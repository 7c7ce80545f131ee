"""Lead variants or credible sets: a plain table, or PLINK's, GCTA's, FinnGen's or PolyFun's."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import ndtri_exp

from twasflow.data.chromosomes import BY_NUMBER, CHROMOSOMES
from twasflow.data.signals import TraitSignals
from twasflow.errors import InputError
from twasflow.harmonise.published_signals import from_credible_sets, from_leads
from twasflow.harmonise.variant_ids import OTHER_CONTIG, chromosome_numbers, fold_ids, spelled_ids
from twasflow.io.batches import TextTable
from twasflow.io.numbers import as_mask, checked_numbers, without_missing
from twasflow.io.text import column_key, find_columns
from twasflow.qc import QcRow, refuse_if_gutted

# The largest GWAS has 12,000 signals.
MAX_ROWS = 1_000_000
_COLUMNS = {
    "chrom": ("chrom", "chr", "chromosome", "chr_id"),
    "pos": ("pos", "bp", "position", "base_pair_location", "genpos", "chr_pos"),
    "variant": ("variant", "lead_variant", "rsid", "snp", "id", "variant_id", "snps", "v"),
    "spelled": ("v", "variant_id"),
    "z": ("z", "zscore"),
    "beta": ("beta", "b"),
    "se": ("se", "standard_error"),
    "p": ("p", "pval", "pvalue"),
    "log10_p": ("log10p", "mlogp", "neg_log10_p", "neg_log_10_p_value"),
    "joint_beta": ("bJ",),
    "joint_se": ("bJ_se",),
    "signal": ("signal", "credible_set", "cs", "cs_id"),
    "region": ("region", "block", "locus"),
    "pip": ("cs_specific_prob", "pip", "prob"),
    "set_size": ("cs_size",),
    "low_purity": ("low_purity",),
    "clump": ("NSIG", "NONSIG"),
    "trait": ("trait", "phenotype"),
}
_NUMBERS = ("z", "beta", "se", "p", "log10_p", "joint_beta", "joint_se", "pip")
_SMALLEST_P = 1e-320


def read_signals(
    path: str, trait: str, chromosomes: Sequence[str]
) -> tuple[TraitSignals, list[QcRow]]:
    table = TextTable(path, _COLUMNS)
    return _signals(path, table.columns, table.batches(), trait, chromosomes)


def signals_of_frame(table: pd.DataFrame) -> tuple[TraitSignals, list[QcRow]]:
    """The same columns, in memory."""
    table = table.rename(columns=str)
    columns = find_columns("signals", list(table.columns), _COLUMNS)
    text = {
        role: table[name].astype("str").fillna("").str.strip() for role, name in columns.items()
    }
    cells = {role: pa.array(column.tolist(), pa.string()) for role, column in text.items()}
    return _signals("signals", columns, [cells], "", CHROMOSOMES)


def _require_columns(path: str, columns: dict[str, str]) -> None:
    if not {"chrom", "pos"} <= columns.keys() and "variant" not in columns:
        raise InputError(
            f"{path}: there is no column {'pos' if 'chrom' in columns else 'chrom'}. Give a table "
            "of lead variants or credible sets, with chrom and pos."
        )
    if "pip" in columns and "signal" not in columns:
        raise InputError(
            f"{path}: it has {columns['pip']} but no column signal, to say which variants form a "
            f"credible set. Add one, or for lead variants remove {columns['pip']}."
        )


def _signals(
    path: str,
    columns: dict[str, str],
    batches: Iterable[dict[str, pa.Array]],
    trait: str,
    chromosomes: Sequence[str],
) -> tuple[TraitSignals, list[QcRow]]:
    _require_columns(path, columns)
    parts = [_rows(path, columns, dict.fromkeys(columns, pa.array([], pa.string())))]
    for batch in batches:
        parts.append(_rows(path, columns, batch))
        if sum(map(len, parts)) > MAX_ROWS:
            raise InputError(
                f"{path}: it lists over {MAX_ROWS:,} variants, which is the limit. Give lead "
                "variants or credible sets as `signals`, and a whole GWAS as `sumstats`."
            )
    rows = _of_trait(path, pd.concat(parts, ignore_index=True), trait)
    placed = rows[(rows["pos"] > 0) & (rows["chrom"] != 0)]
    qc = [QcRow(path, "position", len(placed), len(rows) - len(placed), "no position", "variants")]
    refuse_if_gutted(path, qc, "Give each signal its chrom and pos: an rsID does not place it.")
    if "pip" in columns:
        whole = placed.dropna(subset=["signal", "pip"])
        reason = f"no {columns['signal']} or no {columns['pip']}"
        qc.append(
            QcRow(path, "credible sets", len(whole), len(placed) - len(whole), reason, "variants")
        )
        # Variants outside the sets may be left empty, and be most of the file.
        refuse_if_gutted(path, qc[-1:], "Fill in both for each variant of a set.", least=1e-9)
        placed = whole
    names = placed["chrom"].map(BY_NUMBER).astype("str")
    chosen = placed.assign(chrom=names)[names.isin(chromosomes)].reset_index(drop=True)
    if len(placed) and (placed["chrom"] == OTHER_CONTIG).all():
        raise InputError(f"{path}: no signal is on a chromosome from 1 to 22 or X. Check chrom.")
    reason = "on other chromosomes"
    qc.append(
        QcRow(path, "chromosomes", len(chosen), len(placed) - len(chosen), reason, "variants")
    )
    unnamed = chosen["chrom"] + ":" + chosen["pos"].astype("str")
    chosen["variant"] = chosen["variant"].fillna(unnamed)
    if "pip" in columns:
        return from_credible_sets(chosen), qc
    signals, more = from_leads(path, chosen, are_clumps="clump" in columns)
    return signals, qc + more


def _of_trait(path: str, rows: pd.DataFrame, trait: str) -> pd.DataFrame:
    names = rows["trait"].dropna().unique()
    if len(names) < 2:
        return rows
    own = rows[rows["trait"].str.casefold() == trait.casefold()]
    if own.empty:
        raise InputError(
            f"{path}: it holds {len(names):,} traits, such as {names[0]} and {names[1]}. Keep the "
            "rows of one, or give the trait one of these names."
        )
    return own


def _rows(path: str, columns: dict[str, str], cells: dict[str, pa.Array]) -> pd.DataFrame:
    if "pip" in cells:
        # FinnGen gives the variants of no set -1, and PolyFun 0.
        is_polyfun = column_key(columns["signal"]) == "credibleset"
        in_none = pc.match_substring_regex(
            cells["signal"], r"^-1(\.0)?$" + r"|(^|:)0(\.0)?$" * is_polyfun
        )
        in_set = ~as_mask(in_none)
        if "low_purity" in cells:
            in_set &= ~as_mask(pc.match_substring_regex(cells["low_purity"], "(?i)^(1|t)"))
        cells = {role: column.filter(in_set) for role, column in cells.items()}
    nothing = pa.repeat("", len(next(iter(cells.values()))))
    number = {
        role: _numbers(path, columns.get(role), cells.get(role, nothing)) for role in _NUMBERS
    }
    for role in ("p", "pip"):
        # Rounding may leave a PIP just over 1.
        if (wrong := (number[role] < 0) | (number[role] > 1.001)).any():
            raise InputError(
                f"{path}: {columns[role]} has {number[role][wrong][0]:g}, which is no probability."
            )
    if "chrom" in cells and "pos" in cells:
        chrom = chromosome_numbers(cells["chrom"])
        pos = _numbers(path, columns["pos"], cells["pos"], whole=True)
    else:
        spelled = spelled_ids(fold_ids(cells.get("spelled", cells["variant"])))
        chrom, pos = spelled.chrom, spelled.pos
    with np.errstate(all="ignore"):
        log_p = np.log(np.maximum(number["p"], _SMALLEST_P))
        log_p = np.where(np.isnan(number["log10_p"]), log_p, -abs(number["log10_p"]) * np.log(10))
        by_p = -ndtri_exp(log_p - np.log(2)) * np.where(number["beta"] < 0, -1, 1)
        z = (
            pd.Series(number["z"])
            .fillna(pd.Series(by_p))
            .fillna(pd.Series(number["beta"] / number["se"]))
        )
        joint_z = number["joint_beta"] / number["joint_se"]
    text = ("variant", "signal", "region", "trait")
    return pd.DataFrame(
        {
            "chrom": chrom,
            "pos": np.nan_to_num(pos).astype(np.int64),
            "z": z.where(np.isfinite(z)),
            "joint_z": joint_z,
            "pip": number["pip"],
            "is_summary": "set_size" in cells,
            **{
                r: pd.array(without_missing(cells.get(r, nothing)).to_pylist(), "str") for r in text
            },
        }
    )


def _numbers(path: str, name: str | None, cells: pa.Array, whole: bool = False) -> np.ndarray:
    kind = "a position in whole base pairs" if whole else "a number"
    return checked_numbers(
        cells, lambda cell: f"{path}: {name} has {cell!r}. Write {kind}, or NA.", whole
    )
