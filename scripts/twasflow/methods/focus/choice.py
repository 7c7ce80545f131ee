"""Which of a gene's models FOCUS weighs under `models: best`."""

import numpy as np


def choose_models(
    genes: np.ndarray,
    in_trait_tissue: np.ndarray,
    accuracy: np.ndarray,
    heritability: np.ndarray | None = None,
) -> np.ndarray:
    """A mask of each gene's most accurate model, from the trait's tissue if it has one there.

    As in FOCUS's paper, accuracy is R squared over heritability, where each candidate has one.
    The first wins a tie. Where no candidate's accuracy is known, all are kept.
    """
    names, codes = np.unique(genes, return_inverse=True)
    in_tissue = np.asarray(in_trait_tissue, dtype=bool)
    candidate = in_tissue | (np.bincount(codes, in_tissue) == 0)[codes]
    if heritability is not None:
        lacking = np.bincount(codes, candidate & ~(heritability > 0))[codes] > 0
        accuracy = accuracy / np.where(lacking | ~candidate, 1, heritability)
    score = np.where(candidate & ~np.isnan(accuracy), accuracy, -np.inf)
    ranked = np.lexsort((-score, codes))
    best = ranked[np.searchsorted(codes[ranked], np.arange(len(names)))]
    chosen = candidate & (score[best] == -np.inf)[codes]
    chosen[best] |= candidate[best]
    return chosen
