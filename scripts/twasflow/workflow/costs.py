"""What the jobs cost. Each function takes a job's arguments as attributes, with these three more:
`cached` are the cache's files that it reads, `reads` its Inputs, and `n_packs` its step's jobs.

Times are generous, as a cluster kills a job at its limit and a node may be slow or shared.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from twasflow.data.window import Window
from twasflow.errors import InputError
from twasflow.io.file_version import FileVersion, file_version
from twasflow.io.store import read_json, read_records
from twasflow.ld.genotypes import MOST_BYTES_HELD
from twasflow.ld.source import rank_bound
from twasflow.ld.thinning import Thinning, most_variants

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
class Cost:
    mb: float
    minutes: float


def megabytes(*paths: Any) -> float:
    """A file that is yet to be made counts as empty: Snakemake asks again when a job is due."""
    size = 0
    for path in paths:
        with suppress(OSError):
            size += os.path.getsize(path)
    return size / 1e6


def by_input(mb: tuple[float, float], minutes: tuple[float, float]) -> Callable[[Any], Cost]:
    """Each is a base, and what is added for a megabyte of the cache's files that the job reads."""

    def cost(job: Any) -> Cost:
        size = megabytes(*job.cached)
        return Cost(mb[0] + mb[1] * size, minutes[0] + minutes[1] * size)

    return cost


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
        return _read_window_sizes(file_version(path))
    except (OSError, InputError):
        return np.zeros((3, 0))


