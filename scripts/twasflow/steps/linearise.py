"""A cohort trait's z-scores and LD in one pack's windows: at the null, and at its fitted effects."""

from functools import cache, partial

import numpy as np

from twasflow.formats.genotypes import Genotypes
from twasflow.formats.store import read_records, record_writer
from twasflow.stats.linearisation import CohortWindow, at_fit, at_null
from twasflow.stats.probit import NullModel, Outcome
from twasflow.steps.ld import read_window
from twasflow.steps.records import WindowScores, read_windows


def run(
    *,
    windows: str,
    ld: str,
    z: str,
    information: str,
    manifest: str,
    outcome: str,
    null: str,
    null_scores: str,
    fitted_scores: str,
) -> None:
    all_z, all_information = np.load(z, mmap_mode="r"), np.load(information, mmap_mode="r")
    genotypes = Genotypes(manifest)
    (model,) = read_records(null, NullModel)
    (people,) = read_records(outcome, Outcome)
    with record_writer(null_scores) as write_null, record_writer(fitted_scores) as write_fitted:
        for window, stored in read_windows(windows, ld):
            read = cache(partial(read_window, genotypes, window))
            cohort = CohortWindow(stored, window.means, window.sds, read)
            first = at_null(cohort, model, all_z[window.variants], all_information[window.variants])
            last = at_fit(cohort, model, people, first) if people.binary else first
            for write, result in ((write_null, first), (write_fitted, last)):
                scale = np.sqrt(result.information) / window.sds
                write(WindowScores.of(result.z, scale, result.ld, result.converged))
