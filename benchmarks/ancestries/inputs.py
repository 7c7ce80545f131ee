"""The references, the panel, and each scenario's GWAS in the forms that users have."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.ancestries.world import ANCESTRIES, BLOCK_BASES, World, meta_analyse, run_study
from twasflow.simulate.donors import recruit_donors
from twasflow.simulate.expression import TrueExpression, simulate_shared_expression
from twasflow.simulate.founders import Founders
from twasflow.simulate.genes import ANNOTATION_COLUMNS, CODING, place_genes
from twasflow.simulate.mosaic import Population, draw
from twasflow.simulate.plink import Sample, write_genotypes
from twasflow.simulate.seeds import stream
from twasflow.simulate.tables import write_table
from twasflow.simulate.training import Training, train_panel
from twasflow.simulate.traits import Architecture, choose_causes

SIZES = {"eur": 120_000, "eas": 90_000, "afr": 90_000}
TOTAL, REFERENCE_PEOPLE, LACKING = sum(SIZES.values()), 500, 0.15
GENES_PER_BLOCK, TISSUES = 8, {"liver": 400, "blood": 400, "muscle": 400}
# The last two are what a user could do without a mixture, and a GWAS of Europeans as large.
FORMS = ("studies", "pooled", "largest_ld", "one_ancestry")
SCENARIOS = {
    "variants": FORMS,
    "complete": ("studies",),
    "genes": FORMS,
    "differing": ("studies", "pooled"),
    "untyped": ("studies", "one_ancestry"),
}
# The effects of the scenario "differing", by ancestry. Blocks take them in turn.
PATTERNS = np.array([[2, 0, 0], [0, 0, 2], [1.8, 0.6, 0.6], [0.3, 1.8, 1], [1.2, 1.2, -1]])
_TYPICAL_Z, _LOG_SIZE_SD = 9, 0.3


def write_inputs(folder: Path, world: World, seed: int) -> None:
    """Causes and eQTLs are common in Europeans, who are the panel's donors."""
    write_table(folder / "blocks.bed", world.blocks)
    population, common = _common(world.populations["eur"]), _is_common(world.populations["eur"])
    rows, founders = world.rows["eur"][common], population.founders
    rng = stream(seed, "panel")
    genes = place_genes(founders, GENES_PER_BLOCK * len(world.blocks), rng)
    expression = simulate_shared_expression(founders, genes, list(TISSUES), rng)
    panel = train_panel(recruit_donors(population, expression, TISSUES, rng), Training(), rng)
    write_table(folder / "genes.tsv", genes[ANNOTATION_COLUMNS])
    write_table(folder / "weights.tsv", panel.weights)
    # The causes of the scenario "untyped" are in no reference and no GWAS.
    typed = np.ones(len(world.variants), bool)
    typed[rows] = _effects("untyped", founders, expression, stream(seed, "untyped"))[0] == 0
    for name, own in world.populations.items():
        kept, genotypes = typed[world.rows[name]], draw(own, REFERENCE_PEOPLE, stream(seed, name))
        sample = Sample(folder / name, REFERENCE_PEOPLE)
        write_genotypes(sample, own.founders.variants[kept], [genotypes[kept]])
    for scenario in SCENARIOS:
        rng = stream(seed, scenario)
        effects = np.zeros((len(ANCESTRIES), len(world.variants)))
        effects[:, rows], causal_genes = _effects(scenario, founders, expression, rng)
        if scenario == "differing":
            effects *= PATTERNS[world.variants["block"] % len(PATTERNS)].T
        causal = effects.any(axis=0)
        truth = {"variant": world.variants["id"][causal], "gene": causal_genes}
        listed = [(kind, name) for kind, names in truth.items() for name in names]
        write_table(folder / scenario / "truth.tsv", pd.DataFrame(listed, columns=["kind", "name"]))
        studies = {
            name: run_study(world, name, SIZES[name], own, LACKING * (scenario != "complete"), rng)
            for name, own in zip(ANCESTRIES, effects, strict=True)
        }
        studies["pooled"] = meta_analyse(list(studies.values()))
        studies["one_ancestry"] = run_study(world, "eur", TOTAL, effects[0], 0, rng)
        for name, study in studies.items():
            table = world.variants.drop(columns="block").join(study, how="inner")
            table = table[typed[table.index]]
            write_table(folder / scenario / f"{name}.tsv", table.rename(columns={"id": "rsid"}))


def _is_common(population: Population) -> np.ndarray:
    return np.abs(population.founders.mean - 1) < 0.9


def _common(population: Population) -> Population:
    kept, founders = _is_common(population), population.founders
    variants = founders.variants[kept].reset_index(drop=True).drop(columns="block")
    rate = np.diff(population.switch_rate.cumsum()[kept], prepend=0)
    return Population(Founders(variants, founders.alleles[kept], True), population.shares, rate)


def _effects(
    scenario: str, founders: Founders, expression: TrueExpression, rng: np.random.Generator
) -> tuple[np.ndarray, list[str]]:
    """Per allele, and the causal genes."""
    variants, unit = founders.variants, _TYPICAL_Z / np.sqrt(TOTAL)
    blocks = variants.groupby(["chrom", variants["pos"] // BLOCK_BASES]).indices
    if scenario == "genes":
        count, sizes = len(blocks) // 2, (0.7 * unit, 1.5 * unit)
        architecture = Architecture(count, sizes, count, unit, log_size_sd=_LOG_SIZE_SD)
        odds = np.outer(expression.genes["gene_type"] == CODING, np.ones(len(TISSUES)))
        causes = choose_causes(scenario, founders, expression, odds, architecture, rng)
        return causes.effects, causes.truth["gene"][causes.truth["kind"] == "pair"].tolist()
    effects, chosen = np.zeros(len(variants)), [rng.choice(rows) for rows in blocks.values()]
    sizes = rng.choice([-unit, unit], len(chosen)) * rng.lognormal(0, _LOG_SIZE_SD, len(chosen))
    effects[chosen] = sizes / founders.sd[chosen]
    return effects, []


def make_config(folder: Path, runs: list[tuple[str, str]]) -> dict[str, Any]:
    """For these scenarios and forms."""

    def trait(scenario: str, form: str) -> dict[str, Any]:
        def study(name: str, reference: str | list[str]) -> dict[str, Any]:
            return {"sumstats": str(folder / scenario / f"{name}.tsv"), "reference": reference}

        return {
            "studies": {"studies": [study(name, name) for name in ANCESTRIES]},
            "pooled": study("pooled", list(ANCESTRIES)),
            # Its frequencies would stop the run.
            "largest_ld": study("pooled", "eur") | {"columns": {"frequency": "none"}},
            "one_ancestry": study("one_ancestry", "eur"),
        }[form]

    shared = {"build": "GRCh37", "blocks": str(folder / "blocks.bed")}
    return {
        "chromosomes": pd.read_csv(folder / "blocks.bed", sep="\t")["chr"].unique().tolist(),
        "genes": str(folder / "genes.tsv"),
        "methods": ["joint"],
        "jobs_per_step": 1,
        "references": {name: {"genotypes": str(folder / name)} | shared for name in ANCESTRIES},
        "panels": {"donors": {"weights": str(folder / "weights.tsv")}},
        "traits": {f"{scenario}.{form}": trait(scenario, form) for scenario, form in runs},
    }
