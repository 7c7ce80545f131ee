"""An eQTL study: its donors' genotypes and expression."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from twasflow.simulate.expression import TrueExpression
from twasflow.simulate.mosaic import Population, draw
from twasflow.simulate.plink import Sample, write_genotypes
from twasflow.simulate.tables import write_table

# Further people, in whom trained models are scored.
HELD_OUT_PEOPLE = 300


@dataclass(frozen=True)
class SimulatedDonors:
    variants: pd.DataFrame
    expression: TrueExpression
    # Each measured tissue's size. Its donors are the first people; the last are held out.
    people: dict[str, int]
    # Variants x people.
    genotypes: np.ndarray
    # The variants that the study has, and the genes.
    typed: np.ndarray
    measured: np.ndarray
    seed: int

    def by_size(self) -> dict[int, np.ndarray]:
        """The tissues of each sample size, from the smallest."""
        sizes = np.array(list(self.people.values()))
        return {int(size): np.flatnonzero(sizes == size) for size in np.unique(sizes)}

    def cis(self, gene: int) -> np.ndarray:
        genes = self.expression.genes
        first, stop = genes.at[gene, "cis_first"], genes.at[gene, "cis_stop"]
        return first + np.flatnonzero(self.typed[first:stop])

    def levels(self, gene: int) -> tuple[np.ndarray, np.ndarray]:
        """Tissues x people: the genetic and the observed expression, the same at every call."""
        truth = self.expression
        tissues = [truth.tissues.index(tissue) for tissue in self.people]
        eqtls = self.genotypes[truth.eqtls[gene, tissues]].astype(np.float32)
        genetic = (truth.effects[gene, tissues, None].astype(np.float32) @ eqtls)[:, 0]
        noise = np.random.default_rng([self.seed, gene]).standard_normal(genetic.shape, np.float32)
        noise *= np.sqrt(1 - truth.heritability[gene, tissues, None])
        return genetic, genetic + noise


def recruit_donors(
    population: Population,
    expression: TrueExpression,
    people: Mapping[str, int],
    rng: np.random.Generator,
) -> SimulatedDonors:
    genotypes = draw(population, max(people.values()) + HELD_OUT_PEOPLE, rng)
    typed, measured = np.ones(len(genotypes), bool), np.ones(len(expression.genes), bool)
    seed = int(rng.integers(2**32))
    variants = population.founders.variants
    return SimulatedDonors(variants, expression, dict(people), genotypes, typed, measured, seed)


def write_donors(
    folder: Path, donors: SimulatedDonors, tissues: Collection[str] | None = None
) -> None:
    """donors.bed and its kin, and expression/TISSUE.bed with a column for each donor."""
    sample = Sample(folder / "donors", max(donors.people.values()))
    genotypes = donors.genotypes[donors.typed, : sample.people]
    write_genotypes(sample, donors.variants[donors.typed], [genotypes])
    genes = donors.expression.genes[donors.measured]
    observed = np.array([donors.levels(gene)[1] for gene in genes.index])
    places = {"#chr": genes["chrom"], "start": genes["start"] - 1, "end": genes["start"]}
    places = pd.DataFrame(places | {"phenotype_id": genes["gene_id"]})
    for number, (tissue, people) in enumerate(donors.people.items()):
        if tissues and tissue not in tissues:
            continue
        levels = pd.DataFrame(observed[:, number, :people], genes.index, sample.ids[:people])
        write_table(folder / "expression" / f"{tissue}.bed", places.join(levels.round(4)))
