"""A cohort trait's z-scores and LD in one pack's windows, at the null and at its fitted effects."""

import numpy as np

from twasflow.cohort.linearisation import CohortWindow, Linearised, linearise
from twasflow.cohort.probit import NullModel, Outcome
from twasflow.data.ld import Ld
from twasflow.data.locus import WindowScores
from twasflow.data.window import Window
from twasflow.io.genotypes import Genotypes
from twasflow.io.store import read_array, read_records, record_writer
from twasflow.ld.genotypes import WindowGenotypes
from twasflow.ld.stored import StoredLd
from twasflow.workflow.loci import trait_windows


def run(
    *,
    windows: str,
    thinning: str,
    variants: str,
    z: str,
    information: str,
    manifest: str,
    outcome: str,
    null: str,
    null_scores: str,
    fitted_scores: str,
) -> None:
    all_z, all_information = read_array(z), read_array(information)
    genotypes, source = Genotypes(manifest), StoredLd(manifest, variants)
    (model,) = read_records(null, NullModel)
    (people,) = read_records(outcome, Outcome)
    with record_writer(null_scores) as write_null, record_writer(fitted_scores) as write_fitted:
        for window in trait_windows(windows, thinning, all_z):
            stored = source.ld(window.variants).diagonalised()
            scores = all_z[window.variants], all_information[window.variants]
            first, last = linearise_window(genotypes, window, stored, model, people, *scores)
            write_null(first)
            write_fitted(last)


def linearise_window(
    genotypes: Genotypes,
    window: Window,
    stored: Ld,
    null: NullModel,
    people: Outcome,
    z: np.ndarray,
    information: np.ndarray,
    leniency: float = 1.0,
) -> list[WindowScores]:
    parts = WindowGenotypes(genotypes, window.variants)
    weights = window.weights(np.ones(len(window.models), dtype=bool))
    cohort = CohortWindow(stored, window.means, window.sds, weights, parts)
    results = linearise(cohort, null, people, Linearised(z, information, None), leniency)
    return [
        WindowScores(each.z, np.sqrt(each.information) / window.sds, each.ld, each.converged)
        for each in results
    ]
