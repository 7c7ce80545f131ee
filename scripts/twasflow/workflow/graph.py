"""The things that a configuration needs computed, each under its key."""

import os
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from twasflow.data.tissues import check_tissue
from twasflow.io.blocks import count_blocks, published_blocks
from twasflow.io.gene_features import has_features
from twasflow.io.genotypes import genotype_files
from twasflow.io.matrices import find_matrices, has_frequencies, matrix_paths
from twasflow.io.patterns import pattern_files
from twasflow.methods.eqtls.prior import EqtlSettings
from twasflow.methods.protocol import LearningMethod, find_method
from twasflow.settings import (
    AUTO_BLOCKS,
    GenotypeSource,
    PanelFile,
    PhenotypeSource,
    Settings,
    StructureSettings,
    SumstatsSource,
    Trait,
)
from twasflow.workflow.keys import digest, file_name, key
from twasflow.workflow.paths import Paths

# About ten seconds of work, of which a job's start-up is then a tenth.
_LEAST_BLOCKS_PER_JOB = 800
_GENOTYPE_BYTES_PER_JOB = 100_000_000
# Each is some minutes of fine-mapping or training.
_PANEL_BYTES_PER_JOB = {"weights": 100_000_000, "eqtls": 300_000_000, "expression": 5_000_000}
_TISSUES_PER_JOB = 4
_GENOTYPE_BYTES_PER_KINSHIP_JOB, _MOST_KINSHIP_JOBS = 1_000_000_000, 256


@dataclass(frozen=True)
class GenotypeSet:
    key: str
    # Without blocks and phenotypes, which its scan does not depend on.
    source: GenotypeSource
    files: list[str]
    # What gives frequencies to LD matrices that have none.
    gwas: SumstatsSource | None = None
    # Of a mixture, which has no parts of its own.
    members: list["GenotypeSet"] = field(default_factory=list)

    @property
    def references(self) -> list["GenotypeSet"]:
        """Those that are read from the user's files."""
        return self.members or [self]

    @cached_property
    def size(self) -> int:
        return sum(map(os.path.getsize, self.files))

    @property
    def keys(self) -> dict[str, Any]:
        """What fills the wildcards of its paths."""
        return {"genotypes": self.key, "part": list(self.source.parts)}


@dataclass(frozen=True)
class Fitting:
    """The fine-mapping of a panel's eQTLs, with its files together, in packs of genes."""

    key: str
    panels: list[str]
    n_packs: int

    @property
    def keys(self) -> dict[str, Any]:
        return {"fitting": self.key, "panel": self.panels, "gene_pack": range(self.n_packs)}


@dataclass(frozen=True)
class Design:
    """Genotypes, blocks and panels: all that windows and LD depend on."""

    key: str
    genotypes: GenotypeSet
    blocks: str
    panels: list[str]
    n_blocks: int
    n_packs: int
    fittings: list[Fitting] = field(default_factory=list)
    # For each of those: the genotypes on which the panel is aligned and fine-mapped.
    homes: list[GenotypeSet] = field(default_factory=list)

    @property
    def placed(self) -> list[tuple[Fitting, GenotypeSet]]:
        return list(zip(self.fittings, self.homes, strict=True))

    @property
    def references(self) -> list[GenotypeSet]:
        """The trait's and the panels'."""
        return list({each.key: each for each in [*self.genotypes.references, *self.homes]}.values())

    def of_panels(self, paths: Paths, *names: str) -> dict[str, list[str]]:
        """Each of these files, for all the panels."""
        found = [paths.where(genotypes=home.key, **own.keys) for own, home in self.placed]
        return {name: [path for at in found for path in getattr(at, name)] for name in names}

    @property
    def keys(self) -> dict[str, Any]:
        own = {"design": self.key, "panel": self.panels, "pack": range(self.n_packs)}
        return self.genotypes.keys | own | {"fitting": [each.key for each in self.fittings]}


