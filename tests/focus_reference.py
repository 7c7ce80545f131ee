"""FOCUS's posterior, one set at a time, straight from its definition."""

import math
from collections import Counter
from itertools import combinations, combinations_with_replacement

import numpy as np


def log_weight(z, correlation, members, prior, prior_variance):
    """Log Bayes factor plus log prior odds against the null."""
    members = list(members)
    if not members:
        return 0.0
    variance = prior_variance / len(members)
    inflated = np.eye(len(members)) + variance * correlation[np.ix_(members, members)]
    fit = variance * z[members] @ np.linalg.solve(inflated, z[members])
    odds = len(members) * math.log(prior / (1 - prior))
    return (fit - np.linalg.slogdet(inflated)[1]) / 2 + odds


def plain_posterior(z, correlation, genes, largest_set, prior, prior_variance):
    """Model PIPs, gene PIPs and the null's posterior."""
    sets = [s for size in range(largest_set + 1) for s in combinations(range(len(z)), size)]
    mass = _normalised([log_weight(z, correlation, s, prior, prior_variance) for s in sets])
    pip, gene_pip = np.zeros(len(z)), np.zeros(max(genes) + 1)
    for members, share in zip(sets, mass, strict=True):
        pip[list(members)] += share
        gene_pip[list({genes[member] for member in members})] += share
    return pip, gene_pip, mass[0]


def posterior_of_copies(z, correlation, copies, largest_set, prior, prior_variance):
    """The same where each model is a gene with `copies` identical tissues, by counting."""
    sets = [
        Counter(members)
        for size in range(largest_set + 1)
        for members in combinations_with_replacement(range(len(z)), size)
    ]
    mass = _normalised(
        [
            log_weight(z, correlation, counts.elements(), prior, prior_variance)
            + sum(math.log(math.comb(copies, count)) for count in counts.values())
            for counts in sets
        ]
    )
    pip, gene_pip = np.zeros(len(z)), np.zeros(len(z))
    for counts, share in zip(sets, mass, strict=True):
        for gene, count in counts.items():
            pip[gene] += share * count / copies
            gene_pip[gene] += share
    return np.repeat(pip, copies), gene_pip, mass[0]


def largest_error(result, exact):
    pip, gene_pip, null = exact
    differences = [result.pip - pip, result.gene_pip - gene_pip, [result.null - null]]
    return np.abs(np.concatenate(differences)).max()


def _normalised(log_weights):
    weights = np.exp(np.array(log_weights) - max(log_weights))
    return weights / weights.sum()
