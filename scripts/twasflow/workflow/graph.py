"""The jobs that a configuration needs, and how they connect. steps/ says what each one does."""

import os
from dataclasses import asdict, is_dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from twasflow.data.tissues import check_tissue
from twasflow.io.blocks import count_blocks, published_blocks
from twasflow.io.gene_features import has_features
from twasflow.io.genotypes import genotype_files
from twasflow.io.matrices import find_matrices, has_frequencies, matrix_paths
from twasflow.io.patterns import pattern_files
from twasflow.methods.protocol import LearningMethod, find_method
from twasflow.settings import (
    AUTO_BLOCKS,
    GenotypeSource,
    PhenotypeSource,
    Settings,
    StructureSettings,
    Trait,
)
from twasflow.workflow.keys import file_name, key
from twasflow.workflow.step import Input, Job, Options, Output, Step, plain
from twasflow.workflow.steps import analysis, genotypes, panels, results, scores, windows
from twasflow.workflow.steps.analysis import Analysis
from twasflow.workflow.steps.genotypes import GenotypeSet
from twasflow.workflow.steps.panels import PlacedPanel
from twasflow.workflow.steps.scores import Scoring
from twasflow.workflow.steps.windows import Design

# About ten seconds of work, of which a job's start-up is then a tenth.
_LEAST_BLOCKS_PER_JOB = 800
_GENOTYPE_BYTES_PER_JOB = 100_000_000
# With this many blocks, a second core saves more time than its jobs take to start.
_BLOCKS_FOR_TWO_JOBS = 100
# Each is some minutes of fine-mapping or training.
_PANEL_BYTES_PER_JOB = {"weights": 100_000_000, "eqtls": 300_000_000, "expression": 5_000_000}
_TISSUES_PER_JOB = 4
_GENOTYPE_BYTES_PER_KINSHIP_JOB, _MOST_KINSHIP_JOBS = 1_000_000_000, 256


def nearby(path: str) -> str:
    """Relative where it lies in the working directory, as users type their targets."""
    absolute = Path(path)
    inside = absolute.is_relative_to(Path.cwd()) and absolute != Path.cwd()
    return str(absolute.relative_to(Path.cwd()) if inside else absolute)


def _size(files: list[str]) -> int:
    return sum(map(os.path.getsize, files))


