"""The FOCUS paper's standard simulation, on the LD of a PLINK 1 reference.

python -m benchmarks.focus_paper --reference 1000G.EUR.2?.bed --blocks EUR.GRCh37.bed
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pgenlib

from twasflow.data.chromosomes import CHROMOSOMES
from twasflow.io.blocks import read_blocks
from twasflow.methods.coloc import colocalise
from twasflow.methods.fdr import p_value
from twasflow.methods.focus import fine_map

N_GWAS = 50_000
N_EQTL = 500
EXPRESSION_H2 = 0.2
TRAIT_H2 = 0.1
# Of direct effects, the same at all of a block's variants. Only the rankings have them.
PLEIOTROPY_H2 = 0.05
BLOCKS_PER_TRAIT = 50
GENES_PER_BLOCK = 4.4 / 0.54  # the paper's sets held 4.4 genes, which was 54% of a block's
EQTL_REACH = 100_000
# COLOC's 0.15 standard deviations an allele, at a frequency of 0.25.
COLOC_EFFECT_VARIANCE = 0.15**2 * 2 * 0.25 * 0.75

# The share of the trait's variance that genotypes explain through expression.
SIGNALS = {"genetic": TRAIT_H2, "total": TRAIT_H2 * EXPRESSION_H2, "null": 0.0}
# Prior, and whether the intercept is fitted.
FITS = [(1e-3, False), (1e-3, True), (0.1, False), (0.1, True)]


@dataclass(frozen=True)
class Region:
    positions: np.ndarray
    root: np.ndarray  # people x variants, with root' root = R


@dataclass(frozen=True)
class Genes:
    """Rows are directions in the space of the reference's people, of length one."""

    true: np.ndarray
    predicted: np.ndarray
    intercept_direction: np.ndarray
    effects: np.ndarray
    # Genes by variants: the marginal tests in the expression panel.
    eqtl_z: np.ndarray


def read_regions(beds: list[Path], blocks: Path) -> list[Region]:
    regions = []
    for bed in beds:
        bim = pd.read_csv(bed.with_suffix(".bim"), sep=r"\s+", header=None, dtype={0: str})
        n_people = len(bed.with_suffix(".fam").read_text().splitlines())
        calls = np.empty((len(bim), n_people), dtype=np.int8)
        with pgenlib.PgenReader(bytes(bed), raw_sample_ct=n_people) as reader:
            reader.read_range(0, len(bim), calls)
        usable = (calls >= 0).all(axis=1) & (calls != calls[:, :1]).any(axis=1)
        for block in read_blocks(str(blocks), list(CHROMOSOMES)):
            inside = (bim[0] == block.chrom) & bim[3].between(block.start, block.stop - 1) & usable
            if inside.sum() >= 100:
                root = calls[inside.to_numpy()].T.astype(float)
                root -= root.mean(axis=0)
                root /= np.linalg.norm(root, axis=0)
                regions.append(Region(bim[3][inside].to_numpy(), root))
    return regions


def simulate_genes(region: Region, rng: np.random.Generator, shared: bool = False) -> Genes:
    """One or two eQTLs a gene, GBLUP weights from a simulated panel, and causal effects.

    With `shared`, all genes have the first one's eQTLs, each with sizes of its own.
    """
    n_people, n_variants = region.root.shape
    n_genes = 1 + rng.poisson(GENES_PER_BLOCK - 1)
    eqtls = np.zeros((n_variants, n_genes))
    for gene, start in enumerate(rng.choice(region.positions, n_genes)):
        near = np.flatnonzero(np.abs(region.positions - start) <= EQTL_REACH)
        if not (shared and gene):
            causal = rng.choice(near, rng.integers(1, 3))
        eqtls[causal, gene] = rng.normal(size=len(causal))
    eqtls /= np.linalg.norm(region.root @ eqtls, axis=0)

    panel = rng.normal(size=(N_EQTL, n_people)) @ region.root
    noise_ratio = 1 / EXPRESSION_H2 - 1
    expression = panel @ eqtls + np.sqrt(noise_ratio) * rng.normal(size=(N_EQTL, n_genes))
    covariance = panel @ panel.T / n_variants + noise_ratio * np.eye(N_EQTL)
    predicted = region.root @ (panel.T @ np.linalg.solve(covariance, expression))
    predicted = (predicted / np.linalg.norm(predicted, axis=0)).T

    effects = np.zeros(n_genes)
    n_causal = np.clip(rng.poisson(1), 1, n_genes)
    effects[:n_causal] = rng.normal(size=n_causal)
    eqtl_z = (expression / expression.std(axis=0)).T @ (panel / np.linalg.norm(panel, axis=0))
    intercept_direction = predicted @ region.root.sum(axis=1)
    return Genes((region.root @ eqtls).T, predicted, intercept_direction, effects, eqtl_z)


def fit_focus(genes: Genes, z: np.ndarray, prior: float, intercept: bool):
    return fine_map(
        z,
        genes.predicted @ genes.predicted.T,
        np.arange(len(z)),
        max_causal=5,
        prior=prior,
        prior_variance=40,
        level=0.9,
        intercept_direction=genes.intercept_direction if intercept else None,
        seed=0,
    )


