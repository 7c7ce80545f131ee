"""What the jobs cost whose need does not follow the bytes of their inputs.

Times are generous, as a cluster kills a job at its limit and a node may be slow or shared.
"""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from twasflow.data.window import Window
from twasflow.errors import InputError
from twasflow.io.store import read_json, read_records
from twasflow.ld.genotypes import MOST_BYTES_HELD
from twasflow.ld.source import rank_bound
from twasflow.ld.thinning import Thinning, most_variants
from twasflow.workflow.graph import Plan
from twasflow.workflow.resources import Cost, megabytes
from twasflow.workflow.stamps import Stamps

# Python with its libraries, and on a cluster the two Snakemake processes around it.
BASE_MB = 700
_BASE_MINUTES = 10
_FLOPS_PER_MINUTE = 2e11
_GENOTYPES_PER_MINUTE = 1.5e9
_PAIRS_PER_MINUTE = 1.5e8
_LISTINGS = (".bim", ".pvar", ".zst", ".bgi")
_MATRICES = (".npz", ".npz2", ".rds", ".hdf5")
_COMPRESSED = (".gz", ".bgz", ".zst", ".zip", ".bz2", ".xz")


@dataclass(frozen=True)
class _Sample:
    people: int = 1
    variants: int = 0
    bytes_per_genotype: int = 1
    references: int = 1


def _sample(manifest: str) -> _Sample:
    """The job itself reports a damaged file."""
    try:
        found = read_json(manifest)
    except (OSError, InputError):
        return _Sample()
    if "references" in found:
        own = [_sample(str(Path(manifest).parent / path)) for path, _ in found["references"]]
        widths = [each.bytes_per_genotype for each in own]
        variants = max(each.variants for each in own)
        return _Sample(
            sum(each.people for each in own), variants, min(widths) and max(widths), len(own)
        )
    if "matrices" in found:
        return _Sample(rank_bound(manifest), found["n_variants"], 0)
    return _Sample(found["n_people"], found["n_variants"], 2 if found["dosages"] else 1)


def _window_sizes(path: str) -> np.ndarray:
    """Three rows, with a column per window: variants, weighted variants and models."""
    try:
        return _read_window_sizes(str(path), os.stat(path).st_mtime_ns)
    except (OSError, InputError):
        return np.zeros((3, 0))


@cache
def _read_window_sizes(path: str, modified: int) -> np.ndarray:
    sizes = [
        (len(each.variants), len(np.unique(each.weighted)), len(each.models))
        if isinstance(each, Window)
        else (each.kept.sum(), each.n_weighted, each.n_models)
        for each in read_records(path, Window | Thinning)  # type: ignore[arg-type]
    ]
    return np.array(sizes, dtype=float).reshape(-1, 3).T


def _streamed(window_bytes: np.ndarray, flops: np.ndarray, genotypes: float = 0) -> Cost:
    """A pack's job holds one window at a time."""
    work = flops.sum() / _FLOPS_PER_MINUTE + genotypes / _GENOTYPES_PER_MINUTE
    return Cost(BASE_MB + window_bytes.max(initial=0) / 1e6, _BASE_MINUTES + len(flops) / 20 + work)


def _from_genotypes(variants: np.ndarray, sample: _Sample, passes: int) -> Cost:
    if not sample.bytes_per_genotype:
        # Matrices: a window may take several, each of which takes up to a minute to read.
        return _streamed(40 * variants**2 + 2.5e9, 20 * variants**3 + 3 * _FLOPS_PER_MINUTE)
    rank, genotypes = np.minimum(variants, sample.people), variants * sample.people
    # Hard calls are held as three bits each. Dosages past a limit are held on disk.
    is_dosage = sample.bytes_per_genotype > 1
    held = np.minimum(2 * genotypes, MOST_BYTES_HELD) if is_dosage else genotypes * 3 / 8
    held += np.where(rank < variants, 32, 20) * rank * (rank + variants)
    flops = passes * (genotypes * rank + 10 * rank**3)
    # Genotypes pass through buffers of a fixed size.
    return _streamed(held + 1.5e8, flops, passes * genotypes.sum())


