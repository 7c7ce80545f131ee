"""Read a panel's file in whichever format it has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from twasflow.data.chromosomes import AUTOSOMES, chromosome_number
from twasflow.data.genes import gene_type
from twasflow.data.panel import OK, Panel, common_fault, heaviest_chromosome
from twasflow.data.tissues import tissue_key
from twasflow.errors import InputError
from twasflow.io.patterns import pattern_files
from twasflow.io.weights.builder import spread
from twasflow.io.weights.database import open_database
from twasflow.io.weights.focus import FOCUS_TABLES, read_focus
from twasflow.io.weights.gene_map import assign_genes
from twasflow.io.weights.layout import text_header
from twasflow.io.weights.pos import is_pos
from twasflow.io.weights.predictdb import read_predictdb
from twasflow.io.weights.table import read_weight_tables
from twasflow.qc import QcRow
from twasflow.settings import PanelFile

_KEYS = {"method": "FUSION panel", "weights_dir": "FUSION panel", "columns": "table"}


def _check_keys(source: PanelFile, kind: str) -> None:
    """Refuse the keys that would change nothing for this kind of file."""
    for key, needs in _KEYS.items():
        if getattr(source, key) and kind != needs:
            raise InputError(
                f"{source.weights}: `{key}:` applies to a {needs}, which "
                f"this is not. Remove it from the panel {source.panel}."
            )


def _read(source: PanelFile, chromosomes: Sequence[str], limit: int | None) -> Panel:
    path, files = source.weights, pattern_files(source.weights)
    header = text_header(next(iter(files)), source.columns.values())
    if header and not is_pos(next(iter(files)), header):
        _check_keys(source, "table")
        return read_weight_tables(source, files, limit)
    if path not in files:
        raise InputError(
            f"{path}: only tables may be split over files. Name one .pos or database, or one for "
            "each tissue with {tissue}."
        )
    if header:
        # Only FUSION panels load pyreadr.
        from twasflow.io.weights.fusion import read_fusion

        _check_keys(source, "FUSION panel")
        return read_fusion(source, header, chromosomes, limit)
    _check_keys(source, "database")
    with open_database(path) as database:
        if database.tables >= FOCUS_TABLES:
            return read_focus(database, source, chromosomes, limit)
        if "weights" in database.tables:
            # A model's chromosome shows only once its weights are read.
            return read_predictdb(database, limit and limit * len(AUTOSOMES) // len(chromosomes))
        raise InputError(
            f"{path}: this database is neither PredictDB's (a table weights) nor FOCUS's (tables "
            f"{', '.join(sorted(FOCUS_TABLES))}). Check that it is the right file."
        )


def _settle_tissues(panel: Panel, source: PanelFile) -> Panel:
    """The config's tissue renames a file's only tissue, and picks one of several."""
    own = sorted({model.tissue for model in panel.models if model.tissue})
    if source.tissue and len(own) > 1:
        chosen = np.array(
            [tissue_key(m.tissue or "") == tissue_key(source.tissue) for m in panel.models]
        )
        if not chosen.any() and not panel.sampled:
            raise InputError(
                f"{source.weights}: it holds the tissues {', '.join(own[:60])}, but not "
                f"{source.tissue}. Set the panel's `tissue:` to one of them, or remove it."
            )
        panel = panel.select(chosen)
    for model in panel.models:
        model.tissue = source.tissue or model.tissue or source.listed_before or source.panel
    return panel


def _describe_from_weights(panel: Panel) -> None:
    """Place the models that name no chromosome, and mark those with no weight."""
    variant_chrom = panel.variants["chrom"].to_numpy()
    for run, owner, entries in panel.slices():
        models, weight = panel.models[run], panel.weight[entries]
        chrom = variant_chrom[panel.variant[entries]]
        heaviest = heaviest_chromosome(owner, chrom, weight, len(models)).tolist()
        weighted = np.bincount(owner, weight != 0, len(models)).tolist()
        for model, found, count in zip(models, heaviest, weighted, strict=True):
            model.chrom = model.chrom or found
            if not count and model.status == OK:
                model.status = "zero_weights"


def read_panel(
    source: PanelFile, chromosomes: Sequence[str], limit_models: int | None = None
) -> Panel:
    """The models that are, or may be, on the chosen chromosomes; or a quick sample of them."""
    panel = replace(_read(source, chromosomes, limit_models), sampled=limit_models is not None)
    panel = _settle_tissues(panel, source)
    _describe_from_weights(panel)
    for model in panel.models:
        model.n, model.gene_type = model.n or source.n, gene_type(model.gene_type)
        model.per_allele = source.scale == "per_allele" if source.scale else model.per_allele
    chrom = np.array([model.chrom for model in panel.models], int)
    if len(chrom) and (chrom < 0).all():
        raise InputError(
            f"{source.weights}: no model is on a chromosome from 1 to 22 or X. "
            "Write chromosomes as 1 or chr1."
        )
    wanted = np.flatnonzero(np.isin(chrom, [0, *map(chromosome_number, chromosomes)]))
    panel = panel.select(np.isin(np.arange(len(chrom)), spread(wanted.tolist(), limit_models)))
    if elsewhere := int((chrom < 0).sum()):
        reason = "not on a chromosome from 1 to 22 or X"
        panel.qc.append(
            QcRow(source.weights, "contigs", len(chrom) - elsewhere, elsewhere, reason, "models")
        )
    if not panel.models:
        panel.qc.append(
            QcRow(
                source.weights, "models", 0, len(chrom), "not on the chosen chromosomes", "models"
            )
        )
    assign_genes(panel.models, source)
    if fault := common_fault([model.status for model in panel.models]):
        example = next(model.model for model in panel.models if model.status != OK)
        raise InputError(f"{source.weights}: {fault} One such model is {example}.")
    return panel
