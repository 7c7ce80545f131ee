"""Where a calibration's files are. All runs share the population and the workflow's cache."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.calibration.scenarios import GeneDesign, PanelDesign, Scenario, TraitSet


@dataclass(frozen=True)
class Layout:
    workdir: Path
    seed: int
    traits: int

    @property
    def population(self) -> Path:
        return self.workdir / "population"

    @property
    def blocks(self) -> Path:
        return self.population / "blocks.bed"

    def genes(self, design: GeneDesign) -> Path:
        return self.study.parent / f"genes.{design.name}.tsv"

    @property
    def study(self) -> Path:
        return self.workdir / f"seed{self.seed}" / f"traits{self.traits}"

    def weights(self, panel: PanelDesign) -> Path:
        return self.study.parent / "panels" / f"{panel.name}.tsv"

    def models(self, panel: PanelDesign) -> Path:
        return self.weights(panel).with_suffix(".models.tsv")

    def trait_names(self, traits: TraitSet) -> list[str]:
        return [f"{traits.name}_{number}" for number in range(1, self.traits + 1)]

    def phenotypes(self, traits: TraitSet) -> Path:
        return self.study / "inputs" / traits.name / "phenotypes.tsv"

    def truth(self, traits: TraitSet) -> Path:
        return self.phenotypes(traits).with_name("truth.tsv")

    def sumstats(self, traits: TraitSet, name: str) -> Path:
        return self.phenotypes(traits).with_name(f"{name}.sumstats.tsv")

    def config(self, scenario: Scenario, mode: str) -> Path:
        return self.study / "configs" / f"{scenario.name}.{mode}.yaml"

    def results(self, scenario: Scenario, mode: str) -> Path:
        return self.study / "results" / f"{scenario.name}.{mode}"
