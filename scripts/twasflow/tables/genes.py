"""genes.tsv: all that is known of each gene, with no joins left to make."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from twasflow.data.text_columns import among
from twasflow.methods.conditional import given_the_called
from twasflow.methods.fdr import p_value
from twasflow.methods.omnibus import omnibus_p
from twasflow.methods.protocol import Findings, Tables
from twasflow.methods.tables import contexts
from twasflow.tables.records import JointResults

# The first of these that ran makes the calls.
RANKED_METHODS = ("joint", "mfabio", "focus")
# A gene this likely is worth a look. No other is called, however many sure calls dilute its doubt.
LIKELY_PIP = 0.5
_FAVOURED_PIP = 0.1
GENE_TABLE_COLUMNS = [
    *("gene", "symbol", "chrom", "start", "stop", "block", "status", "n_models", "p_all_tissues"),
    *("top_tissue", "modality", "z", "p", "conditional_z", "effect", "effect_low", "effect_high"),
    *("effect_unit", "r2", "best_eqtl", "best_gwas_variant", "best_gwas_p", "pp4"),
    *("pip", "q", "called"),
    *("tissue_pip", "focus_pip", "mfabio_pip", "joint_pip", "twas_tissue", "evidence", "locus"),
]


@dataclass(frozen=True)
class Units:
    """NaN where the study's size is not known."""

    name: str
    # The z that a variant has if one standard deviation of it moves the trait by one unit.
    z: float
    n_people: float

    @staticmethod
    def of_gwas(n: float, n_effective: float) -> "Units":
        if np.isnan(n_effective):
            return Units("SD", np.sqrt(n), n)
        return Units("log odds", np.sqrt(n_effective / 4), n)


def is_called(pip: pd.Series, q: pd.Series, fdr: float) -> pd.Series:
    return (q <= fdr) & (pip >= LIKELY_PIP)


def gene_tables(
    findings: Findings, tables: Tables, joint: JointResults | None, units: Units
) -> Tables:
    """`genes`, which the gene step completes, and the report's `evidence.models` and `.genes`.

    A gene's row is that of its best model, with the gene's own PIPs.
    """
    methods = [method for method in RANKED_METHODS if f"{method}.genes" in tables]
    models = model_table(findings.twas, {m: tables[f"{m}.pairs"] for m in methods})
    genes = gene_table(models, {m: tables[f"{m}.genes"] for m in methods}, findings.fdr)
    genes = genes.join(_joint_tests(findings, genes))
    known = findings.catalogue.models.loc[genes.index]
    main = {c: genes[f"{methods[0]}_{c}"] if methods else np.nan for c in ("pip", "q")}
    published = genes.assign(
        **main,
        **_best_gwas_variants(findings, known),
        called=genes["called"] & bool(methods),
        n_models=genes["gene"].map(models.groupby("gene")["z"].count()),
        top_tissue=genes["tissue"],
        twas_tissue=genes["context"],
        **(_of_joint(joint, genes, units) if joint else {}),
        r2=known["r2"],
        best_eqtl=known["best_eqtl_row"].map(findings.catalogue.variants["id"]),
    )
    published = published.sort_index().reindex(columns=GENE_TABLE_COLUMNS)
    return {"genes": published, "evidence.models": models, "evidence.genes": genes}


def model_table(twas: pd.DataFrame, pairs: dict[str, pd.DataFrame]) -> pd.DataFrame:
    models = twas.assign(context=contexts(twas))
    for method, table in pairs.items():
        models[f"{method}_pip"], models[f"{method}_q"] = table["pip"], table["q"]
        models[f"{method}_set"] = models.index.isin(table.index[_in_a_set(table)])
        models["pair_pip"] = models.get("pair_pip", table["pair_pip"])
    return models


def _in_a_set(pairs: pd.DataFrame) -> np.ndarray:
    if "in_credible_set" in pairs:
        return pairs["in_credible_set"].to_numpy(dtype=bool)
    # An effect that is most likely a variant, or nothing, has a set too. It is no gene's.
    numbers = pairs["credible_set"].dropna().astype(str).str.split(",").explode()
    members = pairs[["block", "pip"]].join(numbers, how="inner")
    mass = members.groupby(["block", "credible_set"])["pip"].transform("sum")
    return pairs.index.isin(members.index[mass >= LIKELY_PIP])


