"""Where one seed's files are."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.calibration.scenarios import GeneDesign, PanelDesign, Scenario
from twasflow.simulate.plink import Sample

PANEL_FILES = {"eqtls": "eqtls.parquet", "weights": "weights.tsv", "bare": "bare.tsv"}
PANEL_FILES["expression"] = "expression"


@dataclass(frozen=True)
class Layout:
    workdir: Path

    @property
    def inputs(self) -> Path:
        return self.workdir / "inputs"

    @property
    def design(self) -> Path:
        return self.inputs / "design.json"

    @property
    def blocks(self) -> Path:
        return self.inputs / "blocks.bed"

    def genes(self, design: GeneDesign) -> Path:
        return self.inputs / f"genes.{design.name}.tsv"

    def panel(self, design: PanelDesign, form: str) -> Path:
        return self.inputs / "panels" / design.name / PANEL_FILES[form]

    def models(self, design: PanelDesign) -> Path:
        return self.panel(design, "weights").with_name("models.tsv")

    def sample(self, scenario: Scenario) -> Sample:
        name = scenario.ld.name + ("_untyped" if scenario.panel.untyped_share else "")
        return Sample(self.inputs / "genotypes" / name, scenario.ld.people)

    def trait(self, scenario: Scenario) -> Path:
        """Summary statistics, or a cohort's phenotype."""
        return self.inputs / "traits" / f"{scenario.trait.name}.tsv"

    def truth(self, scenario: Scenario) -> Path:
        return self.trait(scenario).with_suffix(".truth.tsv")

    @property
    def runs(self) -> Path:
        return self.workdir / "runs"

    def run(self, form: str, scenario: Scenario) -> Path:
        """Scenarios run together if one config can hold them: it has one table of genes."""
        group = scenario.name if scenario.ld.is_cohort else scenario.panel.genes.name
        return self.runs / f"{group}.{form}"

    def results(self, form: str, scenario: Scenario) -> Path:
        return self.run(form, scenario) / "results" / scenario.name
