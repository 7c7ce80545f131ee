"""How often the intervals hold the truth: python -m benchmarks.intervals CALIBRATION_WORKDIR.

It reads the runs of summary statistics that benchmarks.calibration left there.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration.inputs import GWAS_PEOPLE, Design, InputWriter
from benchmarks.calibration.layout import Layout
from benchmarks.calibration.scenarios import SCENARIOS, Scenario
from benchmarks.result_tables import read_result
from twasflow.io.store import read_json
from twasflow.tables.heritability import BACKGROUND, NO_MODEL, OTHER_TISSUES, VARIANTS


def effects(folder: Path, pairs: pd.DataFrame) -> pd.DataFrame:
    """The causal genes that were tested, with their true effects."""
    genes = read_result(folder / "genes.tsv").dropna(subset="effect").merge(pairs, on="gene")
    return genes.assign(
        right_tissue=genes["top_tissue"] == genes["tissue"],
        covered=genes["slope"].between(genes["effect_low"], genes["effect_high"]),
    )


def shares(folder: Path, truth: pd.DataFrame, polygenic: float) -> pd.DataFrame:
    models = read_result(folder / "twas.tsv")
    modelled = pd.MultiIndex.from_frame(truth[["gene", "tissue"]]).isin(
        models.set_index(["gene", "tissue"]).index
    )
    classes = np.select(
        [
            truth["kind"] == "eqtl",
            truth["kind"] == "variant",
            modelled,
            truth["gene"].isin(models["gene"]),
        ],
        [*VARIANTS, truth["tissue"], OTHER_TISSUES],
        NO_MODEL,
    )
    variance = (truth["effect"] ** 2).groupby(classes).sum()
    variance[BACKGROUND] = polygenic
    table = read_result(folder / "heritability.tsv")
    true = table["class"].map(variance / variance.sum()).fillna(0)
    kind = table["class"].where(
        table["class"].isin([*VARIANTS, OTHER_TISSUES, NO_MODEL, BACKGROUND]), "a tissue"
    )
    # Sampled bounds come near zero without reaching it.
    h2 = true * variance.sum() / GWAS_PEOPLE
    margin = 0.001 * table["h2"].sum()
    return table.assign(
        h2_covered=h2.between(table["h2_low"] - margin, table["h2_high"]),
        kind=kind,
        true=true,
        covered=true.between(table["low"] - 0.001, table["high"]),
    )


def with_slopes(truth: pd.DataFrame, writer: InputWriter, scenario: Scenario) -> pd.DataFrame:
    expression, pairs = writer.expression(scenario.panel.genes), truth[truth["kind"] == "pair"]
    genes = pd.Index(expression.genes["gene_id"]).get_indexer(pairs["gene"])
    heritability = expression.heritability[
        genes, pd.Index(expression.tissues).get_indexer(pairs["tissue"])
    ]
    return pairs[["gene", "tissue"]].assign(
        slope=pairs["effect"] / np.sqrt(heritability * GWAS_PEOPLE)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workdir", type=Path)
    parser.add_argument("--form", default="eqtls")
    options = parser.parse_args()
    layout, genes, classes = Layout(options.workdir), [], []
    with tempfile.TemporaryDirectory() as scratch:
        writer = InputWriter(Layout(Path(scratch)), Design(**read_json(layout.design)))
        for name, scenario in SCENARIOS.items():
            folder = layout.results(options.form, scenario)
            if (folder / "heritability.tsv").exists() and not scenario.ld.is_cohort:
                truth = pd.read_csv(layout.truth(scenario), sep="\t")
                genes.append(effects(folder, with_slopes(truth, writer, scenario)))
                polygenic = scenario.trait.polygenic * writer.blocks
                classes.append(shares(folder, truth, polygenic).assign(scenario=name))
    found, parts = pd.concat(genes), pd.concat(classes)
    print(f"Effects of causal genes, in {len(genes)} scenarios")
    print(found.groupby(["called", "right_tissue"])["covered"].agg(["mean", "size"]).round(2))
    print(f"Shares of heritability: {parts['covered'].sum()} of {len(parts)} covered")
    parts["width"] = parts["high"] - parts["low"]
    print(
        parts.groupby("kind")[["true", "share", "width", "covered", "h2_covered"]].mean().round(2)
    )


if __name__ == "__main__":
    main()
