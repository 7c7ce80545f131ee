"""Molecular loci whose gene is known: the weights of type, expression and shared signals."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import twasflow
from benchmarks.known_genes.scoring import ranked
from twasflow.data.gene_evidence import GeneEvidence, GeneInputs
from twasflow.data.signals import TraitSignals
from twasflow.harmonise.gene_evidence import gene_evidence
from twasflow.methods.fdr import q_from_pips
from twasflow.methods.genes.place import body_distance
from twasflow.methods.genes.step import GeneStep
from twasflow.methods.genes.strongest import with_strongest
from twasflow.methods.genes.weights import GeneWeights
from twasflow.stages.expression import expression_evidence
from twasflow.stages.genes import with_expression
from twasflow.workflow.finished import TraitRun

FITTED = ["log_noncoding", "expression", "modelled", "log_further", "further_place"]
# No two of a trait's loci are neighbours, so traits are also pooled, to see loci with two genes.
POOLED = 5


@dataclass(frozen=True)
class MolecularTrait:
    name: str
    signals: TraitSignals
    evidence: GeneEvidence
    causal: set[str]

    def on(self, chrom: str) -> np.ndarray:
        return (self.evidence.genes["chrom"] == chrom).to_numpy()


def read_traits(run: Path, truth: pd.DataFrame, inputs: GeneInputs) -> list[MolecularTrait]:
    plan, traits = twasflow.load(run / "config.yaml", run).plan, []
    for name, causal in truth.groupby("trait")["gene"]:
        expression = expression_evidence(TraitRun(plan.trait_files(name)).frames())
        signals = with_strongest(expression.signals, expression.strongest)
        genes = with_expression(expression.placed_genes, expression)
        evidence, _ = gene_evidence(genes, inputs, [])
        traits.append(MolecularTrait(name, signals, evidence, set(causal)))
    return traits


def pools(traits: list[MolecularTrait]) -> list[MolecularTrait]:
    count = len(traits) // POOLED
    return [_pooled(traits[first::count]) for first in range(count)]


def _pooled(traits: list[MolecularTrait]) -> MolecularTrait:
    """A gene has the evidence of expression from the trait whose signal is nearest to it."""
    leads = pd.concat([t.signals.leads for t in traits], ignore_index=True)
    firsts = np.cumsum([0, *(len(t.signals.leads) for t in traits)])
    variants = pd.concat(
        t.signals.variants.assign(lead=t.signals.variants["lead"] + first)
        for t, first in zip(traits, firsts, strict=False)
    )
    evidence = traits[0].evidence
    genes, nearest = evidence.genes.copy(), np.zeros(len(evidence.genes), int)
    for chrom, own in leads.groupby("chrom"):
        on = traits[0].on(chrom)
        ends = (genes.loc[on, [end]].to_numpy(float) for end in ("start", "stop"))
        closest = own.index[body_distance(own["pos"].to_numpy(), *ends).argmin(axis=1)]
        nearest[on] = firsts.searchsorted(closest, "right") - 1
    for name in ("joint_pip", "joint_prior"):
        values = [genes["gene"].map(t.evidence.genes.set_index("gene")[name]) for t in traits]
        genes[name] = np.choose(nearest, values)
    causal = set().union(*(t.causal for t in traits))
    return MolecularTrait(
        "pool", TraitSignals(leads, variants), replace(evidence, genes=genes), causal
    )


class Fit:
    """Maximises the likelihood of each nearby gene's being the known one or not, given its PIP."""

    def __init__(self, traits: list[MolecularTrait], weights: GeneWeights) -> None:
        self.traits, self._weights = traits, weights
        self._steps = [GeneStep(t.signals, t.evidence, weights) for t in traits]
        self._rows = [
            np.unique(s.loci.pair_gene[s.loci.pair_gene < s.n_listed]) for s in self._steps
        ]
        self.genes = pd.concat(
            t.evidence.genes.iloc[rows].assign(
                trait=t.name, true=lambda g, t=t: g["gene"].isin(t.causal)
            )
            for t, rows in zip(traits, self._rows, strict=True)
        ).reset_index(drop=True)

    def pips(self, weights: GeneWeights) -> np.ndarray:
        pips = []
        for step, rows in zip(self._steps, self._rows, strict=True):
            pips.append(step.posterior(weights).pip[rows])
        return np.concatenate(pips).clip(1e-7, 1 - 1e-4)

    def slopes(self, weights: GeneWeights, names: list[str]) -> np.ndarray:
        """Of each gene's PIP, by each weight."""
        pips, step = self.pips(weights), 1e-3
        moved = [self.pips(replace(weights, **{n: getattr(weights, n) + step})) for n in names]
        return (np.column_stack(moved) - pips[:, None]) / step

    def improve(
        self, weights: GeneWeights, names: list[str], slopes: np.ndarray, without: str | None = None
    ) -> GeneWeights:
        """One step of Fisher scoring."""
        pips = self.pips(weights)
        precision = (self.genes["chrom"] != without).to_numpy() / (pips * (1 - pips))
        score = slopes.T @ (precision * (self.genes["true"].to_numpy() - pips))
        step = np.linalg.solve(slopes.T @ (slopes * precision[:, None]), score)
        step /= max(1, abs(step).max())
        return replace(
            weights, **{n: getattr(weights, n) + s for n, s in zip(names, step, strict=True)}
        )


def listing(genes: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """With each trait's q over its out-of-fold PIPs."""
    q = genes.groupby("trait")["pip"].transform(lambda pips: q_from_pips(pips.to_numpy()))
    return ranked(genes.assign(q=q), truth)


def nearest_genes(traits: list[MolecularTrait], truth: pd.DataFrame) -> pd.DataFrame:
    """The protein-coding gene nearest to each signal, ranked by the signal's strength."""
    rows = []
    for trait in traits:
        coding = trait.evidence.genes.query("gene_type == 'protein_coding'")
        for chrom, leads in trait.signals.leads.groupby("chrom"):
            own = coding[coding["chrom"] == chrom]
            gaps = body_distance(
                leads[["pos"]].to_numpy(), *(own[end].to_numpy(float) for end in ("start", "stop"))
            )
            lead, gene = np.nonzero(gaps == gaps.min(axis=1, keepdims=True))
            rows.append(
                own.iloc[gene].assign(trait=trait.name, rank=-leads["strength"].to_numpy()[lead])
            )
    return ranked(pd.concat(rows).assign(pip=np.nan, q=np.nan), truth)
