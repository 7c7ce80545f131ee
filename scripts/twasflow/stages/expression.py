"""The expression stage: from each window's TWAS and fine-mapping to a trait's tables.

Those named evidence.* are not published. The report and the gene stage read them.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from twasflow.data.background import Background
from twasflow.data.catalogue import Catalogue
from twasflow.data.gwas import LostHits
from twasflow.data.locus import Locus
from twasflow.data.signals import LEAD_COLUMNS, TraitSignals, is_masked
from twasflow.methods.background import learn_background
from twasflow.methods.genes.strongest import strongest_variants
from twasflow.methods.meta_analysis import Pooling
from twasflow.methods.protocol import (
    Findings,
    Fitted,
    LearningMethod,
    Method,
    Priors,
    Tables,
    find_method,
)
from twasflow.methods.tables import joined
from twasflow.methods.twas import TwasBlock
from twasflow.qc import QcRow
from twasflow.tables.blocks import block_table
from twasflow.tables.exports import per_allele
from twasflow.tables.genes import Units, gene_tables
from twasflow.tables.heritability import heritability_table
from twasflow.tables.qc import qc_table, trait_qc
from twasflow.tables.records import ExpressionEvidence, JointResults
from twasflow.tables.studies import study_table
from twasflow.tables.twas import imputed_table, twas_table
from twasflow.tables.untested import (
    SIGNAL_COLUMNS,
    at_signals,
    lost_table,
    weighed_hits,
    with_untested,
)


@dataclass(frozen=True)
class TraitContext:
    """What the tables need and the fits did not."""

    trait: str
    # With those that contradict the LD.
    z: np.ndarray
    # What the readers counted.
    qc: list[QcRow]
    # A BlockDesign's.
    heavy: pd.DataFrame
    lost_hits: LostHits | None
    units: Units
    # A meta-analysis has each study's estimates, and how they were pooled.
    studies: tuple[np.ndarray, Pooling] | None = None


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


def fit_loci(
    method: Method,
    loci: Iterable[tuple[Locus, TwasBlock]],
    findings: Findings,
    given: Priors | None = None,
) -> Fitted:
    """What a run does in a job for each pack of blocks, and then in one that learns."""
    fits = [fit for each in loci if (fit := method.fit_tested(*each, findings.background))]
    if isinstance(method, LearningMethod):
        return method.learn(fits, findings.catalogue.tissues, given)
    return Fitted(fits)


def expression_tables(
    findings: Findings, fitted: Mapping[str, Fitted], context: TraitContext, fine_map_mhc: bool
) -> Tables:
    """`fitted` has the results of each method that ran."""
    catalogue = findings.catalogue
    made = {"twas": findings.twas}
    for name, own in fitted.items():
        made |= find_method(name)().tabulate(own, findings)
    joint = _joint_results(made) if "joint" in fitted else None
    made["blocks"] = block_table(findings, made, list(fitted), fine_map_mhc)
    made["imputed"] = imputed_table(findings, context.z)
    made["qc"] = qc_table(context.qc + trait_qc(context.trait, findings))
    made |= gene_tables(findings, made, joint, context.units)

    untested = made["genes"].query("status not in ('ok', 'no_eqtl')")["gene"]
    hits = weighed_hits(catalogue, untested, context.heavy, context.z, context.lost_hits)
    signals = joint.signals if joint else pd.DataFrame(columns=SIGNAL_COLUMNS)
    made["evidence.untested"] = hits = at_signals(hits, signals, catalogue.blocks)
    made["evidence.lost"] = lost = lost_table(context.lost_hits)
    made["evidence.bodies"] = catalogue.placed_genes
    if joint:
        made["signals"] = with_untested(made["signals"], hits)
        made["evidence.strongest"] = strongest_variants(findings, signals, lost)
        made["evidence.eqtls"] = per_allele(made.pop("joint.eqtls"), context.units)
        made["heritability"] = heritability_table(
            joint, findings.background, _n_variants(findings), context.units.n_people
        )
        if context.studies:
            made["studies"] = study_table(signals, catalogue.variants, *context.studies)
    return made


def _joint_results(tables: Tables) -> JointResults:
    return JointResults(
        signals=tables["joint.signals"],
        owners=tables["joint.owners"],
        genes=tables["joint.genes"],
        tissues=tables["tissues"],
        pairs=tables["joint.pairs"],
        slopes=tables["joint.slopes"],
        coloc=tables["coloc"],
    )


def expression_evidence(tables: Mapping[str, pd.DataFrame]) -> ExpressionEvidence:
    """From `expression_tables`, as made or as stored."""
    leads = tables["joint.signals"].reset_index(drop=True)
    numbered = leads[["block", "signal"]].reset_index(names="lead")
    variants = tables["variants"].astype({"block": "str", "signal": int}).merge(numbered)
    # A hit that the joint model took for another signal's noise explains nothing there.
    leads = leads.assign(independent=(leads["explained"] > 0) & ~is_masked(leads), weighed=True)
    cautions = tables["signals"][["variant_probability", "untested", "untested_variants"]]
    return ExpressionEvidence(
        signals=TraitSignals(leads[LEAD_COLUMNS], variants[["lead", "variant", "pos", "pip"]]),
        cautions=cautions.set_axis(leads.index),
        strongest=tables["evidence.strongest"],
        genes=tables["genes"],
        fitted=tables["joint.genes"].set_index("gene"),
        tissue_q=tables["evidence.genes"].set_index("gene")["tissue_q"],
        placed_genes=tables["evidence.bodies"],
        blocks=tables["blocks"],
        eqtl_effects=tables["evidence.eqtls"],
    )


def _n_variants(findings: Findings) -> int:
    """Those that the LD scores add up: the windows', each counted once."""
    used = np.zeros(len(findings.z), bool)
    for block in findings.tested:
        used[block.variants] = True
    return int(used.sum())
