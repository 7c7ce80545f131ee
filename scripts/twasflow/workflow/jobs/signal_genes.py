"""Give a gene to each of a trait's published signals, and write its tables and their record."""

from pathlib import Path
from typing import Any

from twasflow.io.gene_inputs import load_gene_inputs
from twasflow.io.store import write_json
from twasflow.settings import SignalTrait
from twasflow.stages.genes import gene_results
from twasflow.stages.signals import read_published
from twasflow.tables.qc import qc_table
from twasflow.tables.summary import SUMMARY_COUNTS
from twasflow.workflow.gene_results import publish
from twasflow.workflow.record import remove_earlier_files, run_record


def run(
    *,
    trait: SignalTrait,
    gene_inputs: str,
    settings: dict[str, Any],
    sources: list[dict[str, Any]],
    spared: list[str],
    results: list[str],
    tables: list[str],
    gene_frames: str,
    summary: str,
    record: str,
) -> None:
    # Before anything can fail, or the last run's calls would pass for this one's.
    remove_earlier_files(Path(record), spared)
    inputs = load_gene_inputs(gene_inputs)
    signals, evidence, qc = read_published(
        trait, inputs, settings["chromosomes"], settings["fine_map_mhc"]
    )
    made = gene_results(signals, evidence, settings["fdr"]).tables
    made |= {"qc": qc_table(qc), "evidence.bodies": inputs.genes}
    # First, so that it claims whatever a killed job leaves.
    write_json(record, run_record(settings, sources, [], results))
    counts = {"trait": trait.name} | dict.fromkeys(SUMMARY_COUNTS)
    publish(made, counts, tables, gene_frames, summary)
