"""Read loci and their results from the cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from twasflow.data.background import Background, BackgroundSums
from twasflow.data.catalogue import Catalogue, Tissues
from twasflow.data.locus import Locus, WindowScores
from twasflow.data.window import Window
from twasflow.errors import InputError
from twasflow.io.store import read_array, read_json, read_record, read_records
from twasflow.io.windows import read_window, read_windows
from twasflow.ld.thinning import Thinning, trait_window
from twasflow.ld.trait import TraitLd
from twasflow.methods.background import learn_background
from twasflow.methods.protocol import Skipped


def trait_windows(
    windows: str, thinning: str, all_z: np.ndarray, with_eqtls: bool = False
) -> Iterator[Window]:
    both = zip(read_windows(windows, with_eqtls), read_records(thinning, Thinning), strict=True)
    return (trait_window(window, chosen, all_z) for window, chosen in both)


@dataclass(frozen=True)
class Pack:
    """The files of one trait in one pack of blocks."""

    windows: str
    thinning: str
    manifest: str
    variants: str
    tissues: str
    z: str
    # A cohort's trait has `linearised` scores for each window. Summary statistics have `sampling`.
    in_sample: bool
    linearised: str = ""
    sampling: str = ""

    @cached_property
    def all_z(self) -> np.ndarray:
        return read_array(self.z)

    @cached_property
    def _trait_ld(self) -> TraitLd:
        return TraitLd(self.manifest, self.variants, self.sampling)

    @property
    def n_people(self) -> int:
        return self._trait_ld.source.n_people

    @cached_property
    def _tissues(self) -> Tissues:
        return read_json(self.tissues)

    def read(self, with_eqtls: bool) -> Iterator[tuple[Window, WindowScores]]:
        windows = trait_windows(self.windows, self.thinning, self.all_z, with_eqtls)
        if self.in_sample:
            return zip(windows, read_records(self.linearised, WindowScores), strict=True)
        return ((window, self._plain_scores(window)) for window in windows)

    def __getitem__(self, place: int) -> tuple[Window, WindowScores]:
        planned = read_window(self.windows, place)
        window = trait_window(planned, read_record(self.thinning, Thinning, place), self.all_z)
        if self.in_sample:
            return window, read_record(self.linearised, WindowScores, place)
        return window, self._plain_scores(window)

    def _plain_scores(self, window: Window) -> WindowScores:
        return WindowScores(self.all_z[window.variants], np.ones(len(window.variants)), None, True)

    def locus(self, window: Window, scores: WindowScores) -> Locus:
        """Reading the LD is most of a small job's work, so it waits until it is asked for."""
        z, ld, scale = self._trait_ld.at(window, scores)
        return Locus(
            window=window,
            z=z,
            ld=ld,
            n_people=self.n_people,
            in_sample=self.in_sample,
            tissues=self._tissues,
            scale=scale,
            converged=scores.converged,
            nearby=self._trait_ld.source.nearby,
        )


def read_catalogue(
    models: str, gene_table: str, block_table: str, variants: str, tissues: str
) -> Catalogue:
    import pandas as pd

    columns = ["id", "chrom", "pos", "effect_allele", "other_allele"]
    known = pd.read_parquet(variants, columns=columns, use_threads=False)
    bare = known[known["id"].isna() | known["id"].isin([".", ""])]
    known.loc[bare.index, "id"] = bare["chrom"] + ":" + bare["pos"].astype(str)
    of_models, genes, blocks = map(pd.read_parquet, (models, gene_table, block_table))
    return Catalogue(of_models, genes, blocks, known, read_json(tissues))


def in_genome_order(paths: Sequence[str], kind: Any) -> list[Any]:
    """So that packing cannot change a rounding."""
    found = [record for path in paths for record in read_records(path, kind | Skipped)]
    return sorted(found, key=lambda record: record.block)


def gather(paths: Sequence[str], kind: Any, catalogue: Catalogue) -> list[Any]:
    """Every fitted block's record. None may be lost, or the genome-wide FDR would be wrong."""
    found = in_genome_order(paths, kind)
    expected = np.flatnonzero(catalogue.blocks["has_window"]).tolist()
    if [record.block for record in found] != expected:
        raise InputError(
            f"The results beside {paths[0]} do not hold each block once. "
            "Delete that folder and run again."
        )
    return [record for record in found if not isinstance(record, Skipped)]


def read_background(paths: Sequence[str]) -> Background:
    return learn_background(sums for path in paths for sums in read_records(path, BackgroundSums))
