"""Compares a finished run's tables with the truth.

A called gene is true if it is causal in any tissue; a called pair, if that very pair is causal.
Power is over the causal genes (or pairs) that have a model in the panel. Standard errors come from
a bootstrap over each trait's blocks. A block has the same weight in every run that shares its
trait, so pooled rows and differences between methods allow for what they share.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration.layout import Layout
from benchmarks.calibration.scenarios import Scenario
from twasflow.simulate.seeds import stream

FDR = 0.05
GWAS_HIT_P = 5e-8
METHODS = {"cohort": ("focus", "mfabio", "joint"), "sumstats": ("focus", "joint")}
LEVEL_KEYS = {"genes": ["trait", "gene"], "pairs": ["trait", "gene", "tissue"]}
RESAMPLES = 200
# Below this PIP nothing is ranked, which keeps the bootstrap small.
SMALLEST_PIP = 1e-3
PIP_EDGES = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1])


@dataclass(frozen=True)
class Tally:
    """Each count is an array: first as observed, then in each resample."""

    calls: np.ndarray
    false_calls: np.ndarray
    # With a model in the panel, and with or without one.
    causal: np.ndarray
    all_causal: np.ndarray
    found_at_true_fdr: np.ndarray
    # For each bin of PIP_EDGES: the candidates, their summed PIP and the causal ones.
    bins: np.ndarray

    @property
    def false_share(self) -> np.ndarray:
        return ratio(self.false_calls, self.calls)

    @property
    def power(self) -> np.ndarray:
        return ratio(self.calls - self.false_calls, self.causal)

    @property
    def power_of_all(self) -> np.ndarray:
        return ratio(self.calls - self.false_calls, self.all_causal)

    @property
    def power_at_true_fdr(self) -> np.ndarray:
        return ratio(self.found_at_true_fdr, self.causal)


@dataclass(frozen=True)
class FocusSets:
    """FOCUS's credible sets, in the blocks that it weighed."""

    # The share of the causal genes there that a set holds, and a set's mean number of genes.
    coverage: float
    genes_per_set: float
    null_in_set: float


@dataclass(frozen=True)
class RunScore:
    scenario: Scenario
    mode: str
    # By method and level.
    tallies: dict[tuple[str, str], Tally]
    # The median TWAS |z| of the causal pairs' models.
    causal_z: float
    focus_sets: FocusSets
    # By level: FOCUS as its software runs by default, only in blocks with a GWAS hit.
    focus_at_hits: dict[str, Tally]


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


def standard_error(values: np.ndarray) -> float:
    return float(pd.Series(values[1:]).std())


def pool(tallies: Iterable[Tally]) -> Tally:
    listed = list(tallies)
    return Tally(*(sum(getattr(one, field.name) for one in listed) for field in fields(Tally)))


def is_finished(layout: Layout, scenario: Scenario, mode: str) -> bool:
    tables = ["twas", "blocks", *(f"{m}.{level}" for m in METHODS[mode] for level in LEVEL_KEYS)]
    return all(
        (layout.results(scenario, mode) / trait / f"{table}.tsv").exists()
        for trait in layout.trait_names(scenario.traits)
        for table in tables
    )


