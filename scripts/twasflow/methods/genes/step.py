"""Weigh every gene near a trait's signals, by all the evidence that there is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from twasflow.data.gene_evidence import GeneEvidence
from twasflow.data.signals import TraitSignals
from twasflow.methods.genes.function import TraitSets, given_scores
from twasflow.methods.genes.loci import REACH, lay_out_loci
from twasflow.methods.genes.place import PlaceOdds, body_distance, place_odds
from twasflow.methods.genes.rivals import coding_probability, listed_shares, stand_ins
from twasflow.methods.genes.sharing import LocusOdds, share_genes
from twasflow.methods.genes.weights import FUNCTION_INPUTS, FunctionWeights, GeneWeights

# Neighbours are regulated together, so agreeing eQTLs say only so much, however many agree.
LARGEST_BAYES_FACTOR = 1000
_ELEMENTS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class GenePosterior:
    # By pair of Loci.
    probability: np.ndarray
    # By gene: its PIP, and the log odds of each term.
    pip: np.ndarray
    terms: pd.DataFrame


class GeneStep:
    """`genes` are those of the evidence, and then stand-ins for the genes that it does not list."""

    def __init__(self, signals: TraitSignals, evidence: GeneEvidence, weights: GeneWeights) -> None:
        self.signals, self.evidence, self.weights = signals, evidence, weights
        listed, self.n_listed = evidence.genes, len(evidence.genes)
        known = "coding" in listed
        coding = listed["coding"].to_numpy() if known else coding_probability(listed, weights)
        shares = listed_shares(listed, coding, weights)
        unlisted = stand_ins(signals.leads, shares, REACH, weights)
        placed = listed.astype(dict.fromkeys(("start", "stop", "tss"), float))
        self.genes = pd.concat(
            [placed.assign(count=1.0, coding=coding), unlisted.assign(coding=1.0)],
            ignore_index=True,
        )
        self._real = (signals.leads["probability"] * signals.leads["weighed"]).to_numpy(float)
        self.loci = lay_out_loci(signals.leads, self.genes)
        # Of the genes on the signals' chromosomes, listed or not, the share that has a signal.
        there = listed["chrom"].isin(signals.leads["chrom"]).to_numpy()
        n_genes = (coding / listed["chrom"].map(shares).to_numpy(float).clip(1e-3))[there].sum()
        self.causal_share = (self.loci.is_peak.sum() + 1) / (n_genes + self.loci.is_peak.sum() + 2)
        present = evidence.sets is not None, "pops" in listed, "magma_z" in listed
        self.inputs = "+".join(
            name for name, has in zip(FUNCTION_INPUTS, present, strict=True) if has
        )

    def _function_weights(self, weights: GeneWeights) -> FunctionWeights:
        return weights.function[self.inputs] if self.inputs else FunctionWeights()

    def _place_at(self, power: float) -> PlaceOdds:
        coding = self.evidence.coding
        return place_odds(self.loci, self.signals, self.genes, coding, self.weights, power)

    @cached_property
    def place(self) -> PlaceOdds:
        return self._place_at(self._function_weights(self.weights).place)

    @cached_property
    def distance(self) -> np.ndarray:
        """By pair: from the lead to the gene's body."""
        start, stop = (self.genes[end].to_numpy()[self.loci.pair_gene] for end in ("start", "stop"))
        return body_distance(
            self.signals.leads["pos"].to_numpy()[self.loci.pair_signal], start, stop
        )

    def _type_odds(self, weights: GeneWeights) -> np.ndarray:
        coding = self.genes["coding"].to_numpy()
        return self.genes["count"].to_numpy() * (
            coding + (1 - coding) * np.exp(weights.log_noncoding)
        )

    def _shares(self, place: PlaceOdds, weights: GeneWeights) -> np.ndarray:
        """By pair: its place over the sum of its signal's, were all genes alike but for type."""
        signal = self.loci.pair_signal
        odds = place.with_coding * self._type_odds(weights)[self.loci.pair_gene]
        return place.with_coding / (np.bincount(signal, odds)[signal] + np.exp(weights.log_outside))

    @cached_property
    def sets(self) -> TraitSets | None:
        if self.evidence.sets is None:
            return None
        signal, gene = self.loci.pair_signal, self.loci.pair_gene
        place = self.place if self._function_weights(self.weights).place == 1 else self._place_at(1)
        shares = self._shares(place, self.weights) * self._type_odds(self.weights)[gene]
        shares *= (self.loci.is_peak * self._real)[signal]
        by_place = sparse.csr_array((shares, (signal, gene)), (len(self._real), len(self.genes)))
        coding = np.flatnonzero(self.genes["coding"].to_numpy()[: self.n_listed] >= 0.5)
        return TraitSets(self.evidence.sets, self.genes, coding, self.signals.leads, by_place)

    @cached_property
    def function(self) -> pd.DataFrame:
        """By gene: each of the scores of equation G4. Zero where it is not known."""
        scores = given_scores(self.genes, self.weights).assign(sets=0.0, magma_sets=0.0)
        if self.sets:
            scores["sets"] = self.sets.from_leads()
            scores["magma_sets"] = self.sets.from_magma(scores["magma"].to_numpy())
        return scores

    @cached_property
    def _expression(self) -> np.ndarray:
        """Equation G3: each gene's joint PIP over what a gene with no model would have there.

        Any gene beside a signal gains in the joint model, and place has already counted that.
        """
        joint = self.genes.reindex(columns=["joint_pip", "joint_prior"]).to_numpy(float)
        pip, prior = joint[:, 0], joint[:, 1].clip(1e-9, 1 - 1e-9)
        signal, gene = self.loci.pair_signal, self.loci.pair_gene
        odds = self.place.with_coding * self._type_odds(self.weights)[gene]
        rivals = np.bincount(signal, odds * np.isnan(pip[gene]))[signal]
        unmeasured = self.signals.leads["unmeasured_gene"].to_numpy(float)[signal]
        by_place = np.zeros(len(pip))
        np.maximum.at(by_place, gene, unmeasured * odds / (odds + rivals))
        ratio = pip / np.maximum(by_place + (1 - pip) * prior / (1 - prior), 1e-12)
        return np.nan_to_num(np.log(ratio.clip(1 / LARGEST_BAYES_FACTOR, LARGEST_BAYES_FACTOR)))

    def posterior(self, weights: GeneWeights) -> GenePosterior:
        """The weights of place are those that the step was made with."""
        own, scores = self._function_weights(weights), self.function
        has_model = self.genes.reindex(columns=["joint_pip"])["joint_pip"].notna()
        terms = pd.DataFrame(
            {
                "type": np.log(self._type_odds(weights)),
                "expression": weights.expression * self._expression + weights.modelled * has_model,
                "gene_sets": own.sets * scores["sets"] + own.magma_sets * scores["magma_sets"],
                "scores": own.pops * scores["pops"] + own.magma * scores["magma"],
            }
        )
        loci, leads, shares = self.loci, self.signals.leads, self._shares(self.place, weights)
        # Equations G5 and G6. The last entries are those of the padding.
        first = np.r_[shares * np.exp(terms.to_numpy().sum(axis=1))[loci.pair_gene], 0]
        # Signals err together in which gene is near, but that makes no distant gene reachable.
        power = np.where(self.distance <= REACH, weights.further_place, 1)
        decay = (1 - power) * weights.body_distance * self.distance / 1e5
        further = np.exp(weights.log_further + decay) / self.causal_share * shares**power
        further = np.r_[further, 0]
        typed = shares * self._type_odds(weights)[loci.pair_gene]
        outside = (1 - np.bincount(loci.pair_signal, typed, len(leads))).clip(1e-12)
        real, independent = self._real, leads["independent"].to_numpy(bool)
        probability, pip = np.zeros(len(first)), np.zeros(len(self.genes) + 1)
        for alike in loci.by_size:
            count = 1 + (alike.genes.size << alike.signals.shape[1]) // _ELEMENTS_AT_ONCE
            for part in np.array_split(np.arange(len(alike.genes)), min(count, len(alike.genes))):
                pairs, signals = alike.pairs[part], alike.signals[part]
                by_signal = outside[signals], real[signals], independent[signals]
                probability[pairs], pips = share_genes(
                    LocusOdds(first[pairs], further[pairs], *by_signal)
                )
                # Where a crowded locus was cut, its parts are not two witnesses.
                np.maximum.at(pip, alike.genes[part], pips)
        return GenePosterior(probability[:-1], pip[:-1], terms)