def pp4(genes: Genes, gwas_z: np.ndarray) -> np.ndarray:
    """COLOC as the paper had it: one causal variant a trait, and its default priors."""

    def log_bayes_factors(z: np.ndarray, n: int) -> np.ndarray:
        shrinkage = 1 / (1 + 1 / (n * COLOC_EFFECT_VARIANCE))
        return (np.log1p(-shrinkage) + shrinkage * z**2) / 2

    gwas, eqtls = log_bayes_factors(gwas_z[None], N_GWAS), log_bayes_factors(genes.eqtl_z, N_EQTL)
    return colocalise(gwas, eqtls, prior_both=1e-5)[0, :, 4]


def draw_blocks(
    regions: list[Region], rng: np.random.Generator, shared: bool = False
) -> tuple[list[Region], list[Genes], float]:
    """A trait's blocks, their genes, and the variance of the causal genes' effects."""
    drawn = rng.choice(len(regions), BLOCKS_PER_TRAIT, replace=len(regions) < BLOCKS_PER_TRAIT)
    chosen = [regions[index] for index in drawn]
    blocks = [simulate_genes(region, rng, shared) for region in chosen]
    return chosen, blocks, sum(np.square(genes.effects @ genes.true).sum() for genes in blocks)


def compare_rankings(regions: list[Region], rng: np.random.Generator, shared: bool) -> pd.Series:
    """The paper's Figure 5: the share of a trait's causal genes that each way of choosing finds."""
    chosen, blocks, variance = draw_blocks(regions, rng, shared)
    found: dict[str, list[bool]] = defaultdict(list)
    for region, genes in zip(chosen, blocks, strict=True):
        trait = np.sqrt(N_GWAS * TRAIT_H2 / variance) * genes.effects @ genes.true
        uniform = region.root.sum(axis=1)
        size = rng.normal(scale=np.sqrt(N_GWAS * PLEIOTROPY_H2 / BLOCKS_PER_TRAIT))
        trait += size * uniform / np.linalg.norm(uniform) + rng.normal(size=len(trait))
        z, coloc = genes.predicted @ trait, pp4(genes, trait @ region.root)
        picked = {"TWAS, p < 0.05 / 15,277": p_value(z) < 0.05 / 15_277}
        picked["COLOC, PP4 >= 0.8"] = coloc >= 0.8
        for prior, intercept in FITS:
            fit = f"prior {prior}" + ", intercept" * intercept
            picked[f"{fit}: set"] = in_set = fit_focus(genes, z, prior, intercept).in_credible_set
            for name, score in (("TWAS", abs(z)), ("COLOC", coloc)):
                picked[f"{fit}: as many by {name}"] = (-score).argsort().argsort() < in_set.sum()
        for name, mask in picked.items():
            found[name] += list(mask[genes.effects != 0])
    return pd.DataFrame(found).mean()


def simulate_trait(regions: list[Region], rng: np.random.Generator) -> pd.DataFrame:
    """For each signal and fit, the means over this trait's blocks."""
    _, blocks, variance = draw_blocks(regions, rng)
    n_causal = sum(np.count_nonzero(genes.effects) for genes in blocks)
    totals: dict[tuple, np.ndarray] = defaultdict(lambda: np.zeros(4))
    for genes in blocks:
        noise = rng.normal(size=genes.true.shape[1])
        for signal, explained in SIGNALS.items():
            mean = np.sqrt(N_GWAS * explained / variance) * genes.effects @ genes.true
            for prior, intercept in FITS:
                result = fit_focus(genes, genes.predicted @ (mean + noise), prior, intercept)
                caught = result.in_credible_set[genes.effects != 0].sum() if explained else np.nan
                per_block = [result.in_credible_set.sum(), result.null_in_set, result.null]
                totals[signal, prior, intercept] += np.append(
                    caught / n_causal, np.array(per_block) / len(blocks)
                )
    index = pd.MultiIndex.from_tuples(list(totals), names=["signal", "prior", "intercept"])
    columns = ["causal_in_set", "genes_per_set", "null_in_set", "null_posterior"]
    return pd.DataFrame(list(totals.values()), index=index, columns=columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reference", type=Path, nargs="+", required=True, help=".bed files")
    parser.add_argument("--blocks", type=Path, required=True)
    parser.add_argument("--traits", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rankings", action="store_true", help="compare with TWAS and COLOC")
    options = parser.parse_args()

    regions = read_regions(options.reference, options.blocks)
    rng = np.random.default_rng(options.seed)
    print(f"{options.traits} traits, each on {BLOCKS_PER_TRAIT} of {len(regions)} blocks")
    if options.rankings:
        for shared in (False, True):
            found = pd.DataFrame(
                compare_rankings(regions, rng, shared) for _ in range(options.traits)
            )
            print("Shared eQTLs" if shared else "Standard")
            print(found.agg(["mean", "sem"]).T.round(3).to_string())
        return
    traits = pd.concat(simulate_trait(regions, rng) for _ in range(options.traits))
    summary = traits.groupby(level=traits.index.names, sort=False).agg(["mean", "sem"])
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main()
