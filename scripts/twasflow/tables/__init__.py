"""A trait's tables, from the results of its blocks."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from twasflow.data.background import Background
from twasflow.data.catalogue import Catalogue
from twasflow.methods.background import learn_background
from twasflow.methods.fdr import inflation
from twasflow.methods.ld_fit import mismatch
from twasflow.methods.protocol import Findings, Fitted, Tables, find_method
from twasflow.methods.tables import joined
from twasflow.methods.twas import TwasBlock
from twasflow.qc import QcRow, warning
from twasflow.tables.blocks import block_table
from twasflow.tables.twas import imputed_table, twas_table


def findings_of(
    catalogue: Catalogue,
    z: np.ndarray,
    tested: list[TwasBlock],
    fdr: float,
    rows: np.ndarray | slice = slice(None),
    background: Background | None = None,
) -> Findings:
    """`rows` are the models that the TWAS table lists. `background` is by default learned here."""
    clean_z = np.array(z)
    clean_z[joined(tested, "outliers", int)] = np.nan
    background = background or learn_background(block.background for block in tested)
    twas = twas_table(catalogue.models.iloc[rows], tested, clean_z, background)
    return Findings(catalogue, clean_z, tested, twas, fdr, background)


def method_tables(findings: Findings, fitted: Mapping[str, Fitted], fine_map_mhc: bool) -> Tables:
    """twas, blocks, and the tables of each method in `fitted`."""
    methods = {name: find_method(name)() for name in fitted}
    tables = {"twas": findings.twas}
    for name, method in methods.items():
        tables |= method.tabulate(fitted[name], findings)
    tables["blocks"] = block_table(findings, tables, list(methods), fine_map_mhc)
    return tables


def filter_tables(trait: str, findings: Findings, z: np.ndarray, qc: Sequence[QcRow]) -> Tables:
    """imputed and qc. `z` still holds the outliers, and `qc` is what the readers counted."""
    outliers, imputed = (joined(findings.tested, name, int) for name in ("outliers", "imputed"))
    n_scores = int(np.count_nonzero(~np.isnan(findings.z)))
    inflated = f"median chi-square over its null value: {inflation(findings.z):.3f}"
    contradicting = "z-scores that contradict the LD"
    rows = [
        *qc,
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
    return {
        "imputed": imputed_table(findings.catalogue.variants, imputed, outliers, z),
        "qc": pd.DataFrame(map(dataclasses.asdict, rows)),
    }
