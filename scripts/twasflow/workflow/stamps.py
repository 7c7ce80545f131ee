"""Empty files whose names hold the state of a job's sources. A new name makes the job run again.

Snakemake alone misses an older file put in a newer one's place, and what it knows of settings
stays in one working directory, while a cache is shared.
"""

import os
from functools import cache

from twasflow.io.genotypes import genotype_files
from twasflow.io.weights import panel_files
from twasflow.methods.genes.weights import shipped_weights
from twasflow.settings import MetaSource, PhenotypeSource
from twasflow.workflow.graph import GenotypeSet, Plan
from twasflow.workflow.keys import FileState, digest, file_state, key
from twasflow.workflow.launch import nearby
from twasflow.workflow.paths import Paths, whole


def given(*paths: str | None) -> list[str]:
    return [path for path in paths if path]


def made_since(stamps: list[str], output: str) -> bool:
    """Whether `output` was made from the files as they are now."""
    output = whole(output) if os.path.isdir(output) else output
    try:
        return os.path.getmtime(output) >= max(map(os.path.getmtime, stamps))
    except OSError:
        return False


class Stamps:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._paths = Paths(nearby(plan.settings.cachedir))
        # Traits share these, and a FUSION panel has thousands of files.
        self.part_files = cache(self._part_files)
        self.panel_files, self.panel_state = cache(self._panel_files), cache(self._panel_state)
        self.part, self.panel = cache(self._part), cache(self._panel)
        self.design = cache(self._design)

    def _part_files(self, genotypes: str, part: str) -> list[str]:
        own = self._plan.genotypes[genotypes]
        source = own.source
        if source.matrices:
            return own.files + (given(own.gwas.path, own.gwas.liftover) if own.gwas else [])
        return [*genotype_files(source.parts[part]), *source.samples, *source.exclude]

    def _panel_files(self, panel: str) -> list[str]:
        source = self._plan.panels[panel]
        return panel_files(source, self._plan.settings.chromosomes) + source.companions

    def _panel_state(self, panel: str) -> FileState:
        return file_state(self.panel_files(panel))

    def design_files(self, design: str) -> list[str]:
        """Without blocks that are downloaded or cut, which are in the cache."""
        settings, blocks = self._plan.settings, self._plan.designs[design].blocks
        is_own = any(blocks == source.blocks for source in settings.genotypes.values())
        return given(blocks if is_own else None, settings.genes)

    def study_files(self, study: str) -> list[str]:
        own = self._plan.studies[study]
        source = own.trait.source
        if isinstance(source, MetaSource):
            return list(dict.fromkeys(p for part in own.parts for p in self.study_files(part.key)))
        if isinstance(source, PhenotypeSource):
            return source.files
        return given(source.path, source.liftover)

    def _stamp(self, source: str, state: str) -> str:
        return self._paths.where(source=source, state=state).stamp

    def _part(self, genotypes: str, part: str) -> str:
        state = file_state(self.part_files(genotypes, part)).identity
        return self._stamp(f"genotypes.{genotypes}.{part}", state)

    def _panel(self, panel: str) -> str:
        return self._stamp(f"panel.{panel}", self.panel_state(panel).identity)

    def _design(self, design: str) -> str:
        return self._stamp(f"design.{design}", file_state(self.design_files(design)).identity)

    def parts(self, genotypes: GenotypeSet) -> list[str]:
        return [
            self.part(own.key, part) for own in genotypes.references for part in own.source.parts
        ]

    def genes(self) -> list[str]:
        genes = self._plan.settings.genes
        return [self._stamp(key("genes", genes), file_state([genes]).identity)] if genes else []

    def study(self, study: str) -> str:
        return self._stamp(f"study.{study}", file_state(self.study_files(study)).identity)

    def structure(self, structure: str) -> str:
        state = file_state(self._plan.structures[structure].settings.kinship).identity
        return self._stamp(f"structure.{structure}", state)

    def results(self, trait: str) -> str:
        """Results keep their names whatever the settings, so their stamp covers the settings."""
        plan, settings = self._plan, self._plan.settings
        files = plan.gene_scores(trait)
        if published := settings.signal_traits.get(trait):
            own: list = [published, settings.chromosomes, settings.fine_map_mhc]
            files = [published.signals, *files]
        else:
            analysis = plan.traits[trait]
            methods = [plan.method_keys(name, analysis) for name in settings.methods]
            own = [analysis.key, methods, settings.focus]
        of_genes = plan.annotation_key, file_state(files).identity, shipped_weights()
        return self._stamp(
            f"results.{key(trait, settings.outdir)}", digest(*own, *of_genes, settings.fdr)
        )

    def gene_input_files(self) -> list[str]:
        settings = self._plan.settings
        return given(settings.genes, *settings.gene_sets, settings.coding)

    def gene_inputs(self) -> list[str]:
        if not self._plan.has_gene_inputs:
            return []
        state = file_state(self.gene_input_files()).identity
        return [self._stamp(f"inputs.{self._plan.annotation_key}", state)]

    def summaries(self) -> str:
        """What lists the traits must lose one that the config has lost."""
        plan = self._plan
        return self._stamp(key("summaries", plan.settings.outdir), digest(plan.trait_names))

    def of_trait(self, trait: str) -> list[str]:
        if trait in self._plan.settings.signal_traits:
            return [*self.gene_inputs(), self.results(trait)]
        analysis = self._plan.traits[trait]
        design = analysis.design
        sets = [*design.references, *self._plan.donors_of(design)]
        return [
            *(stamp for each in sets for stamp in self.parts(each)),
            *(self.genes() if design.fittings else []),
            *map(self.panel, design.panels),
            self.design(design.key),
            *(self.study(own.key) for own in analysis.study.parts or [analysis.study]),
            *([self.structure(structure.key)] if (structure := analysis.study.structure) else []),
            *self.gene_inputs(),
            self.results(trait),
        ]
