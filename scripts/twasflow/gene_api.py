"""The gene step from Python: signals in, candidate genes out."""

import os
import warnings
from collections.abc import Iterable

import pandas as pd

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.errors import InputError
from twasflow.io.config.context import BUILD_NAMES
from twasflow.io.gene_inputs import read_gene_inputs
from twasflow.io.signals import read_signals, signals_of_frame
from twasflow.methods.genes.weights import shipped_weights
from twasflow.qc import WARNING
from twasflow.settings import SignalTrait
from twasflow.stages.signals import prepare_published
from twasflow.tables.candidates import find_candidates, listed

File = str | os.PathLike


def find_genes(
    signals: pd.DataFrame | File,
    genes: File,
    gene_sets: File | Iterable[File] | None = None,
    coding: File | None = None,
    gene_scores: File | Iterable[File] | None = None,
    build: str | None = None,
    fine_map_mhc: bool = False,
) -> pd.DataFrame:
    """The rows of candidates.tsv, for a table of lead variants or credible sets.

    `signals` has chrom and pos; optionally variant, and p or z; and for credible sets signal and
    pip. The other arguments are the config's keys of those names.
    """
    builds = {name.lower(): usual for name, usual in BUILD_NAMES.items()}
    if build is not None and str(build).lower() not in builds:
        raise InputError(f"`build` cannot be {build!r}. Choose from: {', '.join(BUILD_NAMES)}.")
    if isinstance(signals, pd.DataFrame):
        label, (given, _) = "signals", signals_of_frame(signals)
    else:
        label = _path("signals", signals)
        given, _ = read_signals(label, "", CHROMOSOMES)
    coding_path = None if coding is None else _path("coding", coding)
    inputs = read_gene_inputs(_path("genes", genes), _paths("gene_sets", gene_sets), coding_path)
    trait = SignalTrait(
        "", label, builds.get(str(build).lower()), _paths("gene_scores", gene_scores)
    )
    given, evidence, qc = prepare_published(given, trait, inputs, fine_map_mhc)
    for row in qc:
        if row.step == WARNING:
            warnings.warn(f"{row.input}: {row.reason}", stacklevel=2)
    return listed(find_candidates(given, evidence, shipped_weights()).candidates)


def _path(name: str, path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"`{name}` must be the path of a file, not a {type(path).__name__}.")
    return os.path.expanduser(path)


def _paths(name: str, paths: File | Iterable[File] | None) -> list[str]:
    if paths is None:
        return []
    several = isinstance(paths, list | tuple)
    return [_path(name, path) for path in (paths if several else [paths])]  # type: ignore[union-attr]
