"""Blocks, their windows and packs, and LD. None of it depends on a trait."""

from dataclasses import dataclass

from twasflow.io.blocks import published_blocks
from twasflow.settings import AUTO_BLOCKS, GenotypeSource
from twasflow.workflow import costs
from twasflow.workflow.step import Input, Job, Options, Output, step
from twasflow.workflow.steps.genotypes import GenotypeSet
from twasflow.workflow.steps.panels import PlacedPanel, aligned_files


@dataclass(frozen=True)
class Design:
    """Genotypes, blocks and panels, with their windows and LD."""

    genotypes: GenotypeSet
    panels: list[PlacedPanel]
    windows: Job
    ld: Job

    @property
    def pack(self) -> Options:
        """What a job reads to go through one pack's windows."""
        return {
            **self.genotypes.files,
            "windows": self.ld.options["windows"],
            "thinning": self.ld.thinning,
            "packs": self.ld.n_packs,
        }

    @property
    def catalogue(self) -> Options:
        """The tables of its models, genes, blocks, variants and tissues."""
        names = ("models", "gene_table", "block_table", "tissues", "heavy")
        own = {name: self.windows.outputs[name] for name in names}
        return own | {"variants": self.genotypes.job.variants}


@step(
    costs.by_input(mb=(500, 0), minutes=(5, 0)), {"output": "{cache}/blocks/{job}.bed"}, local=True
)
def download_blocks(name: str, build: str) -> Options:
    """Fetch a published LDetect set. Local, as compute nodes often have no internet."""
    return {"name": name, "build": build}


@step(costs.by_input(mb=(700, 4), minutes=(10, 0.01)), "qc.json", priority=10)
def judge_blocks(source: GenotypeSource, genotypes: GenotypeSet, chromosomes: list[str]) -> Options:
    """Hold the blocks and the build against the genotypes. Early, to stop a run soon."""
    is_file = source.blocks != AUTO_BLOCKS and not published_blocks(source.blocks, source.build)
    return {
        "name": source.name,
        "build": source.build,
        "blocks": Input("blocks", source.blocks) if is_file else source.blocks,
        "chromosomes": chromosomes,
        "variants": genotypes.job.variants,
    }


@step(costs.cut_blocks, {"output": "blocks.bed"})
def cut_blocks(genotypes: GenotypeSet) -> Options:
    """Cut the chromosomes into blocks where the least LD crosses."""
    return genotypes.files


@step(
    costs.windows,
    "models.parquet gene_table.parquet block_table.parquet tissues.json heavy.parquet "
    "transfers.rec design_qc.json checksums_to.json packs/",
)
def windows(
    genotypes: GenotypeSet,
    blocks: Input | Output,
    judged: list[Job],
    chromosomes: list[str],
    n_packs: int,
    panels: list[PlacedPanel],
    fitted: list[Job],
    genes: Input | None,
) -> Options:
    """Give each gene a home block and each block a window, and deal the blocks into packs."""
    moved = [panel for panel in panels if panel.home.job is not genotypes.job]
    return {
        **genotypes.files,
        "name": genotypes.source.name,
        "build": genotypes.source.build,
        "chromosomes": chromosomes,
        "blocks": blocks,
        "checksums_of": [blocks],
        "after": [job.qc for job in judged],
        **aligned_files(*panels),
        "fits": [job.fits.of_all_packs() for job in fitted],
        "homes": [panel.home.job.variants for panel in moved],
        "moved": [
            {
                "panel": panel.files[0].panel,
                "reference": panel.home.source.name,
                "min_tested": panel.files[0].min_tested,
            }
            for panel in moved
        ],
        "genes": genes,
        "n_packs": n_packs,
    }


@step(costs.ld, "thinning.{pack}.rec")
def ld(genotypes: GenotypeSet, laid_out: Job) -> Options:
    """Compute the LD of one pack's windows, where the same variants' is not yet stored."""
    own = {"windows": laid_out.packs / "{pack}.rec", "packs": laid_out.options["n_packs"]}
    return genotypes.files | own
