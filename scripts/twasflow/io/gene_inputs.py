"""The inputs of the gene step that all traits share: read once, and kept in the cache."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from twasflow.data.gene_evidence import GeneInputs, NamedSets
from twasflow.harmonise.genes import annotated_genes
from twasflow.harmonise.signal_builds import annotation_build
from twasflow.io.coding import read_coding
from twasflow.io.gene_features import read_coding_sequence, stated_build
from twasflow.io.gene_sets import read_gene_sets
from twasflow.io.genes import read_genes
from twasflow.io.results import write_frame
from twasflow.io.store import read_json, read_record, write_json, write_records

_FRAMES = ("genes", "coding", "coding_sequence")


def read_gene_inputs(genes: str | None, gene_sets: Sequence[str], coding: str | None) -> GeneInputs:
    found: dict = {"genes_path": genes, "coding_path": coding}
    if genes:
        found["genes"] = table = annotated_genes(read_genes(genes))
        found["build"] = annotation_build(table) or stated_build(genes)
        # A list of the variants that alter proteins says more than the sequence does.
        if not coding and len(stretches := read_coding_sequence(genes)):
            starts = stretches["gene"].map(table.set_index("gene")["start"]).astype(float)
            found["coding_sequence"] = stretches.assign(gene_start=starts)
    if coding:
        found["coding"] = read_coding(coding)
    if gene_sets:
        found["sets"] = read_gene_sets(gene_sets)
    return GeneInputs(**found)


def store_gene_inputs(folder: str, inputs: GeneInputs) -> None:
    parts = [name for name in (*_FRAMES, "sets") if getattr(inputs, name) is not None]
    for name in parts:
        if name == "sets":
            write_records(Path(folder, "sets.rec"), [inputs.sets])
        else:
            write_frame(Path(folder, f"{name}.parquet"), getattr(inputs, name))
    facts = {name: getattr(inputs, name) for name in ("genes_path", "coding_path", "build")}
    write_json(Path(folder, "contents.json"), facts | {"parts": parts})


def load_gene_inputs(folder: str) -> GeneInputs:
    found = read_json(Path(folder, "contents.json"))
    for name in found.pop("parts"):
        if name == "sets":
            found[name] = read_record(Path(folder, "sets.rec"), NamedSets)
        else:
            found[name] = pd.read_parquet(Path(folder, f"{name}.parquet"))
    return GeneInputs(**found)