def score_run(layout: Layout, scenario: Scenario, mode: str) -> RunScore:
    def read(table: str, columns: list[str]) -> pd.DataFrame:
        folder = layout.results(scenario, mode)
        return pd.concat(
            _read(folder / trait / f"{table}.tsv", columns).assign(trait=trait)
            for trait in layout.trait_names(scenario.traits)
        )

    truth = _read(layout.truth(scenario.traits), ["trait", "kind", "gene", "tissue"])
    truth = truth[truth["kind"] == "pair"]
    # The simulator's own list, so that a model which the workflow loses still counts as missed.
    models = _read(layout.models(scenario.panel), ["gene", "tissue"])
    twas = read("twas", ["block", "gene", "tissue", "z"])
    homes = twas.dropna(subset="block").drop_duplicates(LEVEL_KEYS["genes"])
    truth = truth.merge(homes[["trait", "gene", "block"]], how="left")
    truth["block"] = truth["block"].fillna(truth["gene"])
    blocks = read("blocks", ["block", "lead_p", "focus_null_in_set"])
    hits = blocks[blocks["lead_p"] < GWAS_HIT_P]
    tallies, at_hits = {}, {}
    for level, keys in LEVEL_KEYS.items():
        causal = truth.drop_duplicates(keys)
        causal = causal.assign(has_model=_among(causal, models, keys[1:]))
        for method in METHODS[mode]:
            results = read(f"{method}.{level}", ["block", *keys[1:], "pip", "q"])
            results["true"] = _among(results, causal, keys)
            tallies[method, level] = tally(results, causal)
            if method == "focus":
                at_hits[level] = tally(results[_among(results, hits, ["trait", "block"])], causal)
    causal_z = twas.loc[_among(twas, truth, LEVEL_KEYS["pairs"]), "z"].abs().median()
    sets = _focus_sets(
        read("focus.pairs", ["block", "gene", "in_credible_set"]),
        blocks,
        truth,
    )
    return RunScore(scenario, mode, tallies, float(causal_z), sets, at_hits)


def tally(results: pd.DataFrame, causal: pd.DataFrame) -> Tally:
    """`results` has trait, block, pip, q and true; `causal` has trait, block and has_model."""
    results = results.dropna(subset="pip")
    ranked = results[(results["pip"] >= SMALLEST_PIP) | (results["q"] <= FDR)]
    ranked = ranked.sort_values("pip", ascending=False)
    weights, causal_weights = _weights(ranked), _weights(causal)
    true, called = ranked["true"].to_numpy(bool), (ranked["q"] <= FDR).to_numpy()
    # A threshold cannot part equal PIPs.
    thresholds = np.diff(ranked["pip"].to_numpy(float), append=-1) < 0
    passed = weights.cumsum(axis=0)[thresholds]
    found = (weights * true[:, None]).cumsum(axis=0)[thresholds]
    pips = results["pip"].to_numpy(float)
    return Tally(
        calls=weights[called].sum(axis=0),
        false_calls=weights[called & ~true].sum(axis=0),
        causal=causal_weights[causal["has_model"].to_numpy(bool)].sum(axis=0),
        all_causal=causal_weights.sum(axis=0),
        found_at_true_fdr=found.max(axis=0, initial=0, where=passed - found <= FDR * passed),
        bins=np.array(
            [
                np.histogram(pips, PIP_EDGES, weights=counted)[0]
                for counted in (np.ones(len(pips)), pips, results["true"].to_numpy(float))
            ]
        ),
    )


def _focus_sets(pairs: pd.DataFrame, blocks: pd.DataFrame, truth: pd.DataFrame) -> FocusSets:
    keys = LEVEL_KEYS["genes"]
    pairs = pairs.assign(held=pairs["in_credible_set"] == "true")
    genes = pairs.groupby([*keys, "block"], as_index=False)["held"].max()
    genes["true"] = _among(genes, truth, keys)
    sets = genes.groupby(["trait", "block"])[["held", "true"]].sum()
    return FocusSets(
        coverage=genes.loc[genes["true"], "held"].mean(),
        genes_per_set=sets.loc[sets["true"] > 0, "held"].mean(),
        null_in_set=(blocks["focus_null_in_set"].dropna() == "true").mean(),
    )


def _read(path: Path, columns: list[str]) -> pd.DataFrame:
    types = {column: float if column in ("z", "pip", "q", "lead_p") else str for column in columns}
    return pd.read_csv(path, sep="\t", usecols=columns, dtype=types)


def _among(rows: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> np.ndarray:
    return pd.MultiIndex.from_frame(rows[keys]).isin(pd.MultiIndex.from_frame(others[keys]))


def _weights(rows: pd.DataFrame) -> np.ndarray:
    units = zip(rows["trait"], rows["block"], strict=True)
    weights = np.array([_block_weights(*unit) for unit in units], dtype=int)
    return weights.reshape(len(rows), 1 + RESAMPLES)


@cache
def _block_weights(trait: str, block: str) -> np.ndarray:
    return np.append(1, stream(0, trait, block).poisson(1, RESAMPLES))
