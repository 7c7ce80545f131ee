"""The gene step's own tables: each signal's candidates, with the evidence for each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from twasflow.data.gene_evidence import GeneEvidence
from twasflow.data.signals import TraitSignals
from twasflow.methods.genes.step import GenePosterior, GeneStep
from twasflow.methods.genes.weights import GeneWeights

LISTED_PROBABILITY = 0.01
# Signals that each give a gene this much are shown as one locus.
_LINKING_PROBABILITY = 0.2
# A kind of evidence carries a gene if it raises the odds this many times over the rivals'.
_CARRYING_ODDS = 1.5
_CARRIERS = {
    "expression": "expression",
    "coding": "coding",
    "gene_sets": "gene_sets",
    "scores": "gene_scores",
    "other_signals": "other_signals",
}
_TERMS = ["place", "type", "coding", "expression", "gene_sets", "scores", "other_signals"]
CANDIDATE_COLUMNS = [
    *("block", "signal", "chrom", "pos", "gene", "symbol", "probability", "distance", "nearest"),
    *("gene_type", "coding", "joint_pip", "gene_sets", "pops", "magma_z"),
    *(f"{term}_log_odds" for term in _TERMS),
]


@dataclass(frozen=True)
class FoundGenes:
    # CANDIDATE_COLUMNS, for each signal's likely genes, its best two and its nearest.
    candidates: pd.DataFrame
    # The leads, with locus, nearest_gene, and their likeliest gene, symbol and gene_probability.
    signals: pd.DataFrame
    # The genes near any signal, by row of the evidence's: with pip, and from the signal that is
    # likeliest to be theirs, block, locus and evidence.
    genes: pd.DataFrame
    gene_sets: pd.DataFrame | None


def listed(candidates: pd.DataFrame) -> pd.DataFrame:
    """candidates.tsv."""
    return candidates[candidates["probability"] >= LISTED_PROBABILITY].reset_index(drop=True)


def find_candidates(
    signals: TraitSignals, evidence: GeneEvidence, weights: GeneWeights
) -> FoundGenes:
    step = GeneStep(signals, evidence, weights)
    posterior = step.posterior(weights)
    pairs = _pair_table(step, posterior)
    pairs["evidence"] = _carriers(pairs, weights)
    pairs = pairs[pairs["row"] < step.n_listed]
    rank = pairs.groupby("lead")["probability"].rank(method="first", ascending=False)
    shown = pairs["nearest"] | ((rank <= 2) & (pairs["probability"] > 0))
    pairs = pairs[shown | (pairs["probability"] >= LISTED_PROBABILITY)]
    about = evidence.genes.reindex(
        columns=["gene", "symbol", "gene_type", "joint_pip", "pops", "magma_z"]
    )
    leads = signals.leads.assign(locus=_locus_names(signals.leads, pairs))
    pairs = pairs.join(about, on="row").join(
        leads[["block", "signal", "chrom", "pos", "locus"]], on="lead"
    )
    pairs = pairs.sort_values(["lead", "probability", "gene"], ascending=[True, False, True])
    likely = listed(pairs)
    best = likely.drop_duplicates("lead").set_index("lead").reindex(leads.index)
    leads = leads.assign(
        **best[["gene", "symbol"]],
        gene_probability=best["probability"].fillna(0),
        nearest_gene=pairs[pairs["nearest"]].drop_duplicates("lead").set_index("lead")["symbol"],
    )
    surest = likely.sort_values("probability", ascending=False, kind="stable").drop_duplicates(
        "row"
    )
    near = np.unique(step.loci.pair_gene[step.loci.pair_gene < step.n_listed])
    genes = evidence.genes.loc[near].assign(pip=posterior.pip[near])
    genes = genes.join(surest.set_index("row")[["block", "locus", "evidence"]])
    sets = step.sets.enrichment() if step.sets else None
    return FoundGenes(pairs[CANDIDATE_COLUMNS].reset_index(drop=True), leads, genes, sets)


def _pair_table(step: GeneStep, posterior: GenePosterior) -> pd.DataFrame:
    """Each pair of a signal and a gene, with log odds that add up to its log probability."""
    lead, row, place = step.loci.pair_signal, step.loci.pair_gene, step.place
    distance, coding = pd.Series(step.distance), step.genes["coding"].to_numpy()[row]
    eligible = distance.where((coding >= 0.5) & (row < step.n_listed))
    by_place = pd.Series(np.log(place.by_distance))
    terms = posterior.terms.iloc[row].reset_index(drop=True)
    terms["coding"] = np.log(place.with_coding) - by_place
    terms["place"] = by_place - (by_place + terms["type"]).groupby(lead).transform("max")
    odds = np.exp(terms.sum(axis=1))
    unshared = odds / odds.groupby(lead).transform("sum")
    probability = pd.Series(posterior.probability).clip(lower=1e-300)
    terms["other_signals"] = np.log(
        probability / probability.groupby(lead).transform("sum") / unshared
    )
    has_neighbours = np.bincount(step.loci.locus)[step.loci.locus[lead]] > 1
    terms["other_signals"] = terms["other_signals"].where(has_neighbours, 0.0)
    values = {
        "lead": lead,
        "row": row,
        "probability": posterior.probability,
        "distance": distance.astype(int),
        "nearest": eligible == eligible.groupby(lead).transform("min"),
        "coding": place.altering if step.evidence.coding else np.nan,
        "gene_sets": step.function["sets"].to_numpy()[row] if step.evidence.sets else np.nan,
    }
    return pd.DataFrame(values).join(terms.add_suffix("_log_odds"))


def _carriers(pairs: pd.DataFrame, weights: GeneWeights) -> pd.Series:
    """What speaks for each gene, and more than for its rivals as they would stand without it."""
    logs = pairs[[f"{term}_log_odds" for term in _TERMS]]
    total, lead = logs.sum(axis=1), pairs["lead"]

    def rivals(log_odds: pd.Series) -> pd.Series:
        odds = np.exp(log_odds)
        return (odds.groupby(lead).transform("sum") - odds).clip(lower=1e-12)

    names, likely = pd.Series("", pairs.index), pairs["probability"] >= LISTED_PROBABILITY
    names[pairs["nearest"]] = "nearest;"
    for term, name in _CARRIERS.items():
        own = logs[f"{term}_log_odds"]
        # Merely having a model is no evidence of expression.
        neutral = max(weights.modelled, 0) if term == "expression" else 0
        advantage = own - np.log(rivals(total) / rivals(total - own))
        names[likely & (own > neutral) & (advantage >= np.log(_CARRYING_ODDS))] += f"{name};"
    return names.str[:-1].replace("", "position")


def _locus_names(leads: pd.DataFrame, pairs: pd.DataFrame) -> pd.Series:
    """Signals that share a likely gene, or their likeliest, are one locus."""
    best = pairs["probability"] == pairs.groupby("lead")["probability"].transform("max")
    links = pairs[
        (best & (pairs["probability"] > 0)) | (pairs["probability"] >= _LINKING_PROBABILITY)
    ]
    rows, genes = pd.factorize(links["row"])
    shared = sparse.csr_array(
        (np.ones(len(links)), (links["lead"], rows)), (len(leads), len(genes))
    )
    positions = leads["pos"].groupby(connected_components(shared @ shared.T, directed=False)[1])
    first, last = (positions.transform(end).astype("str") for end in ("min", "max"))
    return leads["chrom"].astype("str") + ":" + first + "-" + last
