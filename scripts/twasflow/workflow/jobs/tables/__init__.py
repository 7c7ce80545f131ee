"""Gather one trait's blocks into its genome-wide tables."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd

from twasflow.errors import InputError
from twasflow.io.results import write_result
from twasflow.io.store import read_json, read_qc, write_json
from twasflow.methods.fdr import inflation
from twasflow.qc import QcRow
from twasflow.settings import METHOD_TABLES
from twasflow.workflow.jobs.priors import read_tally
from twasflow.workflow.jobs.records import EffectsBlock, FocusBlock, TwasBlock
from twasflow.workflow.jobs.tables.blocks import block_table
from twasflow.workflow.jobs.tables.calls import call_table, summary_row
from twasflow.workflow.jobs.tables.fine_mapping import effects_tables, focus_tables, tissue_table
from twasflow.workflow.jobs.tables.gather import gather, joined
from twasflow.workflow.jobs.tables.twas import imputed_table, twas_table


def run(
    *,
    trait: str,
    models: str,
    blocks: str,
    tissues: str,
    variants: str,
    z: str,
    qc: list[str],
    twas: list[str],
    focus: list[str],
    mfabio: list[str],
    joint: list[str],
    tallies: list[str],
    gwas_p: float,
    fdr: float,
    fine_map_mhc: bool,
    summary: str,
) -> None:
    """The tables go beside `summary`, and none is written until all are made."""
    block_list, known, all_z = pd.read_parquet(blocks), _read_variants(variants), np.load(z)
    tested = gather(twas, TwasBlock, block_list)
    outliers = joined(tested, "outliers")
    clean_z = all_z.copy()
    clean_z[outliers] = np.nan
    by_model = twas_table(pd.read_parquet(models), tested, clean_z)
    if by_model["z"].isna().all():
        raise InputError(
            f"Trait {trait}: no model could be tested, because its z-scores do not overlap the "
            "models' variants. Check that the GWAS covers the chosen chromosomes and the panels."
        )
    weighed = gather(focus, FocusBlock, block_list) if focus else []
    packs = {"mfabio": mfabio, "joint": joint}
    effects = {
        name: gather(paths, EffectsBlock, block_list) for name, paths in packs.items() if paths
    }
    methods = {name: effects_tables(by_model, records) for name, records in effects.items()}
    if focus:
        methods["focus"] = focus_tables(by_model, weighed)
    by_block = block_table(
        block_list, by_model, known["id"], tested, weighed, effects, fine_map_mhc
    )
    filters = [row for path in qc for row in read_qc(path)]
    filters += _own_qc(trait, by_model, clean_z, len(outliers))
    tables = {
        "twas": by_model,
        "blocks": by_block,
        "imputed": imputed_table(known, joined(tested, "imputed"), outliers, all_z),
        "qc": pd.DataFrame(map(dataclasses.asdict, filters)),
    }
    for name in methods.keys() - {"mfabio"}:
        tables |= {f"{name}.pairs": methods[name].pairs, f"{name}.genes": methods[name].genes}
    if joint:
        tally = read_tally(joint, tallies)
        tables["tissues"] = tissue_table(read_json(tissues), methods["joint"].pairs, tally)
        tables["calls"] = call_table(methods, by_model, by_block, fdr)
    folder = Path(summary).parent
    # A table of a method that no longer runs would pass for part of these results.
    for method in METHOD_TABLES.keys() - methods.keys():
        for name in METHOD_TABLES[method]:
            (folder / f"{name}.tsv").unlink(missing_ok=True)
    for name, table in tables.items():
        write_result(folder / f"{name}.tsv", table)
    write_json(summary, {"trait": trait} | summary_row(methods, by_model, by_block, gwas_p, fdr))


def _read_variants(path: str) -> pd.DataFrame:
    table = pd.read_parquet(path, columns=["id", "chrom", "pos", "effect_allele", "other_allele"])
    bare = table[table["id"].isna() | table["id"].isin([".", ""])]
    table.loc[bare.index, "id"] = bare["chrom"] + ":" + bare["pos"].astype(str)
    return table


def _own_qc(trait: str, twas: pd.DataFrame, z: np.ndarray, n_outliers: int) -> list[QcRow]:
    n_scores = int(np.count_nonzero(~np.isnan(z)))
    inflated = f"median chi-square over its null value: {inflation(z):.3f}"
    rows = [
        QcRow(trait, "LD check", n_scores, n_outliers, "z-scores that contradict the LD"),
        QcRow(trait, "score inflation", n_scores, 0, inflated),
    ]
    for panel, statuses in twas.groupby("panel")["status"]:
        reasons = statuses[statuses != "ok"].value_counts().sort_index()
        text = ", ".join(f"{count} {status}" for status, count in reasons.items())
        lost = int(reasons.sum())
        rows.append(QcRow(str(panel), "models tested", len(statuses) - lost, lost, text or "all"))
    return rows
