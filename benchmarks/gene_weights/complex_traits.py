"""Leads of complex traits with a labelled gene: the weights of place, coding, sets and scores.

These leads lie too far apart to share a gene, so the step is a conditional logit over each one's
genes, and is fitted as such.
"""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from twasflow.data.gene_evidence import GeneEvidence
from twasflow.io.signals import signals_of_frame
from twasflow.methods.genes.loci import REACH
from twasflow.methods.genes.place import body_distance, distance_terms
from twasflow.methods.genes.rivals import coding_probability, log_length
from twasflow.methods.genes.step import GeneStep
from twasflow.methods.genes.weights import FUNCTION_INPUTS, FunctionWeights, GeneWeights

PLACE = ["log_body_distance", "log_start_distance", "body_distance", "coding"]
SCORES = ["sets", "magma_sets", "pops", "magma"]
COMBINATIONS = [own for n in (1, 2, 3) for own in combinations(FUNCTION_INPUTS, n)]
# A normal prior of standard deviation 2 on each weight.
_PENALTY = 0.25


def read_table(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(folder / name, sep="\t", dtype={"chrom": str, "trait": str})


def labelled_pairs(folder: Path, evidence: GeneEvidence, weights: GeneWeights) -> pd.DataFrame:
    """A row for each labelled lead and each gene within reach of it."""
    burden = read_table(folder, "labels.tsv").assign(labels="burden")
    curated = read_table(folder, "curated.tsv").assign(labels="curated")
    curated["counted"] = ~curated.duplicated("gene")
    columns = ["labels", "trait", "chrom", "pos", "gene", "counted"]
    leads = pd.concat([burden[columns], curated[columns]], ignore_index=True)
    genes = evidence.genes.astype(dict.fromkeys(("start", "stop", "tss"), float))
    leads = leads[leads["chrom"].isin(genes["chrom"])].rename(columns={"gene": "label"})
    # A gene recurs in correlated traits, and weighs one in all.
    leads["weight"] = 1 / leads.groupby(["labels", "label"])["pos"].transform("size")
    genes = genes.assign(
        own_protein=coding_probability(genes, weights) > 0.5, log_length=log_length(genes)
    )
    on = genes.groupby("chrom").indices
    starts, stops = genes["start"].to_numpy(), genes["stop"].to_numpy()
    near = [
        on[chrom][body_distance(pos, starts[on[chrom]], stops[on[chrom]]) <= REACH]
        for chrom, pos in zip(leads["chrom"], leads["pos"], strict=True)
    ]
    pairs = leads.assign(row=near).explode("row").dropna(subset="row").astype({"row": int})
    pairs = pairs.reset_index(names="lead").join(genes.drop(columns="chrom"), on="row")
    pos = pairs["pos"].to_numpy()
    pairs["distance"] = body_distance(pos, pairs["start"].to_numpy(), pairs["stop"].to_numpy())
    # Only genes that code for no protein lack a strand here, and they weigh little.
    to_start = (pairs["tss"].fillna((pairs["start"] + pairs["stop"]) / 2) - pos).abs()
    pairs[PLACE[:3]] = np.column_stack(distance_terms(pairs["distance"].to_numpy(), to_start))
    altering = set(zip(evidence.coding.gene, evidence.coding.pos, strict=True))
    pairs["coding"] = [float(key in altering) for key in zip(pairs["row"], pos, strict=True)]
    # Burden tests favour long genes. This term takes up that bias, and is then dropped.
    pairs["burden_length"] = pairs["log_length"] * (pairs["labels"] == "burden")
    return pairs.assign(true=pairs["gene"] == pairs["label"])


def function_scores(
    folder: Path,
    pairs: pd.DataFrame,
    evidence: GeneEvidence,
    weights: GeneWeights,
    seed: int | None = None,
) -> pd.DataFrame:
    """SCORES for each pair, as the step computes them from all the leads of its trait.

    With a `seed`, the sets' genes are shuffled, and `significant` counts the trait's sets.
    """
    leads = read_table(folder, "leads.tsv.gz")
    given = {
        name: read_table(folder, f"{name}.tsv.gz").set_index("gene") for name in ("pops", "magma")
    }
    scores = pd.DataFrame(0.0, pairs.index, [*SCORES, "significant"])
    rng = np.random.default_rng(seed)
    for trait, own in pairs[pairs["labels"] == "burden"].groupby("trait"):
        signals, _ = signals_of_frame(leads[leads["trait"] == trait])
        ids = evidence.genes["gene"]
        genes = evidence.genes.assign(
            pops=ids.map(given["pops"][trait]), magma_z=ids.map(given["magma"][trait])
        )
        of_trait = replace(evidence, genes=genes, coding=None)
        if seed is not None:
            order = np.arange(len(genes))
            annotated = np.flatnonzero(evidence.sets.members.sum(axis=1))
            order[annotated] = rng.permutation(annotated)
            sets = replace(evidence.sets, members=evidence.sets.members[order])
            of_trait = GeneEvidence(evidence.genes, sets)
        step = GeneStep(signals, of_trait, weights)
        scores.loc[own.index, SCORES] = step.function.loc[own["row"], SCORES].to_numpy()
        scores.loc[own.index, "significant"] = (step.sets.enrichment()["q"] <= 0.05).sum()
    return scores


def _logit(pairs: pd.DataFrame, design: np.ndarray, offset: np.ndarray | float = 0) -> np.ndarray:
    """Newton's method, over the leads whose gene is among the rows."""
    lead = pd.factorize(pairs["lead"])[0]
    true = pairs["true"].to_numpy()
    weight = pairs["weight"].to_numpy() * (np.bincount(lead, true) > 0)[lead]
    slopes, penalty = np.zeros(design.shape[1]), _PENALTY * np.eye(design.shape[1])
    for _ in range(50):
        odds = np.exp(design @ slopes + offset)
        fitted = odds / np.bincount(lead, odds)[lead]
        means = np.column_stack([np.bincount(lead, fitted * column) for column in design.T])
        centred = design - means[lead]
        curvature = centred.T @ (centred * (weight * fitted)[:, None]) + penalty
        step = np.linalg.solve(curvature, design.T @ (weight * (true - fitted)) - penalty @ slopes)
        slopes += step / max(1, 2 * abs(step).max())
        if abs(step).max() < 1e-6:
            break
    return slopes


def fit_place(pairs: pd.DataFrame, without: tuple[str, ...] = ()) -> dict[str, float]:
    coding, terms = pairs[pairs["own_protein"]], [name for name in PLACE if name not in without]
    slopes = _logit(coding, coding[[*terms, "burden_length"]].to_numpy())
    found = dict.fromkeys(PLACE, 0.0) | dict(zip(terms, slopes, strict=False))
    # Burden genes were chosen for being in reach. Curated ones were not.
    curated = pairs[pairs["labels"] == "curated"]
    odds = np.exp(curated[PLACE] @ pd.Series(found)) * curated["own_protein"]
    leads = (
        curated.assign(odds=odds)
        .groupby("lead")
        .agg({"odds": "sum", "true": "any", "weight": "first"})
    )

    def loss(log_outside: float) -> float:
        outside = np.exp(log_outside)
        share = np.where(leads["true"], leads["odds"] + 1e-6, outside) / (leads["odds"] + outside)
        return -leads["weight"] @ np.log(share)

    return found | {"log_outside": minimize_scalar(loss, bounds=(-12, 0), method="bounded").x}


def fit_modelled(pairs: pd.DataFrame, place: dict[str, float], modelled: pd.DataFrame) -> float:
    """The log odds for having a model, on the chromosomes where the panels' genes are known."""
    own = pairs[pairs["own_protein"] & pairs["chrom"].isin(modelled["chrom"])]
    design = np.column_stack([own["gene"].isin(modelled["gene"]), own["burden_length"]])
    return _logit(own, design, (own[PLACE] @ pd.Series(place)[PLACE]).to_numpy())[0]


def fit_function(
    pairs: pd.DataFrame, place: dict[str, float], without: tuple[str, ...] = ()
) -> dict[str, FunctionWeights]:
    own = pairs[pairs["own_protein"] & (pairs["labels"] == "burden")]
    own = own.assign(place=own[PLACE] @ pd.Series(place)[PLACE])
    found = {}
    for inputs in COMBINATIONS:
        terms = [*inputs, *["magma_sets"] * ({"sets", "magma"} <= set(inputs))]
        terms = [name for name in terms + ["place"] * (inputs != ("sets",)) if name not in without]
        slopes = _logit(own, own[[*terms, "burden_length"]].to_numpy(), own["place"].to_numpy())
        values = dict(zip(terms, map(float, slopes), strict=False))
        found["+".join(inputs)] = FunctionWeights(**values | {"place": 1 + values.get("place", 0)})
    return found


def probabilities(
    pairs: pd.DataFrame, weights: GeneWeights, inputs: str, coding: bool
) -> pd.Series:
    """Equation G5, as GeneStep.posterior has it for a lone lead."""
    own = weights.function.get(inputs, FunctionWeights())
    place = sum(pairs[name] * getattr(weights, name) for name in (PLACE if coding else PLACE[:3]))
    function = sum(pairs[name] * getattr(own, name) for name in SCORES)
    odds = np.exp(own.place * place + function + weights.log_noncoding * ~pairs["own_protein"])
    return odds / (odds.groupby(pairs["lead"]).transform("sum") + np.exp(weights.log_outside))


def nearest(pairs: pd.DataFrame) -> pd.Series:
    """A rank, and no probability."""
    return -pairs["distance"].where(pairs["gene_type"] == "protein_coding", np.inf)


def measure(pairs: pd.DataFrame, score: pd.Series, is_probability: bool = True) -> dict[str, float]:
    """Over one lead for each labelled gene. Tied genes share the first place."""
    own = pairs.assign(score=score)[pairs["counted"]]
    best = own[own["score"] == own.groupby("lead")["score"].transform("max")]
    found = {"genes": own["lead"].nunique()}
    found["true_first"] = round(best.groupby("lead")["true"].mean().sum() / found["genes"], 3)
    if not is_probability:
        return found
    likely, sure = own[own["score"] > 0.5], own[own["score"] > 0.9]
    return found | {
        "log_loss": round(-np.log(own.loc[own["true"], "score"].clip(lower=1e-4)).mean(), 3),
        "likely": len(likely),
        "likely_mean": round(likely["score"].mean(), 3),
        "likely_true_share": round(likely["true"].mean(), 3),
        "false_over_0.9": f"{(~sure['true']).sum()} of {len(sure)}",
    }
