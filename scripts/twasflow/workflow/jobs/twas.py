"""TWAS for one trait and one pack of blocks."""

from collections.abc import Iterator

import numpy as np

from twasflow.io.store import read_json, write_records
from twasflow.methods.imputation import Completed, complete
from twasflow.workflow.jobs.records import (
    TraitWindow,
    TwasBlock,
    WindowScores,
    read_trait_windows,
    read_windows,
)


def run(
    *,
    windows: str,
    ld: str,
    z: str,
    manifest: str,
    twas: str,
    checked: str,
    scores: str | None = None,
) -> None:
    """A cohort's trait comes with `scores`. Summary statistics are checked against the LD."""
    all_z = np.load(z, mmap_mode="r")
    reference_people = None if scores else read_json(manifest)["n_people"]
    source = read_trait_windows(windows, ld, scores) if scores else _from_z(windows, ld, all_z)
    blocks, cleaned = [], []
    for trait in source:
        completed = complete(trait.scores.z, trait.ld.factor, trait.window.tiling, reference_people)
        blocks.append(_test_models(trait, completed, all_z))
        kept = np.where(completed.observed, completed.z, np.nan)
        cleaned.append(WindowScores.of(kept, trait.scores.scale, None, True))
    write_records(twas, blocks)
    write_records(checked, [] if scores else cleaned)


def _from_z(windows: str, ld: str, all_z: np.ndarray) -> Iterator[TraitWindow]:
    for window, stored in read_windows(windows, ld):
        z = np.asarray(all_z[window.variants])
        yield TraitWindow(window, stored, WindowScores.of(z, np.ones(len(z)), None, True))


def _test_models(trait: TraitWindow, completed: Completed, all_z: np.ndarray) -> TwasBlock:
    window, home, factor = trait.window, trait.window.home, trait.ld.factor
    predictions = trait.predict(completed, home)
    missing = ~completed.observed[window.weighted] & np.repeat(home, window.weight_counts)
    n_imputed = np.bincount(window.weight_models[missing], minlength=len(home))
    outliers = window.variants[completed.outliers & window.in_block]
    strength = np.nan_to_num(np.abs(all_z[window.first_row : window.stop_row]), nan=-1)
    strength[outliers - window.first_row] = -1
    lead = window.first_row + int(strength.argmax()) if strength.max() >= 0 else -1
    # The lead may have been thinned out: the strongest variant that is left stands in for it.
    proxy = np.where(window.in_block & completed.observed, np.abs(completed.z), -1).argmax()
    return TwasBlock(
        block=window.block,
        mhc=window.mhc,
        models=window.models[home],
        genes=window.genes[home],
        tissues=window.tissues[home],
        accuracy=window.accuracy[home],
        z=predictions.z,
        coverage=predictions.coverage,
        constant=predictions.constant,
        n_imputed=n_imputed[home],
        intercept_direction=(factor @ (window.in_block & completed.observed)) @ predictions.factor,
        correlation=(predictions.factor.T @ predictions.factor).astype(np.float32),
        lead=lead,
        lead_z=float(all_z[lead]) if lead >= 0 else np.nan,
        imputed=window.variants[np.unique(window.weighted[missing])],
        outliers=outliers,
        variants=window.variants.astype(np.int32),
        lead_correlation=factor[:, proxy] @ factor,
    )
