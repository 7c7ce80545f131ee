"""Writes the input files that the chosen runs lack. None is rewritten, so the cache stays valid."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.calibration.layout import Layout
from benchmarks.calibration.scenarios import (
    CAUSAL_TISSUES,
    TISSUES,
    GeneDesign,
    PanelDesign,
    Scenario,
    TraitSet,
)
from twasflow.errors import InputError
from twasflow.io.blocks import read_blocks
from twasflow.io.store import atomic, read_json, write_json
from twasflow.simulate.expression import Expression, simulate_expression
from twasflow.simulate.genes import ANNOTATION_COLUMNS, place_genes
from twasflow.simulate.gwas import drop_variants, run_gwas
from twasflow.simulate.haplotypes import simulate_founders
from twasflow.simulate.mosaic import Population, drift, make_population
from twasflow.simulate.plink import Sample, write_sample
from twasflow.simulate.real import read_founders
from twasflow.simulate.seeds import stream
from twasflow.simulate.tables import write_config, write_table
from twasflow.simulate.training import train_panel
from twasflow.simulate.traits import choose_causes, draw_phenotype, genetic_values

REFERENCE_PEOPLE = 500
MISSING_SHARE = 0.1
DRIFT_CONCENTRATION = 0.25
DRIFT_SHORTENING = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Design:
    """What all the runs in one working directory have in common."""

    genotypes: str | None
    blocks: str | None
    build: str
    chromosomes: list[str]
    blocks_per_chromosome: int
    population_seed: int
    people: int
    causal_pairs: int


class InputWriter:
    def __init__(self, layout: Layout, design: Design) -> None:
        self.layout = layout
        self.design = design
        self.expression = cache(self._simulate_expression)

    def write(self, runs: Sequence[tuple[Scenario, str]]) -> None:
        self._check_design()
        for scenario, mode in runs:
            self._write_panel(scenario.panel)
            self._write_traits(scenario.traits)
            if mode == "sumstats":
                self._write_sample(self._reference(scenario))
            config = self._config(scenario, mode)
            write_config(self.layout.config(scenario, mode), config)
        self._write_sumstats({run.traits: None for run, mode in runs if mode == "sumstats"})

    @cached_property
    def population(self) -> Population:
        design = self.design
        if design.genotypes is None:
            rng = stream(design.population_seed, "founders")
            founders, blocks = simulate_founders(
                design.chromosomes, design.blocks_per_chromosome, rng
            )
            if not self.layout.blocks.exists():
                write_table(self.layout.blocks, blocks)
        else:
            read_blocks(design.blocks, design.chromosomes)
            founders = read_founders(design.genotypes, design.chromosomes)
            if not self.layout.blocks.exists():
                with atomic(self.layout.blocks) as partial:
                    shutil.copyfile(design.blocks, partial)
        write_json(self._design_path, asdict(design))
        return make_population(founders)

    def _simulate_expression(self, design: GeneDesign) -> Expression:
        founders, rng = self.population.founders, stream(self.layout.seed, "expression")
        blocks = read_blocks(self.layout.blocks, self.design.chromosomes)
        genes = place_genes(founders, design.per_block * len(blocks), rng, design.clustered)
        if not self.layout.genes(design).exists():
            write_table(self.layout.genes(design), genes[ANNOTATION_COLUMNS])
        return simulate_expression(founders, genes, TISSUES, rng, design.even_eqtls)

    @property
    def _design_path(self) -> Path:
        return self.layout.population / "design.json"

    def _check_design(self) -> None:
        if not self._design_path.exists():
            return
        for key, earlier in read_json(self._design_path).items():
            if getattr(self.design, key) != earlier:
                raise InputError(
                    f"{self.layout.workdir} was simulated with --{key.replace('_', '-')} "
                    f"{earlier}: give the same again, or another --workdir."
                )

    def _people(self, traits: TraitSet) -> int:
        return round(traits.size * self.design.people)

    def _cohort(self, traits: TraitSet) -> Sample:
        """A smaller GWAS is the first people of the baseline's cohort."""
        people = max(self._people(traits), self.design.people)
        return Sample(self.layout.population / f"cohort{people}", people)

    def _reference(self, scenario: Scenario) -> Sample:
        return Sample(self.layout.population / scenario.reference, REFERENCE_PEOPLE)

    def _write_sample(self, sample: Sample) -> None:
        if sample.bed.exists():
            return
        log.info("Drawing %s", sample.prefix.name)
        population, rng = self.population, stream(self.design.population_seed, sample.prefix.name)
        if sample.prefix.name == "drifted_reference":
            population = drift(population, DRIFT_CONCENTRATION, DRIFT_SHORTENING, rng)
        write_sample(sample, population, rng)

    def _write_panel(self, design: PanelDesign) -> None:
        if self.layout.weights(design).exists():
            return
        log.info("Training the panel %s", design.name)
        rng = stream(self.layout.seed, "panel", design.study)
        expression = self.expression(design.genes)
        panel = train_panel(self.population, expression, design.tissues, design.training, rng)
        write_table(self.layout.models(design), panel.models)
        write_table(self.layout.weights(design), panel.weights)

    def _write_traits(self, traits: TraitSet) -> None:
        if self.layout.phenotypes(traits).exists():
            return
        cohort, people = self._cohort(traits), self._people(traits)
        self._write_sample(cohort)
        log.info("Drawing the traits of %s", traits.name)
        architecture = traits.architecture(self.design.people, self.design.causal_pairs)
        eligible = np.isin(TISSUES, CAUSAL_TISSUES)
        founders, expression = self.population.founders, self.expression(traits.genes)
        streams = {name: stream(self.layout.seed, name) for name in self.layout.trait_names(traits)}
        causes = [
            choose_causes(name, founders, expression, eligible, architecture, rng)
            for name, rng in streams.items()
        ]
        phenotypes = {
            name: draw_phenotype(values[:people], traits.case_share, streams[name])
            for name, values in zip(streams, genetic_values(cohort, causes), strict=True)
        }
        write_table(self.layout.truth(traits), pd.concat([cause.truth for cause in causes]))
        table = pd.DataFrame({"IID": cohort.ids[:people], **phenotypes})
        write_table(self.layout.phenotypes(traits), table)

    def _write_sumstats(self, trait_sets: dict[TraitSet, None]) -> None:
        due: dict[Sample, dict[Path, np.ndarray]] = {}
        for traits in trait_sets:
            phenotypes = pd.read_csv(self.layout.phenotypes(traits), sep="\t")
            for name in self.layout.trait_names(traits):
                if not (path := self.layout.sumstats(traits, name)).exists():
                    due.setdefault(self._cohort(traits), {})[path] = phenotypes[name].to_numpy()
        for cohort, values in due.items():
            log.info("Testing %d traits in %s", len(values), cohort.prefix.name)
            tables = run_gwas(cohort, self.population.founders.variants, list(values.values()))
            for path, gwas in zip(values, tables, strict=True):
                rng = stream(self.layout.seed, "missing", path.name)
                write_table(path, drop_variants(gwas, MISSING_SHARE, rng))

    def _config(self, scenario: Scenario, mode: str) -> dict[str, Any]:
        layout, traits = self.layout, scenario.traits
        sample = self._cohort(traits) if mode == "cohort" else self._reference(scenario)
        key, names = sample.prefix.name, layout.trait_names(traits)
        source = {
            "genotypes": str(sample.prefix),
            "build": self.design.build,
            "blocks": str(layout.blocks),
        }
        if mode == "cohort":
            study = {
                "cohorts": {key: source | {"phenotypes": str(layout.phenotypes(traits))}},
                "traits": {name: {"cohort": key} for name in names},
            }
        else:
            study = {
                "references": {key: source},
                "traits": {
                    name: {"sumstats": str(layout.sumstats(traits, name))} for name in names
                },
            }
        return {
            "outdir": str(layout.results(scenario, mode)),
            "cachedir": str(layout.workdir / "cache"),
            "chromosomes": [int(c) if c.isdigit() else c for c in self.design.chromosomes],
            "genes": str(layout.genes(traits.genes)),
            "panels": {"eqtl": {"weights": str(layout.weights(scenario.panel))}},
            **study,
            # Many causal genes have no GWAS hit, and FOCUS must get its chance at them too.
            "focus": {"models": "all", "max_causal": 3, "gwas_p": 1.0},
            "jobs_per_step": 1,
        }
