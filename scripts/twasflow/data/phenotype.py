"""A cohort's trait with its covariates, and its pairs of relatives."""

from dataclasses import dataclass

import numpy as np

from twasflow.qc import QcRow

_COLLINEAR = 1e-9


@dataclass(frozen=True)
class Phenotype:
    # Ascending places in `people`. The other arrays follow them.
    rows: np.ndarray
    # 1 for a case and 0 for a control, if binary.
    values: np.ndarray
    binary: bool
    # Of full rank together with an intercept, which is not among them.
    covariates: np.ndarray
    covariate_names: list[str]
    qc: list[QcRow]


@dataclass(frozen=True)
class Pairs:
    """People by their place in the cohort."""

    first: np.ndarray
    second: np.ndarray
    kinship: np.ndarray

    @classmethod
    def joined(cls, parts: list["Pairs"]) -> "Pairs":
        parts = [cls(np.empty(0, int), np.empty(0, int), np.empty(0)), *parts]
        return cls(
            *(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0]))
        )


def independent_columns(matrix: np.ndarray) -> np.ndarray:
    """Which columns are not explained by an intercept and the columns before them."""
    # Taking off the first row makes a constant column exactly zero.
    centred = matrix - matrix[0]
    centred -= centred.mean(axis=0)
    residual = centred.T @ centred
    total = residual.diagonal().copy()
    keep = np.zeros(len(total), bool)
    for column in range(len(total)):
        if residual[column, column] > _COLLINEAR * total[column]:
            keep[column] = True
            residual -= np.outer(residual[column], residual[column] / residual[column, column])
    return keep