class Plan:
    """Jobs with the same options are one, so traits share whatever they can.

    The jobs that write results are declared only when asked for. Their tables depend on whether a
    cohort's trait is binary, and a cluster's other jobs should not read the phenotypes for that.
    """

    def __init__(self, settings: Settings, relative: bool = False) -> None:
        """With `relative`, the jobs' paths start at the working directory where they can."""
        self.settings, self.trait_names = settings, settings.trait_names
        place = nearby if relative else str
        self.places = {
            "cache": place(settings.cachedir),
            "outdir": place(settings.outdir),
            "results": key("tables", settings.outdir),
        }
        # By the name of the step, and then by the job's.
        self.jobs: dict[str, dict[str, Job]] = {}
        # The same, each after those that it needs.
        self.declared: list[Job] = []
        self._genes = Input("genes", settings.genes) if settings.genes else None
        self._table_steps = results.table_steps(settings)
        self.reference, self._panel = cache(self._add_reference), cache(self._add_panel)
        self._design, self._structure = cache(self._add_design), cache(self._add_structure)
        self._weight_tables: dict[str, Job] = {}
        self._judged: dict[str, Job] = {}
        self.traits = {name: self._add_analysis(trait) for name, trait in settings.traits.items()}

    def add(self, step: Step, label: str, *arguments: Any) -> Job:
        job = Job(step, label, step.declare(*arguments), self.places)
        if self.jobs.setdefault(step.name, {}).setdefault(job.name, job) is job:
            self.declared.append(job)
        return self.jobs[step.name][job.name]

    @property
    def steps(self) -> list[Step]:
        """Those that this config may use."""
        found = [job.step for job in self.declared]
        found += [results.gene_inputs, *self._table_steps.values(), results.trait_report]
        return list({step.name: step for step in found}.values())

    def job(self, step: str, name: str) -> Job:
        if name not in self.jobs.get(step, ()):
            self.targets(with_reports=True)
        return self.jobs[step][name]

    def targets(self, with_reports: bool) -> list[Job]:
        """The summary and the index wait for any trait that was left out."""
        tables = list(self.tables.values())
        found = [*tables, *self._weight_tables.values(), *(self._reports if with_reports else [])]
        if self.settings.refused_traits:
            return found
        found.append(self.add(results.summary, "summary", tables))
        if with_reports:
            found.append(self.add(results.index, "index", tables, self.settings.fdr))
        return found

    def needed(self, with_reports: bool = True) -> list[Job]:
        """The targets and all that they are made from, in an order in which they can run."""
        targets = self.targets(with_reports)
        return list(dict.fromkeys(job for target in targets for job in target.lineage))

    # Genotypes.

    def _add_reference(self, name: str) -> GenotypeSet:
        source, chromosomes = self.settings.genotypes[name], self.settings.chromosomes
        if source.matrices:
            own = self._matrices(source)
        else:
            own = self._scanned(replace(source, blocks="", phenotypes=None), "genotypes")
        self._judged[name] = self.add(windows.judge_blocks, name, source, own, chromosomes)
        return own

    def _matrices(self, source: GenotypeSource) -> GenotypeSet:
        name, chromosomes = source.name, self.settings.chromosomes
        found, gwas = find_matrices(source.parts["all"], chromosomes), None
        if not has_frequencies(found) and source.frequencies in self.settings.traits:
            trait = self.settings.traits[source.frequencies]
            gwas = next(own.source for own in trait.parts or [trait] if own.genotypes == name)
        bare, files = replace(source, blocks="", frequencies=None), matrix_paths(found)
        job = self.add(genotypes.list_matrices, name, bare, files, gwas, chromosomes)
        return GenotypeSet(bare, job, _size(files))

    def _scanned(self, source: GenotypeSource, role: str) -> GenotypeSet:
        name, chromosomes = source.name, self.settings.chromosomes
        scans = [
            self.add(genotypes.scan_genotypes, f"{name}_{part}", source, part, chromosomes, role)
            for part in source.parts
        ]
        size = _size([file for part in source.parts.values() for file in genotype_files(part)])
        return GenotypeSet(source, self.add(genotypes.variants, name, source, scans), size)

    def _mixture(self, members: list[GenotypeSet]) -> GenotypeSet:
        name = " + ".join(each.source.name for each in members)
        source = GenotypeSource(name, {}, members[0].source.build, "")
        job = self.add(genotypes.mix_references, name, members)
        return GenotypeSet(source, job, sum(each.size for each in members), members)

    def _add_structure(self, name: str) -> Job:
        """All of a cohort's traits share it."""
        cohort, settings = self.reference(name), self._structure_settings(name)
        n_packs = 1 + cohort.size // _GENOTYPE_BYTES_PER_KINSHIP_JOB
        n_packs = min(n_packs, self.settings.jobs_per_step or _MOST_KINSHIP_JOBS)
        chosen = self.add(genotypes.markers, name, cohort)
        search = self.add(genotypes.kinship, name, chosen, n_packs)
        return self.add(genotypes.structure, name, cohort, settings, chosen, search)

    def _structure_settings(self, cohort: str) -> StructureSettings:
        sources = (own.source for own in self.settings.traits.values() if own.genotypes == cohort)
        return next(each.structure for each in sources if isinstance(each, PhenotypeSource))

    # Panels and windows.

    def _add_panel(self, name: str, home_name: str) -> tuple[PlacedPanel, Job]:
        """With the job that fine-maps it."""
        files, chromosomes = self.settings.panels[name], self.settings.chromosomes
        home, kind, donors, aligned = self.reference(home_name), files[0].kind, None, []
        if kind == "expression":
            donors = self._scanned(files[0].donor_source(home.source.build), "donors")
        for file in files:
            label, imported = " ".join(filter(None, [name, file.tissue])), None
            if kind == "weights":
                imported = self.add(panels.import_panel, label, file, chromosomes)
            placing = file, home, chromosomes, imported, donors
            aligned.append(self.add(panels.align_panel, f"{label} on {home_name}", *placing))
        panel = PlacedPanel(files, home, aligned, donors)

        work = _size([path for file in files for path in pattern_files(file.weights)])
        n_packs = max(work // _PANEL_BYTES_PER_JOB[kind], len(files) // _TISSUES_PER_JOB)
        n_packs = max(min(n_packs, self.settings.jobs_per_step or n_packs), 1)
        # Whatever the methods, so that a change of them keeps the windows and TWAS.
        if n_packs == 1:
            fitted = self.add(panels.fit_panel, name, panel, self._genes)
        else:
            prior = self.add(panels.eqtl_prior, name, panel, self._genes)
            fitted = self.add(panels.fit_eqtls, name, panel, self._genes, prior, n_packs)

        on, trained = file_name(home_name), f"trained/{file_name(name)}"
        tables = {f"weights/{on}/{file_name(name)}": False}
        if kind != "weights":
            tables[f"{trained}.{on}" if trained in self._weight_tables else trained] = True
        for table, as_trained in tables.items():
            job = self.add(panels.weights_used, table, panel, fitted, self._genes, as_trained)
            self._weight_tables[table] = job
        return panel, fitted

    def _add_design(
        self, references: tuple[str, ...], homes: tuple[tuple[str, str], ...]
    ) -> Design:
        """`homes` has each panel and its home. A mixture has its first reference's blocks."""
        settings, members = self.settings, list(map(self.reference, references))
        own = self._mixture(members) if members[1:] else members[0]
        source = settings.genotypes[references[0]]
        n_packs = n_blocks = count_blocks(source.blocks, source.build, settings.chromosomes)
        if settings.jobs_per_step:
            worthwhile = max(
                2 if n_blocks >= _BLOCKS_FOR_TWO_JOBS else 1,
                n_blocks // _LEAST_BLOCKS_PER_JOB,
                own.size // _GENOTYPE_BYTES_PER_JOB,
            )
            n_packs = min(n_blocks, settings.jobs_per_step, worthwhile)
        placed, fitted = map(list, zip(*(self._panel(*home) for home in homes), strict=True))
        judged = [self._judged[name] for name in (*references, *(home for _, home in homes))]
        layout = own, self._blocks(source), judged, settings.chromosomes, n_packs
        laid_out = self.add(windows.windows, source.name, *layout, placed, fitted, self._genes)
        return Design(own, placed, laid_out, self.add(windows.ld, source.name, own, laid_out))

    def _blocks(self, source: GenotypeSource) -> Input | Output:
        name, build = source.blocks, source.build
        if published_blocks(name, build):
            return self.add(windows.download_blocks, f"{name}.{build}", name, build).output
        if name == AUTO_BLOCKS:
            return self.add(windows.cut_blocks, source.name, self.reference(source.name)).output
        return Input("blocks", name)

    # Traits.

    def _add_analysis(self, trait: Trait) -> Analysis:
        settings, name = self.settings, trait.name
        tissues = [file.tissue for panel in trait.panels for file in settings.panels[panel]]
        # Tissues that only the files name are checked once those are read.
        if None not in tissues:
            check_tissue(trait.tissue, list(filter(None, tissues)))
        homes = tuple((panel, settings.home(panel, trait)) for panel in sorted(trait.panels))
        design = self._design(tuple(trait.references), homes)
        own = Analysis(trait, design, self._scoring(trait, design))
        if null_model := own.study.null_model:
            own.linearised = self.add(analysis.linearise, name, design, own.study.job, null_model)
        own.twas = self.add(analysis.twas, name, own)
        for method in settings.methods:
            (fit, learn), options = analysis.steps_of(method), self.options(method, own)
            own.fits[method] = self.add(fit, name, own, method, options, settings.fine_map_mhc)
            if issubclass(find_method(method), LearningMethod):
                own.learned[method] = self.add(learn, name, own, method, options)
        return own

    def _scoring(self, trait: Trait, design: Design) -> Scoring:
        source, own, chromosomes = trait.source, design.genotypes, self.settings.chromosomes
        if isinstance(source, PhenotypeSource):
            # Traits with the same phenotype share these.
            name, structure = source.phenotype, self._structure(trait.genotypes)
            model = source, own, structure, design.panels, chromosomes
            fitted = self.add(scores.null_model, name, *model)
            scored = self.add(scores.scores, name, own, fitted, design.ld.n_packs)
            return Scoring(self.add(scores.gwas, name, own, fitted, scored), fitted)

        def matched(study: Trait, reference: GenotypeSet) -> Job:
            arguments = study.source, reference, study.shares, chromosomes
            return self.add(scores.sumstats, trait.name, *arguments)

        if not trait.parts:
            return Scoring(matched(trait, own))
        parts = [matched(part, self.reference(part.genotypes)) for part in trait.parts]
        return Scoring(self.add(scores.meta_analysis, trait.name, trait, own, parts))

    def options(self, method: str, own: Analysis) -> Options:
        """The config's section of the method's name, and what it takes from the trait."""
        section: Any = getattr(self.settings, method, None)
        of_trait = {name: getattr(own.trait, name) for name in find_method(method).trait_options}
        return (asdict(section) if is_dataclass(type(section)) else {}) | of_trait

    # Results.

    def kind(self, own: Analysis) -> str:
        if not own.study.is_cohort:
            return "studies" if own.trait.parts else "sumstats"
        return "binary" if own.trait.source in self._binary else "quantitative"

    def methods_of(self, own: Analysis) -> list[str]:
        return results.methods_for(self.kind(own), self.settings)

    @cached_property
    def _binary(self) -> list[PhenotypeSource]:
        """Read once for all the traits of a table."""
        from twasflow.io.phenotypes.read import binary_sources

        sources = [trait.source for trait in self.settings.traits.values()]
        return binary_sources([each for each in sources if isinstance(each, PhenotypeSource)])

    @cached_property
    def annotation(self) -> Job | None:
        """If the gene step needs more than the table of genes that the windows have."""
        own = self.settings
        with_cds = "joint" in own.methods and own.genes and has_features(own.genes)
        is_needed = own.signal_traits or own.gene_sets or own.coding or with_cds
        return self.add(results.gene_inputs, "genes", own) if is_needed else None

    @cached_property
    def tables(self) -> dict[str, Job]:
        """The job that writes each trait's tables."""
        found, steps = {}, self._table_steps
        for name in self.trait_names:
            rest = self.annotation, self.trait_settings(name)
            if own := self.traits.get(name):
                found[name] = self.add(
                    steps[self.kind(own)], name, own, self.methods_of(own), *rest
                )
            else:
                published = self.settings.signal_traits[name]
                found[name] = self.add(steps["signals"], name, published, *rest)
        return found

    @cached_property
    def _reports(self) -> list[Job]:
        outdir, step = self.settings.outdir, results.trait_report
        return [
            self.add(step, name, job, self._cached(name), self.report_settings(name), outdir)
            for name, job in self.tables.items()
        ]

    def _cached(self, trait: str) -> Options:
        if own := self.traits.get(trait):
            return results.cached_results(own, self.methods_of(own), self.tables[trait])
        return {"gene_frames": self.tables[trait].gene_frames}

    def trait_files(self, trait: str) -> dict[str, Any]:
        """The paths of what the cache holds of a trait, and whether its LD is `in_sample`."""
        return plain(self._cached(trait))

    def is_finished(self, trait: str) -> bool:
        """Whether its tables are those of this config and the present input files."""
        tables = self.tables[trait]
        return tables.is_newer_than_inputs(tables.gene_frames.target)

    def report_settings(self, trait: str) -> Options:
        if own := self.traits.get(trait):
            build, methods = own.design.genotypes.source.build, self.methods_of(own)
        else:
            build, methods = self.settings.signal_traits[trait].build or "", []
        return {"trait": trait, "build": build, "fdr": self.settings.fdr, "methods": methods}

    def trait_settings(self, name: str) -> Options:
        """Its part of the config. Nothing of other traits is here, so a new one changes none."""
        settings = self.settings
        shared = ("chromosomes", "genes", "gene_sets", "coding", "fdr", "fine_map_mhc")
        found = {option: getattr(settings, option) for option in shared}
        if published := settings.signal_traits.get(name):
            return {"trait": published, "methods": [], **found}
        trait = settings.traits[name]
        homes = [settings.home(panel, trait) for panel in sorted(trait.panels)]
        first, *others = (settings.genotypes[n] for n in dict.fromkeys([*trait.references, *homes]))
        return {
            "trait": trait,
            "genotypes": first,
            "other_references": others,
            "panels": {panel: settings.panels[panel] for panel in trait.panels},
            "methods": self.methods_of(self.traits[name]),
            "focus": settings.focus,
            **found,
        }
