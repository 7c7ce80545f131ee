"""Read what the report, `explain` and `plot` need from a finished run."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from twasflow.data.gwas import HIT_Z
from twasflow.io.store import read_array
from twasflow.methods.background import with_background
from twasflow.results.region import Marker, Region, RegionSignal, Shared
from twasflow.results.regions import Chromosome, make_region
from twasflow.results.results import Learned, Results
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
            learned=_learned(run) if "joint" in methods else None,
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
        locus, tested = self.run.locus(block.Index), self.run.tested(block.Index)
        locus = with_background(locus, self.run.background, tested.background)
        return make_region(self, block, locus, tested, asked)


def _learned(run: TraitRun) -> Learned:
    def by_signal(name: str, key: str, value: str) -> dict[tuple[str, int], dict[str, float]]:
        found: dict[tuple[str, int], dict[str, float]] = {}
        for block, signal, *entry in run.table(name)[["block", "signal", key, value]].to_numpy():
            found.setdefault((block, signal), {}).update([entry])
        return found

    owners, sets = (
        by_signal("joint.owners", "symbol", "probability"),
        by_signal("variants", "variant", "pip"),
    )
    table = run.table("joint.signals").assign(
        nearest_gene=run.table("signals")["nearest_gene"].fillna("")
    )
    signals, on_chromosome = {}, defaultdict(list)
    for row in table.itertuples():
        key = row.block, row.signal
        signals[key] = RegionSignal(
            block=row.block,
            number=row.signal,
            lead=Marker(row.lead_variant, row.pos, row.z),
            row=row.lead_row,
            home=row.home,
            credible_set=sets[key],
            owners=list(owners.get(key, {}).items()),
            other_owners={
                "eqtl": row.eqtl,
                "variant": row.any + row.near_gene,
                "no_model": row.unmeasured_gene,
            },
            nearest_gene=row.nearest_gene,
            masked=abs(row.z) < HIT_Z < np.sqrt(row.strength / 2),
        )
        on_chromosome[row.chrom].append(signals[key])
    shared: dict[int, dict[int, Shared]] = defaultdict(dict)
    for row in run.table("joint.coloc").sort_values("pp4", kind="stable").itertuples():
        shared[row.model][row.eqtl] = Shared(signals[row.block, row.signal], row.pp3, row.pp4)
    return Learned(
        priors=run.priors("joint")["source"],
        background=run.background,
        heritability=run.table("heritability"),
        signals=on_chromosome,
        shared=shared,
    )
