"""Gather a cohort trait's scores into z-scores and a GWAS-SSF table."""

import numpy as np
import pandas as pd

from twasflow.cohort.odds_ratios import log_odds_ratios
from twasflow.cohort.probit import NullModel, Outcome, Scores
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
    known = pd.read_parquet(variants)
    table = pd.DataFrame(
        {
            "chromosome": known["chrom"].replace("X", "23"),
            "base_pair_location": known["pos"],
            "effect_allele": known["effect_allele"],
            "other_allele": known["other_allele"],
            "beta": z_scores * error,
            "standard_error": error,
            "effect_allele_frequency": frequency,
            "p_value": p_value(z_scores),
            "neg_log_10_p_value": minus_log10_p(z_scores),
            "rsid": known["id"].where(known["id"].str.fullmatch(r"rs\d+")),
            "variant_id": known["id"],
            "n": len(people.rows),
        }
    )
    if people.binary:
        model = read_record(null, NullModel)
        estimates = log_odds_ratios(z_scores * error, error, frequency, people, model)
        table["log_odds_ratio"], table["log_odds_ratio_standard_error"] = estimates
    write_result(gwas, table[tested])
    write_array(z, z_scores)
    write_array(information, precision)
    explained, reason = int((common & ~tested).sum()), "explained by the covariates"
    collinear = QcRow(label, "collinear variants", int(tested.sum()), explained, reason, "variants")
    write_qc(qc, [*rarity, collinear])
