"""All of a trait's fits as one set of arrays, and their posterior under given rates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twasflow.methods.joint import records
from twasflow.methods.joint.priors import START, Rates
from twasflow.methods.joint.records import JointFit
from twasflow.methods.joint.settings import GENE_BINS, VARIANT_CLASSES
from twasflow.methods.joint.sharing import share_out


@dataclass(frozen=True)
class Shares:
    # For each row of claims: its posterior, and that over its Bayes factor.
    rows: np.ndarray
    row_factors: np.ndarray
    states: np.ndarray
    state_odds: np.ndarray
    # Signals by classes by sizes: the chance of being such a variant on its own.
    alone: np.ndarray
    # By signal: the chance that it is claimed, by a gene or by an untyped eQTL that weights tag.
    claimed: np.ndarray
    # Signals by the signals of their window: the chance of being a further effect of its owner.
    further: np.ndarray


def _offsets(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(counts)).astype(np.int64)


class Genome:
    """The fields of JointFit, joined. Genes, states, rows and signals are numbered throughout."""

    def __init__(self, fits: Sequence[JointFit]) -> None:
        def joined(name: str) -> np.ndarray:
            return np.concatenate([getattr(fit, name) for fit in fits])

        self.window_genes = _offsets([len(fit.gene_home) for fit in fits])
        self.window_states = _offsets([len(fit.state_gene) for fit in fits])
        self.window_signals = _offsets([len(fit.signals) for fit in fits])
        self.nothing, self.alone = joined("nothing"), joined("alone")
        self.parts = joined("parts")
        self.further, self.further_exposure = joined("further"), joined("further_exposure")
        self.signal_home = np.array([signal.home for fit in fits for signal in fit.signals], bool)
        self.exposure = np.sum([fit.exposure for fit in fits], axis=0)
        self.gene_signals = joined("gene_signals")
        earlier = np.repeat(self.window_genes[:-1], np.diff(self.window_states))
        self.gene = joined("state_gene") + earlier
        self.tissue, self.share = joined("state_tissue"), joined("state_share")
        self.source, self.stated = joined("state_source"), joined("state_stated")
        self.untyped = joined("state_untyped")
        self.noncoding = joined("gene_noncoding")[self.gene]
        # Windows overlap, so only the states of a block's own genes are learned from.
        self.counted = (joined("gene_home") & joined("gene_covered").astype(bool))[self.gene]
        n_sets = 1 << (self.gene_signals >= 0).sum(axis=1)
        self.state_rows = _offsets(n_sets[self.gene])
        self.gene_rows = _offsets(n_sets * np.bincount(self.gene, minlength=len(n_sets)))
        self.row_state = np.repeat(np.arange(len(self.gene)), n_sets[self.gene])
        claims = joined("claims")
        self.bayes, self.moments = claims[:, :GENE_BINS].astype(float), claims[:, GENE_BINS:]

    def tissues_per_gene(self) -> float:
        measured = (self.tissue >= 0) & (self.source != records.AS_GIVEN)
        return float(self.share[measured].sum() / max(len(np.unique(self.gene[measured])), 1))

    def as_given_share(self, multiple: float) -> np.ndarray:
        """For each state, the chance that its model's weights are right as they stand."""
        odds = multiple * np.where(self.stated, *START.as_given)
        return np.where(self.source == records.FROM_Z, 0, odds / (1 + odds))

    def _state_odds(self, rates: Rates, exact: np.ndarray) -> np.ndarray:
        by_tissue = np.append(rates.tissues, [rates.no_model, rates.elsewhere])
        by_source = np.where(self.source == records.AS_GIVEN, exact, 1 - exact)
        by_type = np.where(self.noncoding, rates.noncoding, 1)
        return by_tissue[self.tissue] * self.share * by_source * by_type

    def shares(self, rates: Rates) -> Shares:
        alone = self.alone * (rates.variant_rates[:, None] * rates.variant_sizes)
        unclaimed = self.nothing + alone.sum(axis=(1, 2))
        exact = self.as_given_share(rates.as_given)
        odds, bayes = self._state_odds(rates, exact), self.bayes @ rates.gene_sizes
        # Such an eQTL, acting on its own, would leave the very same trace as the gene.
        rivals = self.untyped * (1 - exact) * rates.variant_rates[VARIANT_CLASSES.index("eqtl")]
        factors, fates = share_out(
            self.window_genes,
            self.window_signals,
            self.parts,
            unclaimed,
            rates.further * self.further / unclaimed[:, None],
            np.exp(-rates.further * self.further_exposure),
            self.gene_signals,
            self.gene_rows,
            (odds + rivals)[self.row_state] * bayes,
        )
        factors *= odds[self.row_state]
        rows = factors * bayes
        states = np.bincount(self.row_state, rows, len(odds))
        alone *= (fates[:, -1] / unclaimed)[:, None, None]
        return Shares(rows, factors, states, odds, alone, fates[:, -2], fates[:, :-2])

    def by_tissue(self, states: np.ndarray, rates: Rates) -> np.ndarray:
        """The states' chances, with each gene's shared out as far as its tissue can be told.

        Where weights are seldom right as they stand, the model that fits best is merely the best
        estimate of eQTLs that the tissues share. It then speaks for its gene, not for its tissue.
        """
        as_given, exact = self.source == records.AS_GIVEN, self.as_given_share(rates.as_given)
        doubtful = states * as_given * np.maximum(1 - exact / (1 - exact), 0)
        mapped = (states + 1e-300) * ~as_given
        gain = np.bincount(self.gene, doubtful) / np.bincount(self.gene, mapped)
        return states - doubtful + mapped * gain[self.gene]
