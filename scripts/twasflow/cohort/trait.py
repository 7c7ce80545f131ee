"""From a phenotype to the people and covariates that are analysed, and their null model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twasflow.cohort.ancestry import Components
from twasflow.cohort.probit import NullModel, Outcome, design_matrix, fit_null
from twasflow.cohort.structure import Structure
from twasflow.cohort.unrelated import unrelated
from twasflow.data.phenotype import Phenotype, independent_columns
from twasflow.errors import InputError
from twasflow.qc import QcRow, warning
from twasflow.settings import PhenotypeSource

# With less of the trait's variance left than this, a covariate is the trait in another form.
_LEAST_UNEXPLAINED = 1e-3
# Expected copies of the minor allele, among the cases of a binary trait, for a normal z.
LEAST_MINOR_COUNT = 10
_FEWEST_BESIDE_DONORS = 30


@dataclass(frozen=True)
class CohortTrait:
    people: Outcome
    null: NullModel
    qc: list[QcRow]


def prepare_trait(
    source: PhenotypeSource,
    phenotype: Phenotype,
    structure: Structure,
    n_people: int,
    donors: Sequence[int] = (),
) -> CohortTrait:
    """`donors` are the cohort's people in whom weights are trained."""
    label, qc = f"{os.path.basename(source.path)}: {source.phenotype}", [*phenotype.qc]
    keep = ~np.isin(phenotype.rows, donors)
    if n_donors := int((~keep).sum()):
        qc += _donors_left_out(label, int(keep.sum()), n_donors)
    if source.structure.relatives == "drop":
        eligible, cases = np.zeros((2, n_people), bool)
        eligible[phenotype.rows] = keep
        cases[phenotype.rows] = phenotype.binary & (phenotype.values > 0)
        related = keep & ~unrelated(structure.pairs, eligible, cases)[phenotype.rows]
        keep &= ~related
        reason = "a relative of someone who was kept"
        if phenotype.binary and related.any():
            reason += f" ({cases[phenotype.rows[related]].sum():,} of them cases)"
        qc.append(QcRow(label, "relatives", int(keep.sum()), int(related.sum()), reason, "people"))
    else:
        text = "With `relatives: keep`, any relatives count as unrelated, which inflates the tests."
        qc.append(warning(label, text, len(keep), "people"))
    rows, values = phenotype.rows[keep], phenotype.values[keep]
    if values.min() == values.max():
        raise InputError(
            f"{source.path}: {source.phenotype} is the same for all {len(rows):,} people who are "
            "left without relatives. Check the column, and `kinship`."
        )
    given = phenotype.covariates[keep]
    given = given[:, independent_columns(given)]
    added = _not_spanned(structure.components, rows, given)
    if n_found := len(structure.components.noise):
        text = f"{added.shape[1]} of {n_found} were added; the covariates explain any others"
        qc.append(QcRow(label, "principal components", added.shape[1], 0, text, "covariates"))
    people = Outcome(
        n_people, rows, values, phenotype.binary, design_matrix(np.hstack([given, added]))
    )
    names = [*source.covariates, *["the principal components"] * bool(added.size)]
    return CohortTrait(people, _fitted(people, source, names), qc + structure.qc)


def _donors_left_out(label: str, kept: int, dropped: int) -> list[QcRow]:
    fix = "To divide the people otherwise, give the panel `samples`."
    if kept < _FEWEST_BESIDE_DONORS:
        raise InputError(
            f"{label}: {dropped:,} of the {kept + dropped:,} people who have this trait are donors "
            f"of a panel's expression, and weights cannot be tested in their own donors. {fix}"
        )
    reason = "donors in whom a panel's weights were trained"
    rows = [QcRow(label, "donors", kept, dropped, reason, "people")]
    if dropped > kept / 4:
        text = f"{dropped:,} {reason} are not tested, which leaves {kept:,} people. {fix}"
        rows.append(warning(label, text, kept, "people"))
    return rows


def _not_spanned(components: Components, rows: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The components of which the covariates leave clearly more than the markers' own noise."""
    scores, design = components.scores[rows].astype(float), design_matrix(given)
    left = scores - design @ np.linalg.solve(design.T @ design, design.T @ scores)
    wanted = scores[
        :, left.var(axis=0) > np.minimum(2 * components.noise, (1 + components.noise) / 2)
    ]
    return wanted[:, independent_columns(np.hstack([given, wanted]))[given.shape[1] :]]


def _fitted(people: Outcome, source: PhenotypeSource, covariates: list[str]) -> NullModel:
    try:
        model = fit_null(people)
        information = np.square(model.root_weights[people.rows], dtype=float).mean()
        variance = people.values.var()
        unexplained = information / variance if people.binary else 1 / (information * variance)
    except ArithmeticError:
        unexplained = 0
    if not unexplained > _LEAST_UNEXPLAINED:
        raise InputError(
            f"{source.path}: the covariates ({', '.join(covariates)}) predict {source.phenotype} "
            "almost perfectly. Leave out the one that is derived from it."
        )
    return model


def smallest_group(people: Outcome) -> int:
    if not people.binary:
        return len(people.rows)
    return int(min(people.values.sum(), (1 - people.values).sum()))


def common_enough(frequency: np.ndarray, people: Outcome) -> np.ndarray:
    return 2 * smallest_group(people) * np.minimum(frequency, 1 - frequency) >= LEAST_MINOR_COUNT


def judge_rarity(label: str, frequency: np.ndarray, people: Outcome) -> list[QcRow]:
    """Count the variants that are too rare to test, and stop if all are."""
    kept, fewest = int(common_enough(frequency, people).sum()), smallest_group(people)
    group = "the smaller of cases and controls" if people.binary else "the people"
    too_rare = f"under {LEAST_MINOR_COUNT} copies of the minor allele expected among {group}"
    if not kept:
        raise InputError(f"{label}: no variant can be tested: all have {too_rare} ({fewest}).")
    rows = [QcRow(label, "rare variants", kept, len(frequency) - kept, too_rare, "variants")]
    common = np.minimum(frequency, 1 - frequency) >= 0.01
    if kept < common.sum() / 2:
        text = f"With only {fewest:,} in {group}, most common variants cannot be tested."
        rows.append(warning(label, text, kept, "variants"))
    return rows
