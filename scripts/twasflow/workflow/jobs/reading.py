"""Read what the report, `explain` and `plot` need from a finished run."""

from functools import cached_property
from typing import Any

import numpy as np

from twasflow.io.store import read_array
from twasflow.results.region import Region
from twasflow.results.regions import Chromosome, make_region
from twasflow.results.results import Results
from twasflow.tables.genes import RANKED_METHODS
from twasflow.workflow.finished import TraitRun


class Reader:
    def __init__(
        self, files: dict[str, Any], trait: str, build: str, fdr: float, methods: list[str]
    ) -> None:
        """`files` are those of Plan.trait_files."""
        self.run = run = TraitRun(files)
        self.names, self._values = run.catalogue.variants["id"].array, files["panel_values"]
        self.results = Results(
            trait=trait,
            build=build,
            fdr=fdr,
            methods=[method for method in RANKED_METHODS if method in methods],
            models=run.table("evidence.models"),
            genes=run.table("evidence.genes"),
            blocks=run.table("blocks"),
            qc=run.table("qc"),
            bodies=run.table("evidence.bodies"),
            untested=run.table("evidence.untested"),
            tissues=run.table("tissues") if "joint" in methods else None,
            learned=None,
        )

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
        return values["variant"][first:stop], values["z"][first:stop].astype(float)

    @cached_property
    def _stored(self) -> np.ndarray:
        return self.run.catalogue.models[["file", "first", "stop_at"]].to_numpy().T

    def region(self, name: str, asked: str | None = None) -> Region:
        block = self.results.block_rows[name]
        return make_region(
            self, block, self.run.locus(block.Index), self.run.tested(block.Index), asked
        )