def gene_table(models: pd.DataFrame, genes: dict[str, pd.DataFrame], fdr: float) -> pd.DataFrame:
    """Each gene's best row of `models`, with the gene's own PIPs; the best genes first.

    `genes` has each method's table, indexed by its best models, and starts with the main one.
    """
    methods = list(genes)
    # Where no method finds a gene at all likely, its PIPs say nothing of its tissues.
    favoured = {
        m: models.index.isin(own.index[own["pip"] >= _FAVOURED_PIP]) for m, own in genes.items()
    }
    for method in methods[:1]:
        called = genes[method].index[genes[method]["q"] <= fdr]
        favoured[method] |= models.index.isin(called)
    ranks = models.assign(**favoured, strength=models["z"].abs())
    ranks = ranks.sort_values([*methods, "strength"], ascending=False, kind="stable")
    table = ranks.drop_duplicates("gene").drop(columns=methods)
    table["called"] = table["candidate"] = False if methods else table["bonferroni"]
    for method, own in genes.items():
        if method == methods[0]:
            table["tissue_pip"], table["tissue_q"] = table["pair_pip"], table[f"{method}_q"]
        for column in ("pip", "q"):
            table[f"{method}_{column}"] = table["gene"].map(own.set_index("gene")[column])
        table[f"{method}_set"] = among(table["gene"], models.loc[models[f"{method}_set"], "gene"])
        passes = table[f"{method}_q"] <= fdr
        table["candidate"] |= passes | table[f"{method}_set"]
        if method == methods[0]:
            table["called"] = is_called(table[f"{method}_pip"], table[f"{method}_q"], fdr)
            table["candidate"] |= table[f"{method}_pip"] >= LIKELY_PIP
    keys = [*(f"{method}_pip" for method in methods[:1]), "strength"]
    return table.sort_values(keys, ascending=False, kind="stable")


def _joint_tests(findings: Findings, genes: pd.DataFrame) -> pd.DataFrame:
    """The test over each gene's models, and its best model's z given the block's called genes."""
    count = len(findings.twas)
    p, conditional = np.full((2, count), np.nan)
    numbers = findings.catalogue.models["gene_row"].to_numpy()
    best = np.isin(np.arange(count), genes.index)
    called = np.isin(np.arange(count), genes.index[genes["called"]])
    by_size = defaultdict(list)
    for block in findings.tested:
        tested = ~np.isnan(block.z)
        chosen = np.flatnonzero(tested & best[block.models])
        rows, correlation = block.models[chosen], block.correlation.astype(float)
        of_best = correlation[np.ix_(chosen, chosen)]
        conditional[rows] = given_the_called(block.z[chosen], of_best, called[rows])
        of_gene = tested & (numbers[block.models] == numbers[rows, None])
        for row, own in zip(rows, map(np.flatnonzero, of_gene), strict=True):
            by_size[len(own)].append((row, block.z[own], correlation[own[:, None], own]))
    for alike in by_size.values():
        rows, z, correlations = map(np.array, zip(*alike, strict=True))
        p[rows] = omnibus_p(z, correlations)
    return pd.DataFrame({"p_all_tissues": p, "conditional_z": conditional})


def _of_joint(joint: JointResults, genes: pd.DataFrame, units: Units) -> dict[str, pd.Series]:
    """The tissue is seldom sure, so an effect is over those that point the best model's way."""
    models = joint.slopes.join(joint.pairs[["gene", "modality", "pip"]])
    best = (
        models[models.index.isin(genes.index)]
        .set_index("gene")
        .reindex(models["gene"])
        .set_axis(models.index)
    )
    alike = (models["modality"] == best["modality"]) & (models["slope"] * best["slope"] >= 0)
    weights = models["pip"].clip(lower=1e-100) * alike

    def mean(values: pd.Series) -> pd.Series:
        sums = pd.DataFrame({"top": weights * values, "all": weights}).groupby(models["gene"]).sum()
        return genes["gene"].map(sums["top"] / sums["all"]).astype(float)

    slope = mean(models["slope"])
    variance = (mean(models["slope"] ** 2 + models["slope_variance"]) - slope**2).clip(lower=0)
    effect, reach = slope / units.z, 1.96 * np.sqrt(variance) / units.z
    return {
        "effect": effect,
        "effect_low": effect - reach,
        "effect_high": effect + reach,
        "effect_unit": pd.Series(units.name, effect.dropna().index, dtype="str"),
        "pp4": genes["gene"].map(joint.coloc.groupby("gene")["pp4"].max()),
    }


def _best_gwas_variants(findings: Findings, models: pd.DataFrame) -> dict[str, pd.Series]:
    """The strongest among the variants around each model's weights."""
    strength = np.nan_to_num(np.abs(findings.z), nan=-1)
    models = models[models["stop_row"] > models["first_row"]]
    spans = zip(models["first_row"], models["stop_row"], strict=True)
    rows = pd.Series([a + strength[a:b].argmax() for a, b in spans], models.index, dtype=int)
    rows = rows[strength[rows] >= 0]
    return {
        "best_gwas_variant": findings.catalogue.variants["id"].iloc[rows].set_axis(rows.index),
        "best_gwas_p": pd.Series(p_value(findings.z[rows]), rows.index),
    }
