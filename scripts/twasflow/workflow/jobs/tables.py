"""Gather one trait's blocks, and write its tables and the record of how they were made."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twasflow.cohort.probit import Outcome
from twasflow.data.gwas import GwasSummary, LostHits
from twasflow.data.tissues import check_tissue
from twasflow.errors import InputError
from twasflow.harmonise.coverage import refuse_if_untested
from twasflow.io.results import write_frame, write_result
from twasflow.io.store import atomic, read_array, read_json, read_qc, read_record, write_json
from twasflow.methods.meta_analysis import Pooling
from twasflow.methods.protocol import Fitted, LearningMethod, find_method
from twasflow.methods.twas import TwasBlock
from twasflow.stages.expression import TraitContext, expression_tables, findings_of
from twasflow.tables.genes import Units
from twasflow.tables.summary import summary_row
from twasflow.workflow.loci import gather, read_catalogue
from twasflow.workflow.record import remove_earlier_files, run_record


def run(
    *,
    trait: str,
    models: str,
    block_table: str,
    variants: str,
    tissues: str,
    gene_table: str,
    heavy: str,
    z: str,
    study: list[str],
    qc: list[str],
    checksums: list[str],
    twas: list[str],
    settings: dict[str, Any],
    sources: list[dict[str, Any]],
    spared: list[str],
    results: list[str],
    copies: dict[str, str],
    tables: list[str],
    frames: str,
    record: str,
    pooling: str | None = None,
    estimates: str = "",
    **by_method: Any,
) -> None:
    """`by_method` has each method's NAME_results, and NAME_priors if it learns.

    `study` is a GWAS's summary, or a cohort's outcome and its variants' information.
    `copies` are files of the cache to publish, by name. `spared` are inputs in the trait's
    folder, and `results` all that this run writes there.
    """
    # Before anything can fail, or the last run's calls would stay beside no other table.
    remove_earlier_files(Path(record), spared)
    catalogue = read_catalogue(models, gene_table, block_table, variants, tissues)
    all_z = read_array(z)
    findings = findings_of(catalogue, all_z, gather(twas, TwasBlock, catalogue), settings["fdr"])
    if findings.twas["z"].isna().all():
        raise InputError(
            f"Trait {trait}: no model could be tested, because its z-scores do not overlap the "
            "models' variants. Check that the GWAS covers the chosen chromosomes and the panels."
        )
    least = {panel: files[0]["min_tested"] for panel, files in settings["panels"].items()}
    refuse_if_untested(settings["trait"]["source"]["path"], catalogue, all_z, findings.twas, least)
    check_tissue(settings["trait"]["tissue"], [tissue for tissue, _ in catalogue.tissues])
    fitted = {}
    for name in settings["methods"]:
        method, packs = find_method(name), by_method[f"{name}_results"]
        if issubclass(method, LearningMethod):
            priors = read_json(by_method[f"{name}_priors"])
            fitted[name] = Fitted(gather([packs], method.posterior_record, catalogue), priors)
        else:
            fitted[name] = Fitted(gather(packs, method.fit_record, catalogue))
    is_cohort = "phenotype" in settings["trait"]["source"]
    lost_hits, units = _of_cohort(variants, *study) if is_cohort else _of_gwas(*study)
    context = TraitContext(
        trait=trait,
        z=all_z,
        qc=[row for path in qc for row in read_qc(path)],
        heavy=pd.read_parquet(heavy),
        lost_hits=lost_hits,
        units=units,
        studies=(read_array(estimates), read_record(pooling, Pooling)) if pooling else None,
    )
    made = expression_tables(findings, fitted, context, settings["fine_map_mhc"])
    counts = summary_row(made, list(fitted), settings["focus"]["gwas_p"], findings.fdr)

    folder = Path(record).parent
    # First, so that it claims whatever a killed job leaves.
    write_json(record, run_record(settings, sources, checksums, results))
    for name, table in made.items():
        write_frame(Path(frames, f"{name}.parquet"), table, index=True)
        if str(folder / f"{name}.tsv") in tables:
            write_result(folder / f"{name}.tsv", table)
    for name, cached in copies.items():
        with atomic(folder / name) as partial:
            shutil.copyfile(cached, partial)
    write_json(Path(frames, "counts.json"), {"trait": trait} | counts)


def _of_gwas(path: str) -> tuple[LostHits, Units]:
    summary = read_record(path, GwasSummary)
    return summary.lost_hits, Units.of_gwas(summary.n, summary.n_effective)


def _of_cohort(variants: str, outcome: str, information: str) -> tuple[None, Units]:
    people, spread = read_record(outcome, Outcome), pd.read_parquet(variants, columns=["sd"])["sd"]
    z = np.sqrt(read_array(information)) / spread
    return None, Units("probit" if people.binary else "trait", z[z > 0].median(), len(people.rows))