@dataclass(frozen=True)
class CohortStructure:
    """A cohort's relatives and principal components, which all its traits share."""

    key: str
    genotypes: GenotypeSet
    settings: StructureSettings
    n_shares: int

    @property
    def keys(self) -> dict[str, Any]:
        own = {"structure": self.key, "share": range(self.n_shares), "shares": self.n_shares}
        return self.genotypes.keys | own


@dataclass(frozen=True)
class Study:
    """A source of z-scores on a set of genotypes. Traits with the same phenotype share one."""

    key: str
    trait: Trait
    genotypes: GenotypeSet
    n_packs: int
    # Of a cohort's trait.
    structure: CohortStructure | None = None
    # And the files of its panels of expression, whose donors are not tested.
    trained: list[str] = field(default_factory=list)
    # Of a meta-analysis: its separate studies.
    parts: list["Study"] = field(default_factory=list)

    @property
    def is_cohort(self) -> bool:
        return isinstance(self.trait.source, PhenotypeSource)

    @property
    def keys(self) -> dict[str, Any]:
        folder = "cohorts" if self.is_cohort else "sumstats"
        own = {"studies": folder, "study": self.key, "pack": range(self.n_packs)}
        return (self.structure or self.genotypes).keys | own


@dataclass(frozen=True)
class Analysis:
    key: str
    trait: Trait
    design: Design
    study: Study

    @cached_property
    def keys(self) -> dict[str, Any]:
        return self.design.keys | self.study.keys | {"analysis": self.key}


