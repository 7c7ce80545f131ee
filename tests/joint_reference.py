"""A slow, plain sampler of the joint model's posterior over sets of effects.

It shares the model with the search, but none of its algebra or approximations.
"""

import itertools

import numpy as np

from twasflow.methods.joint.competition import Competition
from twasflow.methods.joint.rivals import Choice, Rivals
from twasflow.methods.joint.sizes import ACCURACIES, CENTRES

SLOTS = 5


def _all_choices(parts):
    for candidate, size in itertools.product(range(parts.count), range(len(CENTRES))):
        is_region = parts.regions.start <= candidate < parts.regions.stop
        accuracies = range(len(ACCURACIES) if candidate < parts.regions.start else 1)
        signs = (-1, 1) if CENTRES[size] and not is_region else (0,)
        yield from (Choice(candidate, size, *rest) for rest in itertools.product(accuracies, signs))


def sampled_gene_pips(locus, priors, steps, rng, proposals=60):
    """Gibbs steps on one slot, each among its present content and a random batch of others."""
    evidence, layout, regions = locus.evidence, locus.layout, locus.regions
    columns = np.hstack([evidence.model_factor, regions.factor, evidence.variant_factor])
    likelihood = evidence.spectrum.likelihood(columns.astype(float), priors.ridge)
    rivals = Rivals(likelihood, layout.genes, layout.centres, regions)
    prior, columns = Competition(layout, regions, rivals.parts, priors), likelihood.columns
    data = evidence.spectrum.coordinates / np.sqrt(likelihood.inflation)
    choices = list(_all_choices(rivals.parts))
    moments = np.array([rivals.prior_moments([choice]) for choice in choices])
    means = np.vstack([moments[:, 0] @ columns.T, np.zeros(len(data))])
    covariances = columns * moments[:, 1, None] @ columns.T
    covariances = np.concatenate([covariances, np.zeros((1, len(data), len(data)))])
    nothing = len(choices)
    # Proposals favour genes, small sizes and nothing. The weights below undo that.
    offered = np.array(
        [
            (8 if c.candidate < len(layout.genes) else 1) * (1 if c.size < 4 else 0.1)
            for c in choices
        ]
    )
    offered = np.append(offered, offered.sum() / 10) / (1.1 * offered.sum())

    def log_prior(state):
        chosen = [choices[index] for index in state if index != nothing]
        # A set of k effects fills the slots in SLOTS! / (SLOTS - k)! ways.
        orders = np.log(np.arange(SLOTS, SLOTS - len(chosen), -1)).sum()
        return prior.log_prior(chosen, prior.variant_rates(chosen)) - orders

    state, counts = [nothing] * SLOTS, np.zeros(len(layout.centres))
    for step in range(-steps // 10, steps):
        others = state[1:]
        options = np.append(state[0], rng.choice(len(offered), proposals, p=offered))
        left = (data - means[others].sum(axis=0) - means[options])[..., None]
        covariance = np.eye(len(data)) + covariances[others].sum(axis=0) + covariances[options]
        deviance = (left * np.linalg.solve(covariance, left)).sum(axis=(1, 2))
        deviance += np.linalg.slogdet(covariance)[1]
        logs = [log_prior([*others, option]) for option in options] - deviance / 2
        logs -= np.log(offered[options])
        state = [*others, options[np.argmax(logs + rng.gumbel(size=len(logs)))]]
        models = [choices[i].candidate for i in state if i != nothing]
        if step >= 0:
            counts[layout.genes[[m for m in models if m < len(layout.genes)]]] += 1
    return counts / steps
