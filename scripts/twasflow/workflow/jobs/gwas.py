"""Gather a cohort trait's scores into z-scores and a GWAS-SSF table."""

import numpy as np
import pandas as pd

from twasflow.cohort.odds_ratios import log_odds_ratios
from twasflow.cohort.probit import NullModel, Outcome, Scores
from twasflow.cohort.rounding import rounded_error, rounded_frequency, rounded_z, significant
from twasflow.cohort.trait import common_enough, judge_rarity
from twasflow.errors import InputError
from twasflow.io.results import write_result
from twasflow.io.store import read_record, read_records, write_array, write_qc
from twasflow.methods.fdr import minus_log10_p, p_value
from twasflow.qc import QcRow


def run(
    *,
    scores: list[str],
    variants: str,
    outcome: str,
    null: str,
    label: str,
    z: str,
    information: str,
    gwas: str,
    qc: str,
) -> None:
    (people,) = read_records(outcome, Outcome)
    parts = [part for path in scores for part in read_records(path, Scores)]
    score, precision, frequency = np.hstack([[p.score, p.information, p.frequency] for p in parts])
    rarity, common = judge_rarity(label, frequency, people), common_enough(frequency, people)
    tested = common & (precision > 0)
    if not tested.any():
        raise InputError(f"{label}: no variant can be tested: the covariates explain them all.")
    error = 1 / np.sqrt(np.where(tested, precision, np.nan))
    z_scores = score * error
    known = pd.read_parquet(variants)[tested]
    statistics = z_scores[tested], error[tested], frequency[tested]
    model = read_record(null, NullModel) if people.binary else None
    write_result(gwas, _table(known, *statistics, people, model))
    write_array(z, z_scores)
    write_array(information, precision)
    explained, reason = int((common & ~tested).sum()), "explained by the covariates"
    collinear = QcRow(label, "collinear variants", int(tested.sum()), explained, reason, "variants")
    write_qc(qc, [*rarity, collinear])


def _table(
    known: pd.DataFrame,
    z: np.ndarray,
    error: np.ndarray,
    frequency: np.ndarray,
    people: Outcome,
    binary_null: NullModel | None,
) -> pd.DataFrame:
    """Every column follows from the three rounded statistics, so none holds more than they do."""
    n = len(people.rows)
    z, error, frequency = rounded_z(z, n), rounded_error(error, n), rounded_frequency(frequency, n)
    table = pd.DataFrame(
        {
            "chromosome": known["chrom"].replace("X", "23"),
            "base_pair_location": known["pos"],
            "effect_allele": known["effect_allele"],
            "other_allele": known["other_allele"],
            "beta": z * error,
            "standard_error": error,
            "effect_allele_frequency": frequency,
            "p_value": significant(p_value(z), 3),
            "neg_log_10_p_value": np.round(minus_log10_p(z), 3),
            "rsid": known["id"].where(known["id"].str.fullmatch(r"rs\d+")),
            "variant_id": known["id"],
            "n": n,
        }
    )
    if binary_null:
        estimates = log_odds_ratios(z * error, error, frequency, people, binary_null)
        table[["log_odds_ratio", "log_odds_ratio_standard_error"]] = significant(
            np.transpose(estimates), 4
        )
    return table
