"""A genome with prediction models and causal effects, of a real study's size and cheap to make.

All chromosomes descend from one set of founder haplotypes. Weights are drawn, not trained.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from twasflow.simulate.founders import Founders
from twasflow.simulate.genes import place_genes
from twasflow.simulate.haplotypes import simulate_founders
from twasflow.simulate.mosaic import Population, make_population

FULL_CHROMOSOMES, FULL_BLOCKS, FULL_VARIANTS = 22, 1700, 1_200_000
MODELS_PER_BLOCK, GENES_PER_BLOCK, RISK_SHARE = 120_000 / 1700, 16_000 / 1700, 300 / 1700
BLOCK_BASES = 1_650_000
# As in FUSION's GTEx and YFS panels, where a model has 165 weights on average: a third weigh
# every variant within 500 kb, and most of the rest a dozen or so.
CIS_BASES = 500_000
DENSE_SHARE, ONE_VARIANT_SHARE, MEDIAN_SPARSE_WEIGHTS = 0.36, 0.15, 12
# The variance of each variant's own small effect, on the scale of z.
POLYGENIC_VARIANCE = 0.015


@dataclass(frozen=True)
class Genome:
    # Of one chromosome; every other is a copy under other names.
    population: Population
    variants: pd.DataFrame
    blocks: pd.DataFrame
    # gene, tissue, chrom, start, stop, r2, and the cis variants as rows cis_first to cis_stop.
    models: pd.DataFrame
    # Models by variants, on standardised genotypes.
    weights: sparse.csr_array
    # Its variants, as a multiple of HapMap3's.
    density: int

    @property
    def chromosomes(self) -> list[str]:
        return list(self.variants["chrom"].unique())

    def population_of(self, chrom: str) -> Population:
        variants = self.variants[self.variants["chrom"] == chrom].reset_index(drop=True)
        founders = replace(self.population.founders, variants=variants)
        return replace(self.population, founders=founders)


def make_genome(
    n_blocks: int,
    n_tissues: int,
    rng: np.random.Generator,
    density: int = 1,
    least_chromosomes: int = 1,
) -> Genome:
    count = max(least_chromosomes, round(FULL_CHROMOSOMES * n_blocks / FULL_BLOCKS))
    spacing = BLOCK_BASES * FULL_BLOCKS // (FULL_VARIANTS * density)
    founders, blocks = simulate_founders(["1"], -(-n_blocks // count), rng, BLOCK_BASES, spacing)
    names = [str(number) for number in range(1, count + 1)]
    variants = pd.concat([founders.variants.assign(chrom=c) for c in names], ignore_index=True)
    variants["id"] = "rs" + (variants.index + 900_000_001).astype(str)
    blocks = pd.concat([blocks.assign(chr=f"chr{c}") for c in names], ignore_index=True)
    models = _place_models(replace(founders, variants=variants), len(blocks), n_tissues, rng)
    weights = _draw_weights(models, len(variants), density, rng)
    return Genome(make_population(founders), variants, blocks, models, weights, density)


def _place_models(
    founders: Founders, n_blocks: int, n_tissues: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Some genes have a model in most tissues, and many in one or two."""
    genes = place_genes(founders, round(GENES_PER_BLOCK * n_blocks), rng)
    positions = founders.variants["pos"].to_numpy()
    for chrom, rows in founders.chromosome_rows().items():
        on = genes["chrom"] == chrom
        bounds = np.add.outer(genes.loc[on, "start"].to_numpy(), [-CIS_BASES, CIS_BASES])
        genes.loc[on, ["cis_first", "cis_stop"]] = rows.start + positions[rows].searchsorted(bounds)
    middle = (genes["cis_first"] + genes["cis_stop"]) // 2
    genes["eqtl"] = middle + rng.integers(-30, 30, len(genes))
    luck = rng.exponential(size=(len(genes), n_tissues)) / rng.exponential(size=(len(genes), 1))
    chosen = np.sort(np.argsort(luck, axis=None)[: round(MODELS_PER_BLOCK * n_blocks)])
    models = genes.iloc[chosen // n_tissues].reset_index(drop=True)
    return models.rename(columns={"gene_id": "gene"}).assign(
        tissue=[f"tissue{number + 1}" for number in chosen % n_tissues],
        r2=rng.beta(1.2, 6, len(models)).round(4),
    )


def _draw_weights(
    models: pd.DataFrame, n_variants: int, density: int, rng: np.random.Generator
) -> sparse.csr_array:
    """Most models of a gene put their largest weight on the same eQTL."""
    rows, values = [], []
    for first, stop, shared in models[["cis_first", "cis_stop", "eqtl"]].itertuples(index=False):
        eqtl = shared if rng.random() < 0.7 else shared + round(rng.normal(0, 30))
        eqtl, kind = min(max(eqtl, first), stop - 1), rng.random()
        if kind < DENSE_SHARE:
            # Such models are trained on HapMap3, however dense the reference.
            others = np.arange(first + -first % density, stop, density)
        elif kind < DENSE_SHARE + ONE_VARIANT_SHARE:
            others = np.array([eqtl])
        else:
            others = rng.integers(first, stop, int(MEDIAN_SPARSE_WEIGHTS * rng.lognormal()))
        rows.append(np.union1d(others, [eqtl]))
        values.append(rng.normal(0, 0.5 / np.sqrt(len(rows[-1])), len(rows[-1])))
        values[-1][rows[-1] == eqtl] = 1
    offsets = np.cumsum([0, *map(len, rows)])
    parts = (np.concatenate(values), np.concatenate(rows), offsets)
    return sparse.csr_array(parts, shape=(len(models), n_variants))


def draw_effects(genome: Genome, rng: np.random.Generator) -> np.ndarray:
    """Each variant's effect on the scale of z: a risk region has one signal or several."""
    count = len(genome.variants)
    effects = rng.normal(0, np.sqrt(POLYGENIC_VARIANCE / genome.density), count)
    models, blocks = genome.models, genome.blocks
    for chrom, start, stop in blocks.sample(frac=RISK_SHARE, random_state=rng).to_numpy():
        name = chrom.removeprefix("chr")
        inside = np.flatnonzero((models["chrom"] == name) & models["start"].between(start, stop))
        first = genome.chromosomes.index(name) * count // len(genome.chromosomes)
        edges = first + genome.population.founders.variants["pos"].searchsorted([start, stop])
        for _ in range(rng.geometric(0.6)):
            size = min(6 + 3 * rng.lognormal(), 40) * rng.choice([-1, 1])
            if len(inside) and rng.random() < 0.5:
                weights = genome.weights[[rng.choice(inside)]]
                effects[weights.indices] += size * weights.data / np.linalg.norm(weights.data)
            else:
                effects[rng.integers(*edges)] += size
    return effects


def weight_table(genome: Genome, chosen: np.ndarray) -> pd.DataFrame:
    """The models in the mask `chosen`, with weights per allele."""
    weights, models = genome.weights[chosen].tocoo(), genome.models[chosen]
    sd = genome.population.founders.sd
    table = genome.variants.iloc[weights.col][["id", "effect_allele", "other_allele"]]
    return table.rename(columns={"id": "variant"}).assign(
        gene=models["gene"].array.take(weights.row),
        tissue=models["tissue"].array.take(weights.row),
        r2=models["r2"].to_numpy()[weights.row],
        weight=(weights.data / sd[weights.col % len(sd)]).astype(np.float32),
    )
