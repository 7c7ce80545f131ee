"""All of a trait's fits as one set of arrays, and their posterior under given rates.

Numbers in brackets cite docs/model.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from twasflow.methods.joint.priors import Rates
from twasflow.methods.joint.records import JointFit, Kind, stacked
from twasflow.methods.joint.sharing import share_out


@dataclass(frozen=True)
class GenomePosterior:
    # The log likelihood, over that of no effect anywhere and up to a constant (28).
    log_likelihood: float
    # By claim: its probability over its Bayes factor, and its probability.
    claim_factors: np.ndarray
    claims: np.ndarray
    # By state: its probability, before and after the data.
    state_priors: np.ndarray
    states: np.ndarray
    # By signal, the probability of each field of Unclaimed, with the same axes.
    nothing: np.ndarray
    direct: np.ndarray


def _offsets(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(counts)).astype(np.int64)


class Genome:
    """Genes, states, claims and signals are numbered throughout. `window_*` are their offsets."""

    def __init__(self, fits: Sequence[JointFit]) -> None:
        self.genes, self.states = (
            stacked([f.genes for f in fits]),
            stacked([f.states for f in fits]),
        )
        self.unclaimed = stacked([fit.unclaimed for fit in fits])
        self.claims = claims = stacked([fit.claims for fit in fits])
        self.exposure = np.sum([fit.exposure for fit in fits], axis=0)
        self.signal_home = np.array([signal.home for fit in fits for signal in fit.signals], bool)
        self.window_states = _offsets([len(fit.states.gene) for fit in fits])
        self.window_signals = _offsets([len(fit.signals) for fit in fits])
        window_genes = _offsets([len(fit.genes.home) for fit in fits])
        window = np.repeat(np.arange(len(fits)), [len(fit.claims.state) for fit in fits])
        genes = self.states.gene + window_genes[:-1].repeat(np.diff(self.window_states))
        # An untyped eQTL acts whatever its gene does, so it is numbered as a gene of its own.
        untyped = self.states.kind == Kind.UNTYPED
        self.state_gene, self._n_genes = genes + window_genes[-1] * untyped, 2 * window_genes[-1]
        self.state_noncoding = self.genes.noncoding[genes] & ~untyped
        self.claim_state = claims.state + self.window_states[window]
        self.state_home = self.genes.home[genes]
        self.bayes = np.exp(claims.log_bayes, dtype=float)
        new_parts = np.concatenate([np.diff(fit.parts, prepend=-1) for fit in fits])
        self._lay_out_sets(self.window_signals[window], np.flatnonzero(new_parts))

    def _lay_out_sets(self, first_signals: np.ndarray, part_starts: np.ndarray) -> None:
        """A set is a gene's claims on the same signals. Sets are in order of part, then of gene."""
        self._claiming = some = self.claims.signals > 0
        masks, first, n_signals = (
            self.claims.signals[some],
            first_signals[some],
            len(self.signal_home),
        )
        lowest = first + np.log2(masks & -masks).astype(int)
        part = part_starts.searchsorted(lowest, "right") - 1
        self._claim_gene = self.state_gene[self.claim_state]
        columns = part, self._claim_gene[some], masks >> (part_starts[part] - first)
        sizes = np.diff(part_starts, append=n_signals)
        shape = len(sizes) + 1, self._n_genes + 1, 1 << sizes.max(initial=0)
        keys, self._claim_set = np.unique(np.ravel_multi_index(columns, shape), return_inverse=True)
        part, self._set_gene, masks = np.unravel_index(keys, shape)
        starts = np.flatnonzero(np.diff(self._set_gene, prepend=-1))
        part_genes = _offsets(np.bincount(part[starts], minlength=len(sizes)))
        self._layout = part_genes, sizes, np.append(starts, len(keys)), np.ascontiguousarray(masks)
        sets, bits = np.nonzero(masks[:, None] >> np.arange(sizes.max(initial=0)) & 1)
        entries = np.ones(len(sets)), (sets, part_starts[part[sets]] + bits)
        self._set_signals = sparse.csr_array(entries, (len(keys), n_signals))

    def tissues_per_gene(self) -> float:
        measured = self.states.kind < Kind.AS_GIVEN
        n_genes = np.count_nonzero(self.genes.measured)
        return float(self.states.share[measured].sum() / max(n_genes, 1))

    def _state_odds(self, rates: Rates) -> np.ndarray:
        states = self.states
        tissue, exact = np.append(rates.tissues, 0)[states.tissue], rates.exact[states.stated * 1]
        measured = tissue, tissue * (1 - exact), tissue * exact
        by_kind = *measured, rates.elsewhere, rates.no_model, rates.variant_rates[1]
        by_type = np.where(self.state_noncoding, rates.noncoding, 1)
        return np.choose(states.kind, by_kind) * states.share * by_type

    def posterior(self, rates: Rates, margins: Rates | None = None) -> GenomePosterior:
        """(27). A window's genes and signals that are not its block's may have other rates."""
        odds, bayes = self._state_odds(rates), self.bayes @ rates.gene_sizes
        direct = self.unclaimed.direct * rates.direct
        if margins:
            odds = np.where(self.state_home, odds, self._state_odds(margins))
            outside = ~self.state_home[self.claim_state]
            bayes[outside] = self.bayes[outside] @ margins.gene_sizes
            direct[~self.signal_home] = self.unclaimed.direct[~self.signal_home] * margins.direct
        unclaimed = self.unclaimed.nothing + direct.sum(axis=(1, 2))
        n_genes, some, factors = self._n_genes, self._claiming, odds[self.claim_state]
        # A gene that claims no signal is either not causal, with weight one, or causal unseen.
        idle = 1 + np.bincount(self._claim_gene, factors * bayes * ~some, n_genes)
        sums = np.bincount(self._claim_set, (factors * bayes)[some]) + 1e-300
        rivals = idle[self._set_gene] * np.exp(self._set_signals @ np.log(unclaimed))
        sets, log_total = share_out(*self._layout, sums / rivals)
        stays_idle = np.maximum(1 - np.bincount(self._set_gene, sets, n_genes), 0) / idle
        factors[some] *= (sets / sums)[self._claim_set]
        factors[~some] *= stays_idle[self._claim_gene[~some]]
        left = np.maximum(1 - sets @ self._set_signals, 0) / unclaimed
        all_odds = 1 + np.bincount(self.state_gene, odds, n_genes)
        unseen = (self.exposure * rates.direct).sum()
        return GenomePosterior(
            log_likelihood=log_total
            + np.log(unclaimed).sum()
            + np.log(idle / all_odds).sum()
            - unseen,
            claim_factors=factors,
            claims=factors * bayes,
            state_priors=odds / all_odds[self.state_gene],
            states=np.bincount(self.claim_state, factors * bayes, len(odds)),
            nothing=self.unclaimed.nothing * left,
            direct=direct * left[:, None, None],
        )
