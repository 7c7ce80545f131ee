"""Read what the report, `explain` and `plot` need from a finished run."""

from functools import cached_property

from twasflow.results.region import Region
from twasflow.results.regions import Chromosome, make_region
from twasflow.results.results import Results
from twasflow.tables.genes import RANKED_METHODS
from twasflow.workflow.finished import TraitRun


class Reader:
    def __init__(
        self, run: TraitRun, trait: str, build: str, fdr: float, methods: list[str]
    ) -> None:
        self.run = run
        self.results = Results(
            trait=trait,
            build=build,
            fdr=fdr,
            methods=[method for method in RANKED_METHODS if method in methods],
            models=run.table("evidence.models"),
            genes=run.table("evidence.genes"),
            blocks=run.table("blocks"),
            qc=run.table("qc"),
            bodies=run.table("evidence.genes"),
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

    def region(self, name: str, asked: str | None = None) -> Region:
        block = self.results.block_rows[name]
        locus, tested = self.run.locus(block.Index), self.run.tested(block.Index)
        return make_region(
            self.results, block, locus, tested, self._chromosomes[block.chrom], asked
        )
