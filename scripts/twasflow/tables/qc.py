"""qc.tsv: what each filter kept and dropped, and the warnings."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from twasflow.methods.fdr import inflation
from twasflow.methods.ld_fit import mismatch
from twasflow.methods.protocol import Findings
from twasflow.methods.tables import joined
from twasflow.qc import QcRow, warning


def qc_table(rows: Sequence[QcRow]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, rows))


def trait_qc(trait: str, findings: Findings) -> list[QcRow]:
    """What TWAS found of the z-scores and the models."""
    outliers = joined(findings.tested, "outliers", int)
    n_scores = int(np.count_nonzero(~np.isnan(findings.z)))
    inflated = f"median chi-square over its null value: {inflation(findings.z):.3f}"
    contradicting = "z-scores that contradict the LD"
    rows = [
        QcRow(trait, "LD check", n_scores, len(outliers), contradicting, "variants"),
        QcRow(trait, "score inflation", n_scores, 0, inflated, "variants"),
    ]
    background = findings.background
    if background.intercept_se > 0:
        found = f"{background.intercept:.3f}, standard error {background.intercept_se:.3f}"
        rows.append(QcRow(trait, "LD score intercept", n_scores, 0, found, "variants"))
    if evidence := mismatch([block.ld_fit for block in findings.tested]):
        advice = (
            "The reference seems to be of another ancestry than the GWAS (or of only one of its "
            "ancestries: see docs/studies.md), so calls may be false far more often than stated. "
            "Choose a reference like the GWAS's people, or narrow it with `samples`."
        )
        rows.append(warning(trait, f"the GWAS does not fit the reference: {evidence}. {advice}"))
    for panel, statuses in findings.twas.groupby("panel")["status"]:
        reasons = statuses[statuses != "ok"].value_counts().sort_index()
        text = ", ".join(f"{count} {status}" for status, count in reasons.items()) or "all"
        lost = int(reasons.sum())
        rows.append(QcRow(str(panel), "models tested", len(statuses) - lost, lost, text, "models"))
    return rows