class Costs:
    """Each method takes the wildcards and the inputs of a job of the rules that it names."""

    def __init__(self, plan: Plan, stamps: Stamps) -> None:
        self._plan, self._stamps = plan, stamps

    def scan_genotypes(self, wildcards: Any, input: Any) -> Cost:
        """Genotypes are streamed, and the list of variants is held."""
        files = self._stamps.part_files(wildcards.genotypes, wildcards.part)
        listings = [path for path in files if path.lower().endswith(_LISTINGS)]
        # Without a separate list, at most what a few million variants take.
        listed = 12 * _unpacked(listings) if listings else min(_unpacked(files), 2500)
        return Cost(BASE_MB + 300 + listed, _BASE_MINUTES + 0.02 * megabytes(*files))

    def variants(self, wildcards: Any, input: Any) -> Cost:
        size = megabytes(*(Path(part).with_suffix(".parquet") for part in input.parts))
        return Cost(BASE_MB + 300 + 8 * size, _BASE_MINUTES + 0.05 * size)

    def list_matrices(self, wildcards: Any, input: Any) -> Cost:
        """One chromosome's lists are held at a time, and then the variants of all."""
        files = self._plan.genotypes[wildcards.genotypes].files
        size = _unpacked([path for path in files if not path.lower().endswith(_MATRICES)])
        return Cost(BASE_MB + 800 + 1.5 * size, _BASE_MINUTES + 0.02 * size)

    def import_panel(self, wildcards: Any, input: Any) -> Cost:
        source = self._plan.panels[wildcards.panel]
        size = self._stamps.panel_state(wildcards.panel).size / 1e6
        size += _unpacked([source.weights]) - megabytes(source.weights)
        return Cost(BASE_MB + 300 + 5 * size, _BASE_MINUTES + 0.05 * size)

    def align_panel(self, wildcards: Any, input: Any) -> Cost:
        """A QTL study's tests are streamed, and only its variants are held."""
        kind, held = self._plan.panels[wildcards.panel].kind, 6 * megabytes(*input)
        size = 0 if kind == "weights" else 4 * self._stamps.panel_state(wildcards.panel).size / 1e6
        held += min(2 * size, 2500)
        return Cost(BASE_MB + 300 + held, _BASE_MINUTES + 0.002 * held + 0.003 * size)

    def fit_eqtls(self, wildcards: Any, input: Any) -> Cost:
        """The z-scores or levels are read as they are needed."""
        held = megabytes(input.variants, *input.panel_weights) + 30 * megabytes(*input.panel_models)
        work = megabytes(*input.panel_values, *input.panel_weights)
        fitting = self._plan.fittings[wildcards.fitting]
        slow = 20 if self._plan.panels[fitting.panels[0]].kind == "expression" else 0.1
        return Cost(BASE_MB + 800 + 2 * held, 2 * _BASE_MINUTES + slow * work / fitting.n_packs)

    def cut_blocks(self, wildcards: Any, input: Any) -> Cost:
        """It reads up to two million variants twice, or every matrix."""
        sample, held = _sample(input.manifest), 500 + 6 * megabytes(input.variants)
        if not sample.bytes_per_genotype:
            return Cost(BASE_MB + held + 2500, _BASE_MINUTES + sample.variants / 4000)
        read = 2 * min(sample.variants, 2_000_000) * sample.people
        return Cost(BASE_MB + held, 2 * _BASE_MINUTES + read / _GENOTYPES_PER_MINUTE)

    def windows(self, wildcards: Any, input: Any) -> Cost:
        """Also the tables of weights. Neither reads the panels' z-scores or levels."""
        size = megabytes(*input) - megabytes(*input.panel_values)
        return Cost(BASE_MB + 800 + 3 * size, _BASE_MINUTES + 0.02 * size)

    def sumstats(self, wildcards: Any, input: Any) -> Cost:
        """The GWAS is streamed past the reference's variants."""
        gwas = _unpacked(self._stamps.study_files(wildcards.study))
        members = self._plan.studies[wildcards.study].genotypes.members
        held = (8 + 3 * len(members)) * megabytes(input.variants)
        return Cost(BASE_MB + 600 + held, _BASE_MINUTES + 0.005 * gwas)

    def markers(self, wildcards: Any, input: Any) -> Cost:
        """A chunk of markers is held twice as bits, and a group of variants as read."""
        sample = _sample(input.manifest)
        held = 1.6e-3 * sample.people + 1e-4 * sample.variants
        work = sample.people * min(2 * sample.variants, 85_000) / _GENOTYPES_PER_MINUTE
        return Cost(BASE_MB + 200 + held, _BASE_MINUTES + work)

    def kinship(self, wildcards: Any, input: Any) -> Cost:
        """The markers are mapped, and a cluster may count that as the job's memory."""
        manifest = self._plan.paths.where(genotypes=wildcards.genotypes).manifest
        pairs = _sample(manifest).people ** 2 / 2 / int(wildcards.shares)
        held = 300 + megabytes(input.planes)
        return Cost(BASE_MB + held, _BASE_MINUTES + pairs / _PAIRS_PER_MINUTE)

    def structure(self, wildcards: Any, input: Any) -> Cost:
        planes, people = (
            megabytes(*filter(None, [input.get("planes")])),
            _sample(input.manifest).people,
        )
        return Cost(BASE_MB + 600 + planes + 1e-3 * people, _BASE_MINUTES + 0.02 * planes)

    def null_model(self, wildcards: Any, input: Any) -> Cost:
        """Only the trait's columns are held. A covariate of text becomes many."""
        source: Any = self._plan.studies[wildcards.study].trait.source
        cells = _sample(input.manifest).people * (40 + len(source.covariates))
        return Cost(BASE_MB + 300 + cells * 1e-4, _BASE_MINUTES + 0.005 * _unpacked([source.path]))

    def scores(self, wildcards: Any, input: Any) -> Cost:
        sample, n_packs = _sample(input.manifest), self._plan.studies[wildcards.study].n_packs
        work = sample.people * sample.variants / n_packs / _GENOTYPES_PER_MINUTE
        held = 400 + 4 * megabytes(input.null) + sample.variants * 5e-5
        return Cost(BASE_MB + held, _BASE_MINUTES + work)

    def ld(self, wildcards: Any, input: Any) -> Cost:
        sample = _sample(input.manifest)
        windows = f"{input[0]}/{wildcards.pack}.rec"
        planned, weighted, _ = _window_sizes(windows)
        kept = np.minimum(planned, most_variants(weighted, sample.people))
        cost = _from_genotypes(kept, sample, passes=1)
        # Thinning looks at 2,000 people.
        extra = 0.016 * (planned - kept).max(initial=0)
        return Cost(cost.mb + extra, cost.minutes)

    def linearise(self, wildcards: Any, input: Any) -> Cost:
        cost = _from_genotypes(_window_sizes(input.thinning)[0], _sample(input.manifest), passes=4)
        return Cost(cost.mb + 3 * megabytes(input.null), cost.minutes)

    def from_ld(self, wildcards: Any, input: Any) -> Cost:
        """A job that works on the stored LD."""
        variants, _, models = _window_sizes(input.thinning)
        sample, columns = _sample(input.manifest), variants + models
        rank = np.minimum(sample.references * variants, sample.people)
        # The last terms are the Bayes factors that a search keeps.
        held = 40 * rank * columns + 32 * models * columns + 1.4e5 * models + 2e4 * variants
        cost = _streamed(held, 10 * rank * columns * (rank + models))
        if (variants < most_variants(0, sample.people) / 2).all():
            return cost
        # A window that was thinned may need its LD once more, with this trait's lead variants.
        again = _from_genotypes(variants, sample, passes=1)
        return Cost(max(cost.mb, again.mb), cost.minutes + again.minutes)

    def fit(self, wildcards: Any, input: Any) -> Cost:
        """With room for a search over sets of models, which is bounded in time and memory."""
        cost, n_windows = self.from_ld(wildcards, input), _window_sizes(input.thinning).shape[1]
        return Cost(max(cost.mb, BASE_MB + 1000), cost.minutes + n_windows / 2)


def _unpacked(paths: list[str]) -> float:
    packed = [path for path in paths if path.lower().endswith(_COMPRESSED)]
    return megabytes(*paths) + 3 * megabytes(*packed)
