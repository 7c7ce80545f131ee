"""The things that a configuration needs computed, each under its key."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from twasflow.io.blocks import count_blocks, published_blocks
from twasflow.io.genotypes import genotype_files
from twasflow.settings import GenotypeSource, PanelFile, PhenotypeSource, Settings, Trait
from twasflow.workflow.keys import file_name, key

# The joint model learns its priors in all rounds but the last.
JOINT_ROUNDS = 3
# A job's start-up should not cost more than its work.
_LEAST_BLOCKS_PER_JOB = 60
_GENOTYPE_BYTES_PER_JOB = 100_000_000


@dataclass(frozen=True)
class GenotypeSet:
    key: str
    # Without blocks and phenotypes, which its scan does not depend on.
    source: GenotypeSource
    files: list[str]

    @cached_property
    def size(self) -> int:
        return sum(map(os.path.getsize, self.files))


@dataclass(frozen=True)
class Design:
    """Genotypes, blocks and panels: all that windows and LD depend on."""

    key: str
    genotypes: GenotypeSet
    blocks: str
    panels: list[str]
    n_blocks: int
    n_packs: int


@dataclass(frozen=True)
class Study:
    """A source of z-scores on a set of genotypes. Traits with the same phenotype share one."""

    key: str
    trait: Trait
    genotypes: GenotypeSet
    n_packs: int

    @property
    def is_cohort(self) -> bool:
        return isinstance(self.trait.source, PhenotypeSource)


@dataclass(frozen=True)
class Analysis:
    key: str
    trait: Trait
    design: Design
    study: Study
    focus_key: str


class Plan:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.genotypes: dict[str, GenotypeSet] = {}
        self.panels: dict[str, PanelFile] = {}
        self.designs: dict[str, Design] = {}
        self.studies: dict[str, Study] = {}
        self._panel_keys = {
            name: [self._add_panel(file) for file in files]
            for name, files in settings.panels.items()
        }
        used = dict.fromkeys(trait.genotypes for trait in settings.traits.values())
        self._layouts = {name: self._add_genotypes(settings.genotypes[name]) for name in used}
        self.traits = {name: self._add_trait(trait) for name, trait in settings.traits.items()}
        self.analyses = {analysis.key: analysis for analysis in self.traits.values()}

    def _add_panel(self, file: PanelFile) -> str:
        name = key(f"{file.panel}_{file.tissue or ''}", file, self.settings.chromosomes)
        self.panels[name] = file
        return name

    def _add_genotypes(self, source: GenotypeSource) -> Design:
        """Returns the design that has no panels yet."""
        settings, bare = self.settings, replace(source, blocks="", phenotypes=None)
        files = [file for part in source.parts.values() for file in genotype_files(part)]
        genotypes = GenotypeSet(key(source.name, bare, settings.chromosomes), bare, files)
        self.genotypes[genotypes.key] = genotypes
        n_blocks = n_packs = count_blocks(source.blocks, source.build, settings.chromosomes)
        if settings.jobs_per_step:
            worthwhile = (
                n_blocks // _LEAST_BLOCKS_PER_JOB,
                genotypes.size // _GENOTYPE_BYTES_PER_JOB,
            )
            n_packs = min(n_blocks, settings.jobs_per_step, max(2, *worthwhile))
        blocks = source.blocks
        if published_blocks(blocks, source.build):
            blocks = f"{settings.cachedir}/blocks/{blocks.upper()}.{source.build}.bed"
        return Design("", genotypes, blocks, [], n_blocks, n_packs)

    def _add_trait(self, trait: Trait) -> Analysis:
        settings, layout = self.settings, self._layouts[trait.genotypes]
        genotypes, source = layout.genotypes, trait.source
        panels = [file for name in sorted(trait.panels) for file in self._panel_keys[name]]
        shared = (genotypes.key, layout.n_packs)
        design_key = key(trait.genotypes, *shared, layout.blocks, panels, settings.genes)
        design = self.designs.setdefault(design_key, replace(layout, key=design_key, panels=panels))
        label = source.phenotype if isinstance(source, PhenotypeSource) else trait.name
        study_key = key(label, *shared, source)
        study = self.studies.setdefault(
            study_key, Study(study_key, trait, genotypes, layout.n_packs)
        )
        analysis_key = key(trait.name, design_key, study_key, settings.fine_map_mhc)
        return Analysis(
            analysis_key, trait, design, study, key("focus", settings.focus, trait.tissue)
        )

    def runs(self, method: str, analysis: Analysis) -> bool:
        return method in self.settings.methods and (method != "mfabio" or self._is_binary(analysis))

    def _is_binary(self, analysis: Analysis) -> bool:
        return analysis.study.is_cohort and analysis.trait.source in self._binary

    @cached_property
    def _binary(self) -> list[PhenotypeSource]:
        """Read only when asked, and once for all the traits of a table."""
        from twasflow.io.phenotypes.read import binary_sources

        sources = [trait.source for trait in self.settings.traits.values()]
        return binary_sources([each for each in sources if isinstance(each, PhenotypeSource)])

    @cached_property
    def weight_tables(self) -> dict[str, tuple[GenotypeSet, list[str]]]:
        """By its name in the results: the genotypes and panel files of each table of weights."""
        return {
            str(Path(file_name(analysis.trait.genotypes), file_name(panel))): (
                analysis.design.genotypes,
                self._panel_keys[panel],
            )
            for analysis in self.traits.values()
            for panel in analysis.trait.panels
        }