class Plan:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.paths, self.outdir_key = Paths(settings.cachedir), key("tables", settings.outdir)
        self.genotypes: dict[str, GenotypeSet] = {}
        self.panels: dict[str, PanelFile] = {}
        self.fittings: dict[str, Fitting] = {}
        self.designs: dict[str, Design] = {}
        self.studies: dict[str, Study] = {}
        self.structures: dict[str, CohortStructure] = {}
        self._panel_keys = {
            name: [self._add_panel(file) for file in files]
            for name, files in settings.panels.items()
        }
        # Whatever the methods, so that a change of them keeps the windows and TWAS.
        self._fittings = {name: self._add_fitting(name) for name in settings.panels}
        self.reference, self._layout = cache(self._add_reference), cache(self._add_layout)
        self.traits = {name: self._add_trait(trait) for name, trait in settings.traits.items()}
        self.analyses = {analysis.key: analysis for analysis in self.traits.values()}
        # With the traits of published signals, which have no analysis.
        self.trait_names = settings.trait_names
        self.annotation_key = key("genes", settings.genes, settings.gene_sets, settings.coding)

    def _add_panel(self, file: PanelFile) -> str:
        name = key(f"{file.panel}_{file.tissue or ''}", file, self.settings.chromosomes)
        self.panels[name] = file
        return name

    def _add_fitting(self, panel: str) -> Fitting:
        settings, files = self.settings, self.settings.panels[panel]
        work = sum(os.path.getsize(path) for file in files for path in pattern_files(file.weights))
        n_packs = max(work // _PANEL_BYTES_PER_JOB[files[0].kind], len(files) // _TISSUES_PER_JOB)
        n_packs = max(min(n_packs, settings.jobs_per_step or n_packs), 1)
        name = key(panel, self._panel_keys[panel], settings.genes, n_packs, EqtlSettings())
        return self.fittings.setdefault(name, Fitting(name, self._panel_keys[panel], n_packs))

    def donors(self, panel: str, genotypes: str) -> GenotypeSet | None:
        """The donors of a panel's file, where it is used on these genotypes."""
        file, build = self.panels[panel], self.genotypes[genotypes].source.build
        return self._genotype_set(file.donor_source(build)) if file.donors else None

    def donors_of(self, design: Design) -> list[GenotypeSet]:
        found = (self.donors(each.panels[0], home.key) for each, home in design.placed)
        return [donors for donors in found if donors]

    def eqtl_fits(self, genotypes: str, fittings: list[Fitting], paths: Paths) -> list[str]:
        found = (paths.where(genotypes=genotypes, **each.keys).eqtl_fits for each in fittings)
        return [path for packs in found for path in packs]

    def _genotype_set(self, source: GenotypeSource) -> GenotypeSet:
        bare = replace(source, blocks="", phenotypes=None)
        name = key(source.name, bare, self.settings.chromosomes)
        if name not in self.genotypes:
            files = [file for part in source.parts.values() for file in genotype_files(part)]
            self.genotypes[name] = GenotypeSet(name, bare, files)
        return self.genotypes[name]

    def _add_reference(self, name: str) -> GenotypeSet:
        source = self.settings.genotypes[name]
        return self._matrices(source) if source.matrices else self._genotype_set(source)

    def _add_mixture(self, members: list[GenotypeSet]) -> GenotypeSet:
        label = " + ".join(each.source.name for each in members)
        name = key(label, [each.key for each in members])
        source = GenotypeSource(label, {}, members[0].source.build, "")
        files = [file for each in members for file in each.files]
        return self.genotypes.setdefault(name, GenotypeSet(name, source, files, None, members))

    def _add_layout(self, *references: str) -> Design:
        """Returns the design that has no panels yet. A mixture has its first reference's blocks."""
        settings, members = self.settings, list(map(self.reference, references))
        genotypes = self._add_mixture(members) if members[1:] else members[0]
        source = settings.genotypes[references[0]]
        n_blocks = n_packs = count_blocks(source.blocks, source.build, settings.chromosomes)
        if settings.jobs_per_step:
            worthwhile = (
                n_blocks // _LEAST_BLOCKS_PER_JOB,
                genotypes.size // _GENOTYPE_BYTES_PER_JOB,
            )
            n_packs = min(n_blocks, settings.jobs_per_step, max(2, *worthwhile))
        blocks = source.blocks
        if published_blocks(blocks, source.build):
            blocks = self.paths.where(name=blocks.upper(), build=source.build).published_blocks
        elif blocks == AUTO_BLOCKS:
            blocks = self.paths.where(genotypes=members[0].key).cut_blocks
        return Design("", genotypes, blocks, [], n_blocks, n_packs)

    def _matrices(self, source: GenotypeSource) -> GenotypeSet:
        chromosomes, traits = self.settings.chromosomes, self.settings.traits
        found = find_matrices(source.parts["all"], chromosomes)
        gwas: Any = None
        if not has_frequencies(found) and source.frequencies in traits:
            trait = traits[source.frequencies]
            gwas = next(
                own.source for own in trait.parts or [trait] if own.genotypes == source.name
            )
        bare = replace(source, blocks="", frequencies=None)
        name = key(source.name, bare, chromosomes, gwas)
        return self.genotypes.setdefault(name, GenotypeSet(name, bare, matrix_paths(found), gwas))

    def _add_trait(self, trait: Trait) -> Analysis:
        settings, layout = self.settings, self._layout(*trait.references)
        genotypes, source = layout.genotypes, trait.source
        panels = [file for name in sorted(trait.panels) for file in self._panel_keys[name]]
        tissues = [self.panels[file].tissue for file in panels]
        # Tissues that only the files name are checked once those are read.
        if None not in tissues:
            check_tissue(trait.tissue, list(filter(None, tissues)))
        shared = (genotypes.key, layout.n_packs)
        fittings = [self._fittings[name] for name in sorted(trait.panels)]
        homes = [self.reference(settings.home(name, trait)) for name in sorted(trait.panels)]
        of_panels = panels, settings.genes, fittings, [home.key for home in homes]
        design_key = key(trait.genotypes, *shared, layout.blocks, *of_panels)
        design = replace(layout, key=design_key, panels=panels, fittings=fittings, homes=homes)
        design = self.designs.setdefault(design_key, design)
        # Adds their genotypes to the plan.
        self.donors_of(design)
        label = source.phenotype if isinstance(source, PhenotypeSource) else trait.name
        structure, trained = None, []
        if isinstance(source, PhenotypeSource):
            structure = self._add_structure(genotypes, source.structure)
            trained = [file for file in panels if self.panels[file].donors]
        parts = list(map(self._add_part, trait.parts))
        study_key = key(label, *shared, source, trained, trait.shares)
        study = self.studies.setdefault(
            study_key, Study(study_key, trait, genotypes, layout.n_packs, structure, trained, parts)
        )
        analysis_key = key(trait.name, design_key, study_key, settings.fine_map_mhc)
        return Analysis(analysis_key, trait, design, study)

    def _add_part(self, part: Trait) -> Study:
        genotypes = self.reference(part.genotypes)
        name = key(part.name, genotypes.key, part.source)
        return self.studies.setdefault(name, Study(name, part, genotypes, 1))

    def _add_structure(
        self, genotypes: GenotypeSet, settings: StructureSettings
    ) -> CohortStructure:
        name = key(genotypes.source.name, genotypes.key, settings)
        n_shares = 1 + genotypes.size // _GENOTYPE_BYTES_PER_KINSHIP_JOB
        n_shares = min(n_shares, self.settings.jobs_per_step or _MOST_KINSHIP_JOBS)
        return self.structures.setdefault(
            name, CohortStructure(name, genotypes, settings, n_shares)
        )

    def keys_for(self, wildcards: dict[str, str]) -> dict[str, Any]:
        """All the keys that follow from a job's wildcards."""
        things: dict[str, dict[str, Any]] = {
            "trait": self.traits,
            "analysis": self.analyses,
            "design": self.designs,
            "study": self.studies,
            "structure": self.structures,
            "genotypes": self.genotypes,
        }
        found = [things[name][v].keys for name, v in wildcards.items() if v in things.get(name, ())]
        shared = {"outdir": self.outdir_key, "annotation": self.annotation_key}
        return shared | (found[0] if found else {}) | wildcards

    @cached_property
    def has_gene_inputs(self) -> bool:
        """Whether the gene step needs more than the table of genes that the windows have."""
        own = self.settings
        with_cds = "joint" in own.methods and own.genes and has_features(own.genes)
        return bool(own.signal_traits or own.gene_sets or own.coding or with_cds)

    def gene_scores(self, trait: str) -> list[str]:
        own = self.settings.signal_traits.get(trait) or self.settings.traits[trait]
        return own.gene_scores

    def kind(self, analysis: Analysis) -> str:
        if not analysis.study.is_cohort:
            return "studies" if analysis.study.parts else "sumstats"
        return "binary" if analysis.trait.source in self._binary else "quantitative"

    def methods_for(self, kind: str) -> list[str]:
        kind = "sumstats" if kind == "studies" else kind
        return [name for name in self.settings.methods if kind in find_method(name).trait_kinds]

    def methods_of(self, analysis: Analysis) -> list[str]:
        return self.methods_for(self.kind(analysis))

    def options(self, method: str, analysis: Analysis) -> dict[str, Any]:
        section: Any = getattr(self.settings, method, None)
        own = {name: getattr(analysis.trait, name) for name in find_method(method).trait_options}
        return (asdict(section) if is_dataclass(type(section)) else {}) | own

    def given_priors(self, method: str, analysis: Analysis) -> str | None:
        takes_them = getattr(find_method(method), "priors_file", None) == "priors.json"
        return analysis.trait.priors if takes_them else None

    def method_keys(self, method: str, analysis: Analysis) -> dict[str, str]:
        given = self.given_priors(method, analysis)
        return {
            "method": method,
            "options": digest(self.options(method, analysis), find_method(method).constants),
            "priors": digest(Path(given).read_bytes().hex()) if given else "learned",
        }

    def trait_files(self, trait: str, paths: Paths | None = None) -> dict[str, Any]:
        """What the cache holds of a trait, and whether its LD is `in_sample`."""
        at = (paths or self.paths).where(**self.keys_for({"trait": trait}))
        if trait in self.settings.signal_traits:
            return at.named("gene_frames")
        analysis = self.traits[trait]
        files = at.named("models", "block_table", "variants", "tissues", "manifest", "windows")
        files |= at.named("gene_table", "heavy", "transfers")
        files |= analysis.design.of_panels(paths or self.paths, "panel_values")
        files |= at.named("thinning", "z", "twas", "backgrounds", "frames", "gene_frames")
        if analysis.study.is_cohort:
            files |= at.named("null_scores", "fitted_scores")
        else:
            files |= at.named("sampling")
        for name in self.methods_of(analysis):
            own = at.where(**self.method_keys(name, analysis))
            files[f"{name}_fits"] = files[f"{name}_results"] = own.fits
            if issubclass(find_method(name), LearningMethod):
                files |= {f"{name}_results": own.posteriors, f"{name}_priors": own.priors}
        return files | {"in_sample": analysis.study.is_cohort}

    def report_settings(self, trait: str) -> dict[str, Any]:
        if own := self.settings.signal_traits.get(trait):
            return {
                "trait": trait,
                "build": own.build or "",
                "fdr": self.settings.fdr,
                "methods": [],
            }
        analysis = self.traits[trait]
        build, methods = analysis.design.genotypes.source.build, self.methods_of(analysis)
        return {"trait": trait, "build": build, "fdr": self.settings.fdr, "methods": methods}

    def published(self, kind: str) -> list[str]:
        """The files that the tables' job writes for a trait of this kind."""
        methods = list(map(find_method, self.methods_for(kind)))
        tables = ["twas", "blocks", "imputed"]
        tables += [table for each in methods for table in each.tables if table != "signals"]
        priors = [each.priors_file for each in methods if issubclass(each, LearningMethod)]
        tables += ["studies"] * (kind == "studies" and "joint" in self.settings.methods)
        gwas = [] if kind in ("sumstats", "studies") else ["gwas.tsv.gz"]
        return [*(f"{name}.tsv" for name in tables), *priors, *gwas]

    def gene_tables(self, of_signals: bool) -> list[str]:
        """The files that the gene step writes, for a trait of published signals or any other."""
        tables = ["genes", "qc"]
        if of_signals or "joint" in self.settings.methods:
            tables += [
                "calls",
                "signals",
                "candidates",
                *["gene_sets"] * bool(self.settings.gene_sets),
                *["eqtl_effects"] * (not of_signals),
            ]
        return [*(f"{name}.tsv" for name in tables), "methods.md"]

    def tables_of(self, trait: str) -> list[str]:
        if trait in self.settings.signal_traits:
            return self.gene_tables(of_signals=True)
        return [*self.gene_tables(of_signals=False), *self.published(self.kind(self.traits[trait]))]

    def copies(self, trait: str, paths: Paths) -> dict[str, str]:
        """Those of the published files that are copied from the cache."""
        analysis = self.traits[trait]
        at = paths.where(**analysis.keys)
        copies = {"gwas.tsv.gz": at.gwas} if analysis.study.is_cohort else {}
        for name in self.methods_of(analysis):
            if issubclass(method := find_method(name), LearningMethod):
                copies[method.priors_file] = at.where(**self.method_keys(name, analysis)).priors
        return copies

    @cached_property
    def _binary(self) -> list[PhenotypeSource]:
        """Read only when asked, and once for all the traits of a table."""
        from twasflow.io.phenotypes.read import binary_sources

        sources = [trait.source for trait in self.settings.traits.values()]
        return binary_sources([each for each in sources if isinstance(each, PhenotypeSource)])

    @cached_property
    def weight_tables(self) -> dict[str, tuple[GenotypeSet, list[str], list[Fitting]]]:
        """By its path in the results: the genotypes, panel files and training of each table."""
        tables = {}
        for analysis in self.traits.values():
            for panel in analysis.trait.panels:
                home = self.settings.home(panel, analysis.trait)
                genotypes, on = self.reference(home), file_name(home)
                is_trained = self.settings.panels[panel][0].kind != "weights"
                own = (
                    genotypes,
                    self._panel_keys[panel],
                    [self._fittings[panel]] if is_trained else [],
                )
                tables[f"weights/{on}/{file_name(panel)}"] = own
                if is_trained and tables.setdefault(f"trained/{file_name(panel)}", own) != own:
                    tables[f"trained/{file_name(panel)}.{on}"] = own
        return tables
