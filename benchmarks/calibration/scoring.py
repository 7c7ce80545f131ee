"""Compares a method's tables with the truth.

A called gene is true if it is causal in any tissue; a called pair, if that very pair is causal.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.calibration.layout import Layout
from benchmarks.calibration.scenarios import FORMS, SCENARIOS, Scenario

FDR = 0.05
METHODS = ("joint", "focus", "mfabio")
LEVEL_KEYS = {"genes": ["gene"], "pairs": ["gene", "tissue"]}
RUN_KEYS = ["form", "method", "level"]
COUNTS = ["calls", "false_calls", "found_at_true_fdr", "causal", "causal_with_model"]
PIP_EDGES = [0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1]


def judged(layout: Layout, scenario: Scenario, results: pd.DataFrame, level: str) -> pd.DataFrame:
    """`results` has pip, q and the level's keys, and gains the column `true`."""
    results = results.dropna(subset="pip")
    return results.assign(true=_among(results, _causal(layout, scenario), LEVEL_KEYS[level]))


def count(layout: Layout, scenario: Scenario, results: pd.DataFrame, level: str) -> dict[str, int]:
    causal, called = _causal(layout, scenario), results[results["q"] <= FDR]
    # The simulator's own list, so that a model which the workflow loses still counts as missed.
    models = pd.read_csv(layout.models(scenario.panel), sep="\t")
    return {
        "calls": len(called),
        "false_calls": int((~called["true"]).sum()),
        "found_at_true_fdr": found_at_true_fdr(results["pip"], results["true"]),
        "causal": len(causal),
        "causal_with_model": int(_among(causal, models, LEVEL_KEYS[level]).sum()),
    }


def found_at_true_fdr(pips: Sequence[float], true: Sequence[bool]) -> int:
    """The true entries of the longest list, from the top, of which at most 5% are false."""
    order = np.argsort(-np.asarray(pips, float))
    found, passed = np.cumsum(np.asarray(true, bool)[order]), np.arange(1, len(order) + 1)
    # A threshold cannot part equal PIPs.
    thresholds = np.diff(np.asarray(pips, float)[order], append=-1) < 0
    return int(found.max(initial=0, where=thresholds & (passed - found <= FDR * passed)))


def score(layout: Layout) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row of counts for each finished table, and every gene and pair with a PIP to speak of."""
    rows, candidates = [], []
    for scenario, labels, results in _finished(layout):
        results = judged(layout, scenario, results, labels["level"])
        labels |= {"family": scenario.family, "scenario": scenario.name}
        rows.append(labels | count(layout, scenario, results, labels["level"]))
        candidates.append(results[results["pip"] > PIP_EDGES[0]].assign(**labels))
    scores = pd.DataFrame(rows, columns=["family", "scenario", *RUN_KEYS, *COUNTS])
    return scores, pd.concat(candidates) if candidates else pd.DataFrame()


def _finished(layout: Layout) -> Iterator[tuple[Scenario, dict[str, str], pd.DataFrame]]:
    for scenario, *run in product(SCENARIOS.values(), FORMS, METHODS, LEVEL_KEYS):
        form, method, level = run
        path = layout.results(form, scenario) / f"{method}.{level}.tsv"
        if path.exists():
            table = pd.read_csv(path, sep="\t", usecols=[*LEVEL_KEYS[level], "pip", "q"])
            yield scenario, dict(zip(RUN_KEYS, run, strict=True)), table


def _causal(layout: Layout, scenario: Scenario) -> pd.DataFrame:
    truth = pd.read_csv(layout.truth(scenario), sep="\t", dtype=str)
    return truth[truth["kind"] == "pair"]


def _among(rows: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> np.ndarray:
    return pd.MultiIndex.from_frame(rows[keys]).isin(pd.MultiIndex.from_frame(others[keys]))
