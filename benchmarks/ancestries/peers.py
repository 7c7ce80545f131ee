"""MA-FOCUS and MultiSuSiE, on the same files as twasflow."""

import importlib
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

from benchmarks.ancestries.inputs import GENES_PER_BLOCK, REFERENCE_PEOPLE, SIZES
from benchmarks.ancestries.world import ANCESTRIES, BLOCK_BASES
from benchmarks.genome.timing import timed
from twasflow.simulate.founders import standardise
from twasflow.simulate.plink import Sample
from twasflow.simulate.tables import write_table


def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t")


def _bim(inputs: Path, ancestry: str) -> pd.DataFrame:
    names = ["chrom", "id", "centimorgans", "pos", "effect_allele", "other_allele"]
    return pd.read_csv(inputs / f"{ancestry}.bim", sep="\t", names=names)


def run_ma_focus(command: Path, inputs: Path, folder: Path) -> tuple[pd.DataFrame, float]:
    """Each gene's PIP in the scenario "genes", and the CPU seconds.

    Every ancestry gets the Europeans' weights. The prior is one gene a block, as its default is.
    """
    folder.mkdir(exist_ok=True)
    for name in ANCESTRIES:
        gwas = _read(inputs / "genes" / f"{name}.tsv")
        z = gwas["beta"] / gwas["se"]
        columns = {"chrom": "CHR", "rsid": "SNP", "pos": "BP", "n": "N"}
        gwas = gwas.rename(columns=columns | {"effect_allele": "A1", "other_allele": "A2"})
        write_table(folder / f"{name}.sumstats", gwas.assign(Z=z, P=2 * norm.sf(abs(z))))
    write_table(
        folder / "blocks.bed", _read(inputs / "blocks.bed").rename(columns={"chr": "chrom"})
    )
    _write_database(folder / "weights.db", inputs)
    files = (
        [f"{name}.sumstats" for name in ANCESTRIES],
        [str(inputs / name) for name in ANCESTRIES],
        ["weights.db"] * len(ANCESTRIES),
    )
    options = ["--locations", "blocks.bed", "--prior-prob", str(1 / GENES_PER_BLOCK), "-o", "found"]
    cost = timed([command, "finemap", *map(":".join, files), *options], folder, folder / "log.txt")
    found = _read(folder / "found.focus.tsv").query("ens_gene_id != 'NULL.MODEL'")
    pips = 1 - (1 - found["pips_me"]).groupby(found["ens_gene_id"]).prod()
    return pips.rename_axis("gene").reset_index(name="pip"), cost.cpu


def _write_database(path: Path, inputs: Path) -> None:
    """FOCUS takes weights on standardised genotypes."""
    weights, genes = _read(inputs / "weights.tsv"), _read(inputs / "genes.tsv")
    bim = _bim(inputs, "eur")
    spreads = Sample(inputs / "eur", REFERENCE_PEOPLE).read(np.arange(len(bim))).std(axis=1)
    weights["effect"] = weights["weight"] * weights["variant"].map(pd.Series(spreads, bim["id"]))
    weights["model_id"] = weights.groupby(["gene", "tissue"]).ngroup()
    models = weights.drop_duplicates("model_id").set_index("model_id")
    tissue_numbers, tissues = pd.factorize(models["tissue"])
    names = {"gene_id": "ens_gene_id", "gene_name": "mol_name", "gene_type": "type"}
    features = genes.rename(columns=names | {"start": "tx_start", "stop": "tx_stop"})
    attributes = pd.DataFrame({"cv.R2": models["r2"], "cv.R2.pval": 0.001}).reset_index()
    listed = weights.rename(columns={"variant": "snp", "other_allele": "alt_allele"})
    kept = ["snp", "chrom", "pos", "effect_allele", "alt_allele", "effect", "model_id"]
    tables = {
        "refpanel": pd.DataFrame({"ref_name": tissues, "tissue": tissues, "assay": "rnaseq"}),
        "molecularfeature": features.assign(ens_tx_id=features["ens_gene_id"]),
        "model": pd.DataFrame(
            {"inference": "susie", "ref_id": tissue_numbers}
            | {"mol_id": pd.Index(genes["gene_id"]).get_indexer(models["gene"])},
            models.index,
        ),
        "modelattribute": attributes.melt("model_id", var_name="attr_name"),
        "weight": listed[kept].assign(std_error=np.nan),
    }
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        for name, table in tables.items():
            table.to_sql(name, database, index_label="id")


def run_multisusie(source: Path, inputs: Path, scenario: str) -> pd.DataFrame:
    """For each set that it reports: every variant's probability of being its cause.

    `source` is the folder that holds its package. A study's missing variants are masked in it.
    """
    sys.path.append(str(source))
    multisusie = importlib.import_module("MultiSuSiE")
    tables = [_read(inputs / scenario / f"{name}.tsv").set_index("rsid") for name in ANCESTRIES]
    known = [pd.Index(_bim(inputs, name)["id"]) for name in ANCESTRIES]
    pooled, found = _read(inputs / scenario / "pooled.tsv"), []
    for block, own in pooled.groupby(["chrom", pooled["pos"] // BLOCK_BASES])["rsid"]:
        ids, studies, matrices = own.to_numpy(), [], []
        for name, table, listed in zip(ANCESTRIES, tables, known, strict=True):
            rows = listed.get_indexer(ids)
            genotypes = Sample(inputs / name, REFERENCE_PEOPLE).read(np.maximum(rows, 0))
            scaled = standardise(genotypes.astype(np.float32)) * (rows >= 0)[:, None]
            matrices.append(scaled @ scaled.T / REFERENCE_PEOPLE)
            studies.append(table.reindex(ids))
        fit = multisusie.multisusie_rss(
            R_list=matrices,
            population_sizes=list(SIZES.values()),
            b_list=[study["beta"].fillna(0).to_numpy() for study in studies],
            s_list=[study["se"].fillna(1).to_numpy() for study in studies],
            varY_list=[1.0] * len(studies),
            maf_list=[(0.5 - abs(study["eaf"] - 0.5)).fillna(0).to_numpy() for study in studies],
            # Its default, which it takes only as a matrix.
            rho=0.75 + 0.25 * np.eye(len(studies)),
            min_abs_corr=0.5,
        )
        for effect in np.flatnonzero(fit.sets[3]):
            own_set = {"block": str(block), "signal": effect, "variant": ids}
            found.append(pd.DataFrame(own_set | {"pip": fit.alpha[effect]}))
    return pd.concat(found, ignore_index=True)
