"""Writes the input files that the chosen runs lack. None is rewritten, so caches stay valid."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property, lru_cache

import numpy as np
import pandas as pd

from benchmarks.calibration.layout import Layout
from benchmarks.calibration.scenarios import TISSUES, GeneDesign, PanelDesign, Scenario
from benchmarks.simulation.copies import lay_out
from benchmarks.simulation.drift import drift
from benchmarks.simulation.eqtls import write_eqtls
from benchmarks.simulation.expression import simulate_expression
from benchmarks.simulation.files import BARE_COLUMNS
from benchmarks.simulation.real import read_founders
from benchmarks.simulation.zscores import draw_z
from twasflow.errors import InputError
from twasflow.io.blocks import read_blocks
from twasflow.io.store import read_json, write_json
from twasflow.simulate.donors import SimulatedDonors, recruit_donors, write_donors
from twasflow.simulate.expression import TrueExpression, simulate_shared_expression
from twasflow.simulate.genes import ANNOTATION_COLUMNS, CODING, place_genes
from twasflow.simulate.gwas import drop_variants
from twasflow.simulate.haplotypes import simulate_founders
from twasflow.simulate.mosaic import Population, draw, make_population
from twasflow.simulate.plink import write_genotypes, write_sample
from twasflow.simulate.seeds import stream
from twasflow.simulate.tables import write_table
from twasflow.simulate.training import train_panel
from twasflow.simulate.traits import (
    Causes,
    choose_causes,
    draw_phenotype,
    effect_for_z,
    genetic_values,
)

GWAS_PEOPLE = 300_000
# Where eQTLs are untyped, so is this share of all variants. Direct effects are drawn from them.
OTHER_UNTYPED_SHARE = 0.02

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Design:
    """What all the runs in one working directory have in common."""

    seed: int
    genotypes: str | None
    blocks: str | None
    chromosomes: list[str]
    blocks_per_chromosome: int
    copies: int


class InputWriter:
    def __init__(self, layout: Layout, design: Design) -> None:
        self.layout = layout
        self.design = design
        self.expression = cache(self._simulate_expression)
        self._recruited = lru_cache(maxsize=1)(self._recruit)

    def write(self, runs: Sequence[tuple[Scenario, str]]) -> None:
        self._check_design()
        for scenario, form in runs:
            self._write_panel(scenario.panel, form)
            self._write_sample(scenario)
            self._write_trait(scenario)

    def _check_design(self) -> None:
        if not self.layout.design.exists():
            return
        for key, earlier in read_json(self.layout.design).items():
            if getattr(self.design, key) != earlier:
                raise InputError(
                    f"{self.layout.workdir} was simulated with --{key.replace('_', '-')} "
                    f"{earlier}: give the same again, or another --workdir."
                )

    def _stream(self, *labels: object) -> np.random.Generator:
        return stream(self.design.seed, *labels)

    @cached_property
    def _genome(self) -> tuple[Population, pd.DataFrame]:
        design = self.design
        if design.genotypes is None:
            founders, blocks = simulate_founders(
                design.chromosomes, design.blocks_per_chromosome, self._stream("founders")
            )
        else:
            listed = read_blocks(design.blocks, design.chromosomes)
            rows = [(block.chrom, block.start, block.stop) for block in listed]
            blocks = pd.DataFrame(rows, columns=["chr", "start", "stop"])
            founders = read_founders(design.genotypes, design.chromosomes)
        population, blocks = lay_out(make_population(founders), blocks, design.copies)
        if not self.layout.blocks.exists():
            write_table(self.layout.blocks, blocks)
        write_json(self.layout.design, asdict(design))
        return population, blocks

    @property
    def population(self) -> Population:
        return self._genome[0]

    @property
    def blocks(self) -> int:
        return len(self._genome[1])

    def _simulate_expression(self, design: GeneDesign) -> TrueExpression:
        founders, rng = self.population.founders, self._stream("expression", design.name)
        count, tissues = design.per_block * self.blocks, TISSUES[: design.tissues]
        genes = place_genes(founders, count, rng, design.clustered, design.cis_distance)
        if not self.layout.genes(design).exists():
            write_table(self.layout.genes(design), genes[ANNOTATION_COLUMNS])
        if design.eqtls == "shared":
            return simulate_shared_expression(founders, genes, tissues, rng)
        return simulate_expression(founders, genes, tissues, rng, even=design.eqtls == "even")

    def _typed(self, panel: PanelDesign) -> np.ndarray:
        count, rng = len(self.population.founders.variants), self._stream("untyped")
        if not panel.untyped_share:
            return np.ones(count, bool)
        untyped_share = np.full(count, OTHER_UNTYPED_SHARE)
        untyped_share[self.expression(panel.genes).active_eqtls] = panel.untyped_share
        return rng.random(count) >= untyped_share

    def _recruit(self, genes: GeneDesign, tissues: tuple[tuple[str, int], ...]) -> SimulatedDonors:
        rng = self._stream("donors", genes.name, tissues)
        return recruit_donors(self.population, self.expression(genes), dict(tissues), rng)

    def _donors(self, panel: PanelDesign) -> SimulatedDonors:
        donors = self._recruited(panel.genes, tuple(panel.tissues.items()))
        measured = self._stream("measured").random(len(donors.measured)) >= panel.left_out_share
        return replace(donors, typed=self._typed(panel), measured=measured)

    def _write_panel(self, design: PanelDesign, form: str) -> None:
        if not self.layout.models(design).exists():
            log.info("Training the panel %s", design.name)
            panel = train_panel(self._donors(design), design.training, self._stream("training"))
            write_table(self.layout.panel(design, "weights"), panel.weights)
            write_table(self.layout.panel(design, "bare"), panel.weights[BARE_COLUMNS])
            write_table(self.layout.models(design), panel.models)
        if form == "expression" and not self.layout.panel(design, form).exists():
            write_donors(self.layout.panel(design, form).parent, self._donors(design))
        if not self.layout.panel(design, form).exists():
            log.info("Testing the eQTLs of %s", design.name)
            write_eqtls(self.layout.panel(design, form), self._donors(design))

    def _write_sample(self, scenario: Scenario) -> None:
        sample = self.layout.sample(scenario)
        if sample.bed.exists():
            return
        log.info("Drawing %s", sample.prefix.name)
        population, rng = self.population, self._stream("sample", scenario.ld.name)
        if scenario.ld.drift:
            population = drift(population, *scenario.ld.drift, rng)
        if scenario.panel.untyped_share:
            typed, genotypes = self._typed(scenario.panel), draw(population, sample.people, rng)
            write_genotypes(sample, population.founders.variants[typed], [genotypes[typed]])
        else:
            write_sample(sample, population, rng)

    def _write_trait(self, scenario: Scenario) -> None:
        if self.layout.trait(scenario).exists():
            return
        trait, rng = scenario.trait, self._stream("trait", scenario.trait.name)
        log.info("Drawing the trait %s", trait.name)
        if scenario.ld.is_cohort:
            cohort = self.layout.sample(scenario)
            causes = self._causes(scenario, effect_for_z(1, cohort.people, trait.case_share), rng)
            values = draw_phenotype(genetic_values(cohort, [causes])[0], trait.case_share, rng)
            table = pd.DataFrame({"IID": cohort.ids, "trait": values})
        else:
            causes = self._causes(scenario, 1, rng)
            z = draw_z(self.population, causes.effects, rng).astype(np.float32)
            table = self.population.founders.variants.rename(columns={"id": "rsid"})
            table = table.assign(z=z, n=GWAS_PEOPLE)[self._typed(scenario.panel)]
            table = drop_variants(table, trait.missing_share, rng)
        write_table(self.layout.truth(scenario), causes.truth)
        write_table(self.layout.trait(scenario), table)

    def _causes(self, scenario: Scenario, unit: float, rng: np.random.Generator) -> Causes:
        trait, panel = scenario.trait, scenario.panel
        expression = self.expression(panel.genes)
        genes, tissues = expression.genes, expression.tissues
        of_type = np.where(genes["gene_type"] == CODING, 1, panel.genes.noncoding_odds)
        odds = np.outer(of_type, np.arange(len(tissues)) < panel.genes.causal_tissues)
        if trait.only_genes_with_a_model:
            models = pd.read_csv(self.layout.models(panel), sep="\t", index_col=["gene", "tissue"])
            pairs = pd.MultiIndex.from_product([genes["gene_id"], tissues])
            odds *= pairs.isin(models.index).reshape(odds.shape)
        typed = self._typed(panel)
        share = np.where(typed, 1 - panel.untyped_share, panel.untyped_share)
        variant_odds = share / np.where(typed, typed.sum(), (~typed).sum())
        architecture, founders = trait.architecture(self.blocks, unit), self.population.founders
        return choose_causes(
            trait.name, founders, expression, odds, architecture, rng, variant_odds
        )
