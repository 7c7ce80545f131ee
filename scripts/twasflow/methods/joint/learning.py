"""Learn the rates from the whole genome: the mode of equation 28 of docs/model.md.

The log of each rate is its starting value plus a few standard normal terms (29). One of them is
shared, and follows the trait's power freely. Those that decide between genes and variants move only
as far as the data can tell the two apart.
"""

from dataclasses import fields

import numpy as np
from scipy import optimize

from twasflow.constants import CONSTANTS
from twasflow.methods.joint.genome import Genome, GenomePosterior
from twasflow.methods.joint.priors import Rates
from twasflow.methods.joint.records import Kind
from twasflow.methods.joint.settings import SETTINGS, START


class Objective:
    """The log posterior density of the terms, with the windows' margins at fixed rates."""

    def __init__(self, genome: Genome, start: Rates) -> None:
        self._genome, self.margins = genome, start
        values = {field.name: np.asarray(getattr(start, field.name)) for field in fields(Rates)}
        self._start = np.log(np.concatenate([value.ravel() for value in values.values()]))
        numbers = iter(range(len(self._start)))
        self._places = at = {
            name: np.fromiter(numbers, int, value.size).reshape(value.shape)
            for name, value in values.items()
        }
        unit = np.eye(len(self._start))
        measured = unit[[*at["tissues"], at["elsewhere"]]].sum(axis=0)
        classes = np.vstack([measured, unit[[at["no_model"], *at["variant_rates"]]]])
        tissues, by_class = unit[at["tissues"]], unit[at["variant_sizes"]]
        sizes = map(_smoothed, [unit[at["gene_sizes"]], by_class.sum(axis=0), *by_class])
        firm = [
            classes,
            unit[[at["elsewhere"], at["noncoding"]]],
            tissues - tissues.mean(axis=0),
            *sizes,
        ]
        # Rates by terms.
        self.loadings = np.vstack(
            [START.free_sd * classes.sum(axis=0), START.firm_sd * np.vstack(firm)]
        ).T

    def rates(self, terms: np.ndarray) -> Rates:
        flat = np.exp(self._start + self.loadings @ terms)
        values = {name: flat[places] for name, places in self._places.items()}
        for name in ("gene_sizes", "variant_sizes"):
            values[name] /= values[name].sum(axis=-1, keepdims=True)
        return Rates(**values)

    def __call__(self, terms: np.ndarray) -> tuple[float, np.ndarray]:
        """With its gradient."""
        rates = self.rates(terms)
        posterior = self._genome.posterior(rates, self.margins)
        slopes = self._slopes(posterior, rates)
        flat = np.concatenate([np.ravel(slopes[name]) for name in self._places])
        return posterior.log_likelihood - terms @ terms / 2, flat @ self.loadings - terms

    def _slopes(self, posterior: GenomePosterior, rates: Rates) -> dict[str, np.ndarray | float]:
        """Of the log likelihood in each rate's log: the count that is found, less that expected."""
        genome, states, home = self._genome, self._genome.states, self._genome.signal_home
        excess = (posterior.states - posterior.state_priors) * genome.state_home
        by_kind = np.bincount(states.kind, excess, len(Kind))
        direct = posterior.direct[home].sum(axis=0) - genome.exposure * rates.direct
        factors = posterior.claim_factors * genome.state_home[genome.claim_state]
        sizes = factors @ genome.bayes * rates.gene_sizes
        return {
            "tissues": np.bincount(states.tissue + 1, excess, len(rates.tissues) + 1)[1:],
            "elsewhere": by_kind[Kind.ELSEWHERE],
            "no_model": by_kind[Kind.NO_MODEL],
            "noncoding": excess @ genome.state_noncoding,
            # Not learned: the best of several tissues' estimates fits too well to tell.
            "as_given": 0,
            "gene_sizes": sizes - sizes.sum() * rates.gene_sizes,
            "variant_rates": direct.sum(axis=1) + np.array([0, by_kind[Kind.UNTYPED], 0]),
            "variant_sizes": direct - direct.sum(axis=1, keepdims=True) * rates.variant_sizes,
        }


def _smoothed(rows: np.ndarray) -> np.ndarray:
    """A term for each size, which moves the neighbouring sizes too."""
    steps = np.arange(len(rows))
    kernel = np.exp(-((steps[:, None] - steps) ** 2) / 2)
    return (kernel / np.linalg.norm(kernel, axis=0)) @ rows


def learn_rates(genome: Genome, start: Rates) -> Rates:
    """Windows overlap, so each teaches by its block alone. Margins get the last round's rates."""
    objective = Objective(genome, start)
    terms = np.zeros(objective.loadings.shape[1])
    # The first steps are scaled as if every signal bore on every rate.
    curvature = objective.loadings.T @ objective.loadings * np.sqrt(genome.signal_home.sum())
    inverse = np.linalg.inv(np.eye(len(terms)) + curvature)

    def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(terms)
        return -value, -gradient

    for _ in range(CONSTANTS.most_sweeps):
        before = loss(terms)[0]
        options = {"gtol": SETTINGS.negligible, "hess_inv0": (inverse + inverse.T) / 2}
        best = optimize.minimize(loss, terms, jac=True, method="BFGS", options=options)
        terms, inverse, objective.margins = best.x, best.hess_inv, objective.rates(best.x)
        if before - best.fun < SETTINGS.negligible:
            break
    return objective.margins
