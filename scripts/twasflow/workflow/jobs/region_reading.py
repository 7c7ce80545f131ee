"""Read a trait's blocks with their genotypes, for the report, `explain` and `plot`."""

from functools import cached_property
from typing import Any

import numpy as np

from twasflow.data.locus import Locus
from twasflow.data.members import PanelRows
from twasflow.io.store import read_array, read_records
from twasflow.methods.background import with_background
from twasflow.results.expression import ExpressionResults
from twasflow.results.region import Region
from twasflow.results.regions import Chromosome, make_region
from twasflow.results.results import Results
from twasflow.results.rows import Frames
from twasflow.workflow.finished import TraitRun


class RegionReader:
    def __init__(
        self,
        files: dict[str, Any],
        tables: Frames,
        trait: str,
        build: str,
        fdr: float,
        methods: list[str],
    ) -> None:
        self.run, self._values = TraitRun(files), files["panel_values"]
        self._transfers = files["transfers"]
        priors = self.run.priors("joint")["source"] if "joint" in methods else None
        self.expression = ExpressionResults(tables, methods, priors, self.run.background)
        self.results = Results(trait, build, fdr, tables, self.expression)

    @cached_property
    def _chromosomes(self) -> dict[str, Chromosome]:
        variants = self.run.catalogue.variants
        positions, found = variants["pos"].to_numpy(), {}
        for chrom, rows in variants.groupby("chrom").indices.items():
            own = slice(rows[0], rows[-1] + 1)
            found[chrom] = Chromosome(rows[0], positions[own], self.run.z[own])
        return found

    def chromosome(self, chrom: str) -> Chromosome:
        return self._chromosomes[chrom]

    def eqtl_z(self, model: int) -> tuple[np.ndarray, np.ndarray] | None:
        file, first, stop = (column[model] for column in self._stored)
        values = read_array(self._values[file])
        if values.dtype.names is None:
            return None
        rows, z = values["variant"][first:stop], values["z"][first:stop].astype(float)
        # A panel may be aligned on another reference than the trait.
        moved = self._moves.get(self.run.catalogue.models.at[model, "panel"])
        return moved.move(rows, z) if moved else (rows, z)

    @cached_property
    def _moves(self) -> dict[str, PanelRows]:
        return {each.panel: each for each in read_records(self._transfers, PanelRows)}

    @cached_property
    def _stored(self) -> np.ndarray:
        return self.run.catalogue.models[["file", "first", "stop_at"]].to_numpy().T

    def region(self, name: str, asked: str | None, thorough: bool) -> Region | None:
        """None where the genotypes have no variant in the block."""
        block = self.expression.block_rows[name]
        if block.status == "no_variants":
            return None
        tested = self.run.tested(block.Index)

        def read_locus() -> Locus:
            locus = self.run.locus(block.Index)
            return with_background(locus, self.run.background, tested.background)

        return make_region(self, block, tested, read_locus, asked, thorough)
