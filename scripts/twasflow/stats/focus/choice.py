"""Which of a gene's models FOCUS weighs under `models: best`."""

import numpy as np


def choose_models(
    genes: np.ndarray, in_trait_tissue: np.ndarray, accuracy: np.ndarray
) -> np.ndarray:
    """A mask of each gene's most accurate model, from the trait's tissue if it has one there.

    Where no candidate's accuracy is known all are kept, as are those that tie for the best.
    """
    names, codes = np.unique(genes, return_inverse=True)
    in_tissue = np.asarray(in_trait_tissue, dtype=bool)
    candidate = in_tissue | (np.bincount(codes, in_tissue) == 0)[codes]
    score = np.where(candidate & ~np.isnan(accuracy), accuracy, -np.inf)
    best = np.full(len(names), -np.inf)
    np.maximum.at(best, codes, score)
    return candidate & (score == best[codes])
