"""The joint model's tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from twasflow.methods.enrichment import enrichment_p
from twasflow.methods.eqtl_tables import eqtl_tables
from twasflow.methods.joint.records import JointBlock
from twasflow.methods.joint.settings import SETTINGS, VARIANT_CLASSES
from twasflow.methods.posterior import credible_set
from twasflow.methods.protocol import Findings, Fitted, Tables
from twasflow.methods.tables import by_block, effects_tables, joined

_BY_MODEL = (
    *("models", "pip", "gene_pip", "gene_prior"),
    *("effect", "effect_variance", "slope_per_effect"),
)
_SIGNAL_COLUMNS = {
    "block": "str",
    "signal": int,
    "lead_row": int,
    "z": float,
    "gene": "str",
    "symbol": "str",
    "gene_probability": float,
    "variant_probability": float,
    "strength": float,
    "explained": float,
    "r2": float,
    "probability": float,
    "home": bool,
    "unmeasured_gene": float,
} | dict.fromkeys(VARIANT_CLASSES, float)
_PUBLISHED = [
    *("block", "signal", "lead_variant", "chrom", "pos", "z", "credible_set"),
    *("gene", "symbol", "gene_probability", "variant_probability"),
]


def joint_tables(fitted: Fitted, findings: Findings) -> Tables:
    """Besides those published: joint.slopes, joint.signals, joint.owners and joint.coloc."""
    tested = findings.twas["z"].notna().reindex(findings.catalogue.models.index, fill_value=False)
    results = [_of_models(r, tested.to_numpy()[r.models]) for r in fitted.results]
    tables = effects_tables("joint", findings.twas, results)
    priors = pd.Series(joined(results, "gene_prior"), joined(results, "models", int))
    tables["joint.genes"]["prior"] = priors.loc[tables["joint.genes"].index]
    scale = joined(results, "slope_per_effect")
    slopes = {
        "slope": joined(results, "effect") * scale,
        "slope_variance": joined(results, "effect_variance") * scale**2,
    }
    tables["joint.slopes"] = pd.DataFrame(slopes, joined(results, "models", int))
    tables |= _signal_tables(results, findings)
    shared = [signal.fit.shared for result in results for signal in result.signals]
    effects = {result.block: result.eqtl_effects for result in results}
    tables |= eqtl_tables(tables["signals"], shared, effects, SETTINGS.misfit, findings)
    tables["joint.blocks"] = _blocks(results, tables["signals"], findings)
    tables["tissues"] = _tissues(results, fitted, tables["joint.pairs"], findings)
    return tables


def _of_models(result: JointBlock, kept: np.ndarray) -> JointBlock:
    parts = {name: getattr(result, name)[kept] for name in _BY_MODEL}
    return replace(result, in_set=result.in_set[:, kept], **parts)


def _signal_tables(results: Sequence[JointBlock], findings: Findings) -> Tables:
    catalogue = findings.catalogue
    names = catalogue.blocks["block"]
    owning = np.unique(joined([s for result in results for s in result.signals], "genes", int))
    rows = catalogue.genes[["gene", "symbol"]].iloc[owning].to_numpy().tolist()
    gene_names = dict(zip(owning.tolist(), rows, strict=True))
    signals, members, owners = [], [], []
    for result in results:
        for number, signal in enumerate(result.signals, 1):
            fit, key = signal.fit, (names[result.block], number)
            pip = fit.pip.astype(float)
            order = np.argsort(-pip.round(6), kind="stable")
            order = order[credible_set(pip)[order]]
            members += [(*key, fit.variants[at], pip[at]) for at in order]
            both = zip(signal.genes, signal.gene_probabilities, strict=True)
            owned = [(*gene_names[gene], share) for gene, share in both]
            owners += [(*key, *owner) for owner in owned]
            best = owned[0] if owned else (None, None, 0.0)
            others = max(1 - signal.gene_probabilities.sum(), 0)
            rest = (
                others,
                fit.strength,
                fit.explained,
                fit.r2,
                signal.probability,
                fit.home,
                signal.unmeasured,
            )
            signals.append((*key, fit.lead, fit.z, *best, *rest, *signal.classes))
    table = pd.DataFrame(signals, columns=list(_SIGNAL_COLUMNS)).astype(_SIGNAL_COLUMNS)
    leads = catalogue.variants.iloc[table["lead_row"]].set_axis(table.index)
    table = table.assign(lead_variant=leads["id"], chrom=leads["chrom"], pos=leads["pos"])
    sets = pd.DataFrame(members, columns=["block", "signal", "row", "pip"]).astype({"row": int})
    known = catalogue.variants.iloc[sets["row"]].set_axis(sets.index)
    variants = sets[["block", "signal"]].assign(
        variant=known["id"],
        **known[["chrom", "pos", "effect_allele", "other_allele"]],
        z=findings.z[sets["row"]],
        pip=sets["pip"],
    )
    in_set = variants.groupby(["block", "signal"], sort=False)["variant"].agg(",".join)
    table["credible_set"] = pd.array(in_set, dtype="str")
    owner_columns = ["block", "signal", "gene", "symbol", "probability"]
    return {
        "signals": table[_PUBLISHED],
        "variants": variants,
        "joint.signals": table,
        "joint.owners": pd.DataFrame(owners, columns=owner_columns),
    }


def _blocks(
    results: Sequence[JointBlock], signals: pd.DataFrame, findings: Findings
) -> pd.DataFrame:
    unowned = signals[signals["variant_probability"] > 0.5].groupby("block")["lead_variant"]
    blocks = by_block(results, "converged")
    blocks["joint_expected_causal"] = [r.pip.sum() if r.pip.size else np.nan for r in results]
    blocks = blocks.reindex([record.block for record in findings.tested])
    names = findings.catalogue.blocks["block"][blocks.index]
    flags = {block: f"variant_signal={','.join(leads)}" for block, leads in unowned}
    return blocks.assign(
        joint_variant_signals=names.map(unowned.size()).fillna(0), flags=names.map(flags)
    )


def _tissues(
    results: Sequence[JointBlock], fitted: Fitted, pairs: pd.DataFrame, findings: Findings
) -> pd.DataFrame:
    table = pd.DataFrame(findings.catalogue.tissues, columns=["tissue", "modality"])
    sums = pairs.groupby(["tissue", "modality"])["pip"].agg(["size", "sum"])
    sums = sums.reindex(pd.MultiIndex.from_frame(table), fill_value=0)
    n_models = sums["size"].to_numpy(int)
    odds = np.array([row["odds"] for row in fitted.priors["tissues"]])
    # The pooled rate is the models' mean, so the tissues cannot all be below it.
    pooled = odds @ n_models / n_models.sum() if n_models.any() else np.nan
    pips = np.vstack([np.zeros((0, len(table))), *(result.even_pips for result in results)])
    return table.assign(
        n_models=n_models,
        expected_causal=sums["sum"].to_numpy(float),
        enrichment=np.where(n_models > 0, odds / pooled, np.nan),
        p=enrichment_p(pips, n_models),
    )
