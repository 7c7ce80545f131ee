"""Gather a cohort trait's scores into z-scores and a GWAS-SSF table."""

import numpy as np
import pandas as pd

from twasflow.cohort.probit import Outcome, Scores
from twasflow.errors import InputError
from twasflow.io.results import write_result
from twasflow.io.store import read_records, write_array, write_qc
from twasflow.methods.fdr import minus_log10_p, p_value
from twasflow.qc import QcRow

# Expected copies of the minor allele, among the cases of a binary trait, for a normal z.
LEAST_MINOR_COUNT = 10


def _smallest_group(people: Outcome) -> int:
    if not people.binary:
        return len(people.rows)
    return int(min(people.values.sum(), (1 - people.values).sum()))


def common_enough(frequency: np.ndarray, people: Outcome) -> np.ndarray:
    return 2 * _smallest_group(people) * np.minimum(frequency, 1 - frequency) >= LEAST_MINOR_COUNT


def run(
    *,
    scores: list[str],
    variants: str,
    outcome: str,
    label: str,
    z: str,
    information: str,
    gwas: str,
    qc: str,
) -> None:
    (people,) = read_records(outcome, Outcome)
    parts = [part for path in scores for part in read_records(path, Scores)]
    score, precision, frequency = np.hstack([[p.score, p.information, p.frequency] for p in parts])
    n_people, fewest = len(people.rows), _smallest_group(people)
    common = common_enough(frequency, people)
    tested = common & (precision > 0)
    group = "the smaller of cases and controls" if people.binary else "the people"
    too_rare = f"under {LEAST_MINOR_COUNT} copies of the minor allele expected among {group}"
    if not tested.any():
        raise InputError(f"{label}: no variant can be tested: all have {too_rare} ({fewest}).")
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
            "n": n_people,
        }
    )
    write_result(gwas, table[tested])
    write_array(z, z_scores)
    write_array(information, precision)
    steps = [
        ("rare variants", common.sum(), (~common).sum(), too_rare),
        ("collinear variants", tested.sum(), (common & ~tested).sum(), "explained by covariates"),
    ]
    write_qc(
        qc,
        [
            QcRow(label, step, int(kept), int(lost), why, "variants")
            for step, kept, lost, why in steps
        ],
    )