@cache
def _read_window_sizes(file: FileVersion) -> np.ndarray:
    sizes = [
        (len(each.variants), len(np.unique(each.weighted)), len(each.models))
        if isinstance(each, Window)
        else (each.kept.sum(), each.n_weighted, each.n_models)
        for each in read_records(file.path, Window | Thinning)  # type: ignore[arg-type]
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


def _unpacked(paths: list[str]) -> float:
    packed = [path for path in paths if path.lower().endswith(_COMPRESSED)]
    return megabytes(*paths) + 3 * megabytes(*packed)


def _read_megabytes(job: Any) -> float:
    return sum(each.state.size for each in job.reads) / 1e6


def scan_genotypes(job: Any) -> Cost:
    """Genotypes are streamed, and the list of variants is held."""
    listings = [path for path in job.people_in if path.lower().endswith(_LISTINGS)]
    # Without a separate list, at most what a few million variants take.
    listed = 12 * _unpacked(listings) if listings else min(_unpacked(job.people_in), 2500)
    return Cost(BASE_MB + 300 + listed, _BASE_MINUTES + 0.02 * _read_megabytes(job))


def variants(job: Any) -> Cost:
    size = megabytes(*(Path(part).with_suffix(".parquet") for part in job.parts))
    return Cost(BASE_MB + 300 + 8 * size, _BASE_MINUTES + 0.05 * size)


def list_matrices(job: Any) -> Cost:
    """One chromosome's lists are held at a time, and then the variants of all."""
    size = _unpacked([each.path for each in job.reads if not each.path.lower().endswith(_MATRICES)])
    return Cost(BASE_MB + 800 + 1.5 * size, _BASE_MINUTES + 0.02 * size)


def import_panel(job: Any) -> Cost:
    size = _read_megabytes(job) + _unpacked([job.source.weights]) - megabytes(job.source.weights)
    return Cost(BASE_MB + 300 + 5 * size, _BASE_MINUTES + 0.05 * size)


def align_panel(job: Any) -> Cost:
    """A QTL study's tests are streamed, and only its variants are held."""
    size = 4 * _read_megabytes(job)
    held = 6 * megabytes(*job.cached) + min(2 * size, 2500)
    return Cost(BASE_MB + 300 + held, _BASE_MINUTES + 0.002 * held + 0.003 * size)


def fit_eqtls(job: Any) -> Cost:
    """The z-scores or levels are read as they are needed. Training on donors is slow."""
    held = megabytes(job.variants, *job.panel_weights) + 30 * megabytes(*job.panel_models)
    work = (20 if job.donors else 0.1) * megabytes(*job.panel_values, *job.panel_weights)
    return Cost(BASE_MB + 800 + 2 * held, 2 * _BASE_MINUTES + work / job.n_packs)


def cut_blocks(job: Any) -> Cost:
    """It reads up to two million variants twice, or every matrix."""
    sample, held = _sample(job.manifest), 500 + 6 * megabytes(job.variants)
    if not sample.bytes_per_genotype:
        return Cost(BASE_MB + held + 2500, _BASE_MINUTES + sample.variants / 4000)
    read = 2 * min(sample.variants, 2_000_000) * sample.people
    return Cost(BASE_MB + held, 2 * _BASE_MINUTES + read / _GENOTYPES_PER_MINUTE)


def windows(job: Any) -> Cost:
    """Also the tables of weights. Neither reads the panels' z-scores or levels."""
    size = megabytes(*job.cached) - megabytes(*job.panel_values)
    return Cost(BASE_MB + 800 + 3 * size, _BASE_MINUTES + 0.02 * size)


def sumstats(job: Any) -> Cost:
    """The GWAS is streamed past the reference's variants."""
    mixed = _sample(job.manifest).references if hasattr(job, "manifest") else 0
    held = (8 + 3 * mixed) * megabytes(job.variants)
    return Cost(BASE_MB + 600 + held, _BASE_MINUTES + 0.005 * _unpacked(job.checksums_of))


def markers(job: Any) -> Cost:
    """A chunk of markers is held twice as bits, and a group of variants as read."""
    sample = _sample(job.manifest)
    held = 1.6e-3 * sample.people + 1e-4 * sample.variants
    work = sample.people * min(2 * sample.variants, 85_000) / _GENOTYPES_PER_MINUTE
    return Cost(BASE_MB + 200 + held, _BASE_MINUTES + work)


def kinship(job: Any) -> Cost:
    """The markers are mapped, and a cluster may count that as the job's memory."""
    pairs = _sample(job.also_check).people ** 2 / 2 / job.n_packs
    return Cost(BASE_MB + 300 + megabytes(job.planes), _BASE_MINUTES + pairs / _PAIRS_PER_MINUTE)


def structure(job: Any) -> Cost:
    planes = megabytes(job.planes) if job.settings.needs_markers else 0
    held = planes + 1e-3 * _sample(job.manifest).people
    return Cost(BASE_MB + 600 + held, _BASE_MINUTES + 0.02 * planes)


def null_model(job: Any) -> Cost:
    """Only the trait's columns are held. A covariate of text becomes many."""
    cells = _sample(job.manifest).people * (40 + len(job.source.covariates))
    return Cost(BASE_MB + 300 + cells * 1e-4, _BASE_MINUTES + 0.005 * _unpacked([job.source.path]))


def scores(job: Any) -> Cost:
    sample = _sample(job.manifest)
    work = sample.people * sample.variants / job.n_packs / _GENOTYPES_PER_MINUTE
    held = 400 + 4 * megabytes(job.null) + sample.variants * 5e-5
    return Cost(BASE_MB + held, _BASE_MINUTES + work)


def ld(job: Any) -> Cost:
    sample = _sample(job.manifest)
    planned, weighted, _ = _window_sizes(job.windows)
    kept = np.minimum(planned, most_variants(weighted, sample.people))
    cost = _from_genotypes(kept, sample, passes=1)
    # Thinning looks at 2,000 people.
    extra = 0.016 * (planned - kept).max(initial=0)
    return Cost(cost.mb + extra, cost.minutes)


def linearise(job: Any) -> Cost:
    cost = _from_genotypes(_window_sizes(job.thinning)[0], _sample(job.manifest), passes=4)
    return Cost(cost.mb + 3 * megabytes(job.null), cost.minutes)


def from_ld(job: Any) -> Cost:
    """A job that works on the stored LD."""
    variants, _, models = _window_sizes(job.thinning)
    sample, columns = _sample(job.manifest), variants + models
    rank = np.minimum(sample.references * variants, sample.people)
    # The last terms are the Bayes factors that a search keeps.
    held = 40 * rank * columns + 32 * models * columns + 1.4e5 * models + 2e4 * variants
    cost = _streamed(held, 10 * rank * columns * (rank + models))
    if (variants < most_variants(0, sample.people) / 2).all():
        return cost
    # A window that was thinned may need its LD once more, with this trait's lead variants.
    again = _from_genotypes(variants, sample, passes=1)
    return Cost(max(cost.mb, again.mb), cost.minutes + again.minutes)


def fit(job: Any) -> Cost:
    """With room for a search over sets of models, which is bounded in time and memory."""
    cost, n_windows = from_ld(job), _window_sizes(job.thinning).shape[1]
    return Cost(max(cost.mb, BASE_MB + 1000), cost.minutes + n_windows / 2)
