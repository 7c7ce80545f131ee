"""The input files of a summary-statistics study and of a cohort, and their configs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import ndtr

from benchmarks.genome.genome import Genome, draw_effects, weight_table
from twasflow.simulate.founders import standardise
from twasflow.simulate.mosaic import draw
from twasflow.simulate.plink import Sample, write_sample
from twasflow.simulate.tables import write_table
from twasflow.simulate.traits import Causes, draw_phenotype, effect_for_z, genetic_values

TRAITS = ("first", "further")
REFERENCE_PEOPLE, GWAS_LD_PEOPLE, GWAS_PEOPLE = 500, 2000, 400_000
DONORS = 400
GTEX_DONORS, GTEX_TISSUE_SIZES = 838, (100, 706)
MISSING_SHARE = 0.1
CASE_SHARE = 0.2
# An effect reaches this many variants in full, and fades out over as many again.
_REACH, _CHUNK = 400, 200


def write_sumstats_study(
    genome: Genome, folder: Path, rng: np.random.Generator, people: int = REFERENCE_PEOPLE
) -> dict[str, Any]:
    write_table(folder / "blocks.bed", genome.blocks)
    for tissue in genome.models["tissue"].unique():
        table = weight_table(genome, (genome.models["tissue"] == tissue).to_numpy())
        write_table(folder / "weights" / f"{tissue}.tsv", table.drop(columns="tissue"))
    for chrom in genome.chromosomes:
        sample = Sample(folder / f"reference.{chrom}", people)
        write_sample(sample, genome.population_of(chrom), rng)
        # Every chromosome has the first one's people.
        Path(f"{sample.prefix}.fam").write_text((folder / "reference.1.fam").read_text())
    traits = write_traits(genome, TRAITS, folder, rng)
    reference = {"genotypes": "reference.{chrom}", "build": "GRCh37", "blocks": "blocks.bed"}
    config = _config(genome, "weights/{tissue}.tsv")
    return config | {"references": {"reference": reference}, "traits": traits}


def write_traits(
    genome: Genome, names: Sequence[str], folder: Path, rng: np.random.Generator
) -> dict[str, Any]:
    """Each GWAS has its own effects, and lacks its own variants."""
    effects = np.array([draw_effects(genome, rng) for _ in names])
    for name, z in zip(names, _draw_z(genome, effects, rng), strict=True):
        _write_gwas(genome, z, folder / f"{name}.tsv.gz", rng)
    return {name: {"sumstats": f"{name}.tsv.gz"} for name in names}


def write_eqtl_panel(genome: Genome, folder: Path, rng: np.random.Generator) -> dict[str, Any]:
    """Every cis variant's z-score, if the weights were the true effects. Returns the panel."""
    rows = _unit_rows(genome, DONORS, rng)
    sites = pa.Table.from_pandas(genome.variants[["id", "effect_allele", "other_allele"]])
    sites = sites.rename_columns({"id": "variant"})
    (folder / "eqtls").mkdir()
    for tissue, models in genome.models.groupby("tissue"):
        spans, z = models[["cis_first", "cis_stop"]].to_numpy(), []
        for model, (first, stop), r2 in zip(models.index, spans, models["r2"], strict=True):
            cis = rows[first % len(rows) :][: stop - first]
            genetic = genome.weights[[model], first:stop].toarray().astype(np.float32) @ cis
            noise = rng.standard_normal(DONORS, np.float32) * (1 - r2) ** 0.5
            r = cis @ standardise(standardise(genetic) * r2**0.5 + noise)[0] / DONORS**0.5
            z.append(r * np.sqrt((DONORS - 2) / (1 - r**2)))
        table = sites.take(np.concatenate([np.arange(*span) for span in spans]))
        genes = pa.array(models["gene"]).take(np.repeat(np.arange(len(z)), list(map(len, z))))
        table = table.append_column("gene", genes).append_column("z", [np.concatenate(z)])
        pq.write_table(table, folder / "eqtls" / f"{tissue}.parquet")
    return {"eqtls": "eqtls/{tissue}.parquet", "n": DONORS}


def write_expression_panel(
    genome: Genome, n_genes: int, folder: Path, rng: np.random.Generator
) -> dict[str, Any]:
    """The first genes in every tissue. Half of those levels follow one of the gene's models."""
    samples = {
        chrom: Sample(folder / f"donors.{chrom}", GTEX_DONORS) for chrom in genome.chromosomes
    }
    first_sample = samples[genome.chromosomes[0]]
    for chrom, sample in samples.items():
        write_sample(sample, genome.population_of(chrom), rng)
        Path(f"{sample.prefix}.fam").write_text(Path(f"{first_sample.prefix}.fam").read_text())
    tissues = genome.models["tissue"].unique()
    genes = genome.models.drop_duplicates("gene")[:n_genes]
    levels = rng.standard_normal((len(tissues), len(genes), GTEX_DONORS))
    per_chromosome = len(genome.population.founders.variants)
    for number, (model, gene) in enumerate(genes.iterrows()):
        weights = genome.weights[[model]]
        calls = samples[gene["chrom"]].read(weights.indices % per_chromosome).astype(float)
        genetic = standardise(weights.data[None] @ standardise(calls))
        heritable = rng.random((len(tissues), 1)) < 0.5
        levels[:, number] += heritable * genetic * (gene["r2"] / (1 - gene["r2"])) ** 0.5
    places = {"#chr": genes["chrom"], "start": genes["start"] - 1, "end": genes["start"]}
    table = pd.DataFrame(places | {"phenotype_id": genes["gene"]})
    sizes = np.geomspace(*GTEX_TISSUE_SIZES, len(tissues)).astype(int)
    for tissue, size, own in zip(tissues, rng.permutation(sizes), levels, strict=True):
        columns = pd.DataFrame(own.round(3), genes.index, first_sample.ids)
        donors = columns.sample(size, axis="columns", random_state=rng)
        write_table(folder / "expression" / f"{tissue}.bed", table.join(donors))
    return {"expression": "expression/{tissue}.bed", "genotypes": "donors.{chrom}"}


