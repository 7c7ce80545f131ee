"""The tables that set eQTLs against the trait: colocalisation, its inputs, and their effects."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

import numpy as np
import pandas as pd

from twasflow.data.qtl import CIS_BASES
from twasflow.data.sites import sites_of
from twasflow.data.text_columns import among
from twasflow.methods.agreement import EqtlEffects, implied_z
from twasflow.methods.protocol import Findings, Tables
from twasflow.methods.shared_variants import BayesFactors, Colocalised
from twasflow.methods.tables import MODEL_COLUMNS, joined

HYPOTHESES = [f"pp{number}" for number in range(5)]
VARIANT_COLUMNS = ["chrom", "pos", "effect_allele", "other_allele"]
# A signal is a gene's own if that gene's expression is its likeliest, with this probability: half
# of the least that a gene has whose effect is reported.
_OWN_SIGNAL = 0.25


def eqtl_tables(
    signals: pd.DataFrame,
    colocalised: Sequence[Colocalised],
    effects: Mapping[int, EqtlEffects | None],
    misfit: float,
    findings: Findings,
) -> Tables:
    """`signals` is the joint model's table of them, with a row for each of `colocalised`.

    `effects` is by the row of each block that was fitted. Besides the published tables, joint.coloc
    has a row for each of a model's eQTLs, and joint.eqtls their effects on the scale of z.
    """
    catalogue, keys = findings.catalogue, signals[["block", "signal"]]
    pairs = [pair for signal in colocalised for pair in signal.comparisons]
    compared = _repeated(keys, [len(signal.comparisons) for signal in colocalised]).assign(
        comparison=np.arange(len(pairs)) + 1,
        eqtl=np.array([pair.eqtl for pair in pairs], int),
        **dict(zip(HYPOTHESES, joined(pairs, "hypotheses").reshape(-1, 5).T, strict=True)),
        from_weights=np.array([pair.from_weights for pair in pairs], bool),
    )
    every = _repeated(compared, [len(pair.models) for pair in pairs]).assign(
        model=joined(pairs, "models", int), eqtl_pip=joined(pairs, "eqtl_pip")
    )
    best = every.sort_values("pp4", ascending=False, kind="stable")
    best = best.drop_duplicates(["block", "signal", "model"]).sort_index()
    published = best[["block", "signal"]].assign(
        **catalogue.models.loc[best["model"], MODEL_COLUMNS[1:]].set_axis(best.index),
        status=np.where(best["pp4"].isna(), "too_few_shared_variants", "ok"),
        eqtl=best["eqtl"].map(catalogue.variants["id"]),
        **best[["eqtl_pip", *HYPOTHESES, "from_weights", "comparison"]],
    )
    eqtls = _effect_table(list(filter(None, effects.values())), signals, misfit, findings)
    others = _not_compared(findings, published["gene"], signals, effects, eqtls["gene"])
    coloc = pd.concat([published, others], ignore_index=True)
    used = np.unique(best["comparison"])
    return {
        "coloc": coloc.astype(
            {"signal": "Int64", "comparison": "Int64", "from_weights": "boolean"}
        ),
        "signal_bayes_factors": _factor_table(keys, [s.factors for s in colocalised], findings),
        "eqtl_bayes_factors": _factor_table(
            pd.DataFrame({"comparison": used}), [pairs[at - 1].factors for at in used], findings
        ),
        "joint.coloc": every.dropna(subset="pp4"),
        "joint.eqtls": eqtls,
    }


def _repeated(table: pd.DataFrame, counts: list[int]) -> pd.DataFrame:
    return table.iloc[np.arange(len(table)).repeat(counts)].reset_index(drop=True)


def _variants(rows: np.ndarray, findings: Findings) -> pd.DataFrame:
    known = findings.catalogue.variants.iloc[rows][["id", *VARIANT_COLUMNS]]
    return known.rename(columns={"id": "variant"}).reset_index(drop=True)


def _factor_table(
    keys: pd.DataFrame, factors: Sequence[BayesFactors], findings: Findings
) -> pd.DataFrame:
    return _repeated(keys, [len(each.variants) for each in factors]).assign(
        **_variants(joined(factors, "variants", int), findings),
        log_bayes=joined(factors, "log_bayes"),
    )


def _effect_table(
    blocks: list[EqtlEffects], signals: pd.DataFrame, misfit: float, findings: Findings
) -> pd.DataFrame:
    ids, genes = (
        findings.catalogue.variants["id"].array,
        findings.catalogue.models["gene"].to_numpy(),
    )
    owned = signals[signals["gene_probability"] >= _OWN_SIGNAL]
    owner = dict(zip(owned["lead_variant"], owned["gene"], strict=True))

    def with_own_signals(block: EqtlEffects) -> EqtlEffects:
        owners = np.array([owner.get(ids[row]) for row in block.leads.tolist()], object)
        own = genes[block.model, None] == owners
        return replace(block, effect=block.effect + (block.gains * own).sum(axis=1))

    blocks = list(map(with_own_signals, blocks))
    kinds: dict[str, type] = {"model": int, "variant": int, "eqtl": int, "from_weights": bool}
    names = [field.name for field in fields(EqtlEffects) if field.name not in ("leads", "gains")]
    columns = {name: joined(blocks, name, kinds.get(name, float)) for name in names}
    effects = EqtlEffects(**columns, leads=np.zeros(0), gains=np.zeros(0))
    expected, spread = implied_z(effects, misfit)
    table = pd.DataFrame(columns).rename(columns={"model": "model_row", "variant": "row"})
    models = findings.catalogue.models.loc[effects.model, MODEL_COLUMNS[1:]]
    return table.assign(
        **models.reset_index(drop=True),
        **_variants(effects.variant, findings),
        imputed=np.isnan(findings.z[effects.variant]),
        implied_z=expected,
        implied_z_sd=spread,
    )


def _not_compared(
    findings: Findings,
    compared: pd.Series,
    signals: pd.DataFrame,
    effects: Mapping[int, EqtlEffects | None],
    with_eqtls: pd.Series,
) -> pd.DataFrame:
    """The strongest model of each TWAS-significant gene that has no row, with the reason."""
    twas = findings.twas
    models = twas[twas["bonferroni"] & ~among(twas["gene"], compared)]
    models = models.sort_values("log10_p", kind="stable").drop_duplicates("gene").sort_index()
    start, stop = (sites_of(models["chrom"], models[end])[:, None] for end in ("start", "stop"))
    sites = sites_of(signals["chrom"], signals["pos"])
    # A signal that is not in cis is not the source of the gene's TWAS z.
    near = np.maximum(start - sites, sites - stop) <= CIS_BASES
    names = findings.catalogue.blocks["block"]
    quiet = names[[block for block, own in effects.items() if own is None]]
    reasons = {
        "not_fine_mapped": ~among(models["block"], names[list(effects)]),
        "no_signal": ~near.any(axis=1) | among(models["block"], quiet),
        "no_clear_eqtl": ~among(models["gene"], with_eqtls),
    }
    status = np.select(list(reasons.values()), list(reasons), "no_eqtl_in_ld")
    return models[MODEL_COLUMNS].assign(status=status)
