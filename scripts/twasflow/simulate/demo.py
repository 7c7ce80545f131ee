"""The demo: a small study with known causal genes, as ordinary input files."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from twasflow.locations import WORKFLOW_ROOT
from twasflow.simulate.donors import recruit_donors, write_donors
from twasflow.simulate.expression import TrueExpression, simulate_shared_expression
from twasflow.simulate.genes import ANNOTATION_COLUMNS, CODING, place_genes
from twasflow.simulate.gwas import drop_variants, run_gwas
from twasflow.simulate.haplotypes import simulate_founders
from twasflow.simulate.mosaic import make_population
from twasflow.simulate.plink import Sample, write_sample
from twasflow.simulate.seeds import stream
from twasflow.simulate.tables import write_table
from twasflow.simulate.training import SimulatedPanel, Training, train_panel
from twasflow.simulate.traits import (
    Architecture,
    choose_causes,
    draw_phenotype,
    effect_for_z,
    genetic_values,
    with_allelic_series,
)

SEED = 1
CHROMOSOMES = ["21", "22"]
BLOCKS_PER_CHROMOSOME = 8
GENES = 160
TISSUES = ["Adipose", "Blood", "Liver"]
# The workflow trains this one from its donors.
OWN_TISSUES = ["Adipose"]
COHORT_PEOPLE = 8_000
REFERENCE_PEOPLE = 500
DONORS = 500
# Each trait's share of cases; None is a quantitative trait.
CASE_SHARES = {"cholesterol": None, "disease": 0.3}
# The demo's causal genes have several eQTLs and good models, so that they can be found.
MIN_ACCURACY, MIN_EQTLS = 0.8, 3
# One more gene acts on cholesterol through variants of these z-scores, and is in no panel.
ALLELIC_SERIES = (14, 12, 10)
# Of the other variants inside genes.
ALTERING_SHARE = 0.05


def write_demo(folder: Path) -> Path:
    """Write data/, truth.tsv and the returned config, whose paths are relative to `folder`."""
    data = folder / "data"
    rng = stream(SEED, "demo")
    founders, blocks = simulate_founders(
        CHROMOSOMES, BLOCKS_PER_CHROMOSOME, rng, block_length=1_200_000, variant_spacing=4_000
    )
    population = make_population(founders)
    cohort = Sample(data / "biobank", COHORT_PEOPLE)
    write_sample(cohort, population, rng)
    write_sample(Sample(data / "reference", REFERENCE_PEOPLE), population, rng)
    write_table(data / "blocks.bed", blocks)

    genes = place_genes(founders, GENES, rng, clustered=False)
    expression = simulate_shared_expression(founders, genes, TISSUES, rng)
    donors = recruit_donors(population, expression, dict.fromkeys(TISSUES, DONORS), rng)
    panel = train_panel(donors, Training(), rng)
    write_table(data / "genes.tsv", genes[ANNOTATION_COLUMNS].assign(strand="+"))

    hidden = _unmodelled_gene(genes)
    coding = (genes["gene_type"] == CODING) & (genes.index != hidden.name)
    eligible = _well_predicted(expression, panel) & coding.to_numpy()[:, None]
    # The GWAS's causal tissues have published weights. The cohort's may be the trained one.
    odds = {"cholesterol": eligible & ~np.isin(TISSUES, OWN_TISSUES), "disease": eligible}
    causes = [
        choose_causes(name, founders, expression, odds[name], _architecture(case_share), rng)
        for name, case_share in CASE_SHARES.items()
    ]
    sizes = [effect_for_z(z, COHORT_PEOPLE, None) for z in ALLELIC_SERIES]
    causes[0] = with_allelic_series(causes[0], founders, hidden, sizes, stream(SEED, "series"))
    published = ~panel.weights["tissue"].isin(OWN_TISSUES) & (
        panel.weights["gene"] != hidden["gene_id"]
    )
    write_table(data / "weights.tsv", panel.weights[published])
    write_donors(data, replace(donors, measured=genes.index != hidden.name), OWN_TISSUES)
    write_table(data / "coding.tsv", _coding_variants(founders.variants, genes, causes[0].truth))
    write_table(folder / "truth.tsv", pd.concat([cause.truth for cause in causes]).round(4))
    cholesterol, disease = genetic_values(cohort, causes)

    gwas = run_gwas(cohort, founders.variants, draw_phenotype(cholesterol, None, rng))
    write_table(data / "cholesterol.tsv", drop_variants(gwas, 0.05, rng))

    age, sex = rng.integers(40, 70, cohort.people), rng.integers(1, 3, cohort.people)
    cases = draw_phenotype(disease + 0.04 * age + 0.3 * sex, CASE_SHARES["disease"], rng)
    phenotypes = pd.DataFrame({"IID": cohort.ids, "disease": cases, "age": age, "sex": sex})
    write_table(data / "phenotypes.tsv", phenotypes)

    config = folder / "config.yaml"
    shutil.copyfile(WORKFLOW_ROOT / "config" / "demo.yaml", config)
    return config


def _architecture(case_share: float | None) -> Architecture:
    weakest, strongest, direct = (effect_for_z(z, COHORT_PEOPLE, case_share) for z in (12, 16, 9))
    return Architecture(5, (weakest, strongest), direct_variants=2, direct_effect=direct)


def _unmodelled_gene(genes: pd.DataFrame) -> pd.Series:
    """The longest protein-coding gene that overlaps no other: it has room for unlinked variants."""
    reached = genes.groupby("chrom")["stop"].cummax().groupby(genes["chrom"]).shift(fill_value=0)
    following = genes.groupby("chrom")["start"].shift(-1).fillna(np.inf)
    isolated = genes[(reached < genes["start"]) & (genes["stop"] < following)]
    coding = isolated[isolated["gene_type"] == CODING]
    return genes.loc[(coding["stop"] - coding["start"]).idxmax()]


def _coding_variants(
    variants: pd.DataFrame, genes: pd.DataFrame, truth: pd.DataFrame
) -> pd.DataFrame:
    """Those of the allelic series, among others that alter a protein to no effect."""
    pairs = variants.merge(genes[genes["gene_type"] == CODING], on="chrom")
    inside = pairs[pairs["pos"].between(pairs["start"], pairs["stop"])]
    altering = stream(SEED, "coding").random(len(inside)) < ALTERING_SHARE
    altering |= inside["id"].isin(truth.loc[truth["kind"] == "coding", "variant"]).to_numpy()
    return inside.loc[altering, ["id", "chrom", "pos", "gene_id"]]


def _well_predicted(expression: TrueExpression, panel: SimulatedPanel) -> np.ndarray:
    accuracy = panel.models.pivot(index="gene", columns="tissue", values="accuracy")
    accuracy = accuracy.reindex(index=expression.genes["gene_id"], columns=expression.tissues)
    several = np.count_nonzero(expression.effects, axis=2) >= MIN_EQTLS
    return (accuracy.to_numpy() >= MIN_ACCURACY) & several