def write_cohort_study(
    genome: Genome, people: int, folder: Path, rng: np.random.Generator
) -> dict[str, Any]:
    """`genome` has one chromosome."""
    write_table(folder / "blocks.bed", genome.blocks)
    write_table(folder / "weights.tsv", weight_table(genome, np.ones(len(genome.models), bool)))
    sample = Sample(folder / "cohort", people)
    write_sample(sample, genome.population_of(genome.chromosomes[0]), rng)
    per_z = effect_for_z(1, people, CASE_SHARE) / genome.population.founders.sd
    causes = [Causes(pd.DataFrame(), per_z * draw_effects(genome, rng)) for _ in TRAITS]
    table = pd.DataFrame(rng.normal(size=(people, 10)).round(3)).add_prefix("pc")
    table = table.assign(age=rng.integers(40, 70, people), sex=rng.integers(1, 3, people))
    cohort = {"genotypes": "cohort", "build": "GRCh37", "blocks": "blocks.bed"}
    settings = cohort | {"phenotypes": "phenotypes.tsv", "covariates": list(table)}
    for trait, values in zip(TRAITS, genetic_values(sample, causes), strict=True):
        table[trait] = draw_phenotype(values + 0.04 * table["age"].to_numpy(), CASE_SHARE, rng)
    table.insert(0, "IID", sample.ids)
    write_table(folder / "phenotypes.tsv", table)
    traits = {trait: {"cohort": "cohort"} for trait in TRAITS}
    return _config(genome, "weights.tsv") | {"cohorts": {"cohort": settings}, "traits": traits}


def _config(genome: Genome, weights: str) -> dict[str, Any]:
    chromosomes = [int(chrom) for chrom in genome.chromosomes]
    return {"chromosomes": chromosomes, "panels": {"eqtl": {"weights": weights}}}


def _unit_rows(genome: Genome, people: int, rng: np.random.Generator) -> np.ndarray:
    """One chromosome's variants by people, with R = rows rows'."""
    rows = draw(genome.population, people, rng).astype(np.float32)
    for start in range(0, len(rows), _CHUNK):
        rows[start : start + _CHUNK] = standardise(rows[start : start + _CHUNK])
    rows /= np.float32(people**0.5)
    return rows


def _draw_z(genome: Genome, effects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """z = R b + noise, by trait, with R from people who are not the reference's."""
    rows = _unit_rows(genome, GWAS_LD_PEOPLE, rng)
    reach = _REACH * genome.density
    by_chromosome = effects.reshape(-1, len(rows)).T.astype(np.float32)
    z = rows @ rng.standard_normal((GWAS_LD_PEOPLE, by_chromosome.shape[1]), dtype=np.float32)
    for start in range(0, len(rows), _CHUNK):
        trait = rows[start : start + _CHUNK].T @ by_chromosome[start : start + _CHUNK]
        near = slice(max(0, start - 2 * reach), min(len(rows), start + _CHUNK + 2 * reach))
        distance = np.abs(np.arange(near.start, near.stop) - start - _CHUNK / 2) - _CHUNK / 2
        # Far off, the sample's correlations are chance, which a large GWAS would not have.
        z[near] += np.clip(2 - distance / reach, 0, 1)[:, None] * (rows[near] @ trait)
    return z.T.reshape(effects.shape).astype(float)


def _write_gwas(genome: Genome, z: np.ndarray, path: Path, rng: np.random.Generator) -> None:
    founders, copies = genome.population.founders, len(genome.chromosomes)
    error = np.tile(1 / founders.sd, copies) / GWAS_PEOPLE**0.5
    names = {"chrom": "chromosome", "pos": "base_pair_location", "id": "rsid"}
    table = genome.variants.rename(columns=names).assign(
        beta=(z * error).astype(np.float32),
        standard_error=error.astype(np.float32),
        effect_allele_frequency=np.tile(founders.mean / 2, copies).round(4),
        p_value=np.maximum(2 * ndtr(-np.abs(z)), 1e-300),
        n=GWAS_PEOPLE,
    )
    plain = path.with_suffix("")
    write_table(plain, table[rng.random(len(table)) >= MISSING_SHARE])
    with pa.output_stream(path) as stream:
        stream.write(plain.read_bytes())
    plain.unlink()
