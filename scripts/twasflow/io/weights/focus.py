"""FOCUS databases, which hold many tissues."""

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from twasflow.data.chromosomes import chromosome_number
from twasflow.data.panel import Model, Panel
from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import chromosome_numbers
from twasflow.io.numbers import without_missing
from twasflow.io.weights.builder import PanelBuilder, optional_numbers, spread
from twasflow.io.weights.database import Database
from twasflow.io.weights.layout import ask_for_scale
from twasflow.settings import PanelFile

FOCUS_TABLES = {"model", "weight", "molecularfeature", "refpanel"}
# FOCUS copies PredictDB's weights unscaled, under these names. FUSION's are standardised.
_PER_ALLELE_METHODS = ("elasticnet", "mashr")
_STANDARDISED_METHODS = ("blup", "gblup", "bslmm", "lasso", "enet", "susie", "top1")


def _rows(database: Database, table: str, *names: str) -> list[tuple[str | None, ...]]:
    return database.text(table, *(database.column(table, name, required=True) for name in names))


def _features(database: Database) -> dict[str | None, Model]:
    table = "molecularfeature"
    optional = ("ens_gene_id", "ens_tx_id", "mol_name", "chrom", "tx_start", "tx_stop", "type")
    columns = [database.column(table, "id", required=True)]
    rows = database.text(table, *columns, *(database.column(table, name) for name in optional))
    cells = [
        without_missing(pa.array([row[at] for row in rows], pa.string())) for at in range(1, 8)
    ]
    genes, transcripts, symbols = (column.to_pylist() for column in cells[:3])
    chroms = chromosome_numbers(cells[3]).tolist()
    # Features made from PredictDB have a median position here, which may end in .5.
    starts, stops = (
        [value and int(value) for value in optional_numbers(database.path, name, ends.to_pylist())]
        for name, ends in zip(optional[4:6], cells[4:6], strict=True)
    )
    features, kinds = {}, cells[6].to_pylist()
    for at, row in enumerate(rows):
        gene = genes[at] or symbols[at] or row[3] or f"feature_{row[0]}"
        features[row[0]] = Model(
            transcripts[at] or gene, gene, symbols[at], None, chroms[at], starts[at], stops[at]
        )
        features[row[0]].gene_type = kinds[at]
    return features


def _accuracies(database: Database) -> dict[str | None, float | None]:
    if "modelattribute" not in database.tables:
        return {}
    rows = _rows(database, "modelattribute", "model_id", "attr_name", "value")
    rows = [row for row in rows if row[1] == "cv.R2"]
    values = optional_numbers(database.path, "cv.R2", [row[2] for row in rows])
    return {row[0]: value for row, value in zip(rows, values, strict=True)}


def _models(database: Database) -> dict[str, Model]:
    features, accuracies = _features(database), _accuracies(database)
    studies = {row[0]: row[1:] for row in _rows(database, "refpanel", "id", "ref_name", "tissue")}
    models, study_of = {}, {}
    for key, method, study, feature in _rows(
        database, "model", "id", "inference", "ref_id", "mol_id"
    ):
        if key is None or study not in studies or feature not in features:
            raise InputError(
                f"{database.path}: model {key} has no row in refpanel or molecularfeature. "
                "Check that the database is whole."
            )
        model = models[key] = Model(**vars(features[feature]))
        study_of[key], model.tissue = studies[study]
        model.r2, model.method = accuracies.get(key), method
        model.per_allele = (method or "").lower() in _PER_ALLELE_METHODS
    if not models:
        raise InputError(f"{database.path}: the table model has no rows. Check its download.")
    # Several studies may model one gene in one tissue.
    for suffixes in (study_of, {key: key for key in models}):
        uses = Counter((model.tissue, model.model) for model in models.values())
        for key, model in models.items():
            if uses[model.tissue, model.model] > 1:
                model.model += f":{suffixes[key]}"
    return models


def _check_scale(database: Database, source: PanelFile, models: list[Model]) -> None:
    """Whoever imports PredictDB's weights into FOCUS types the method's name freely."""
    names = {(model.method or "").lower() for model in models if not model.per_allele}
    if free := sorted(name for name in names if name.split(".")[0] not in _STANDARDISED_METHODS):
        raise ask_for_scale(
            source, f"its method {free[0][:40]!r} could be FUSION's or PredictDB's."
        )
    # That import takes the chromosome from varID, with its prefix, where FUSION has a number.
    chrom = database.column("weight", "chrom")
    prefixed = f"(SELECT model_id FROM weight WHERE {chrom} LIKE 'chr%' LIMIT 1)"
    if names and not any(m.per_allele for m in models) and database.text(prefixed, "model_id"):
        raise ask_for_scale(
            source, "its methods are named as FUSION's, but its chromosomes as PredictDB's."
        )


def read_focus(
    database: Database, source: PanelFile, chromosomes: Sequence[str], limit: int | None
) -> Panel:
    models = _models(database)
    wanted = {0, *map(chromosome_number, chromosomes)}
    ids = spread([key for key, model in models.items() if model.chrom in wanted], limit)
    variant = {
        "variant": database.column("weight", "snp", required=True),
        "chrom": database.column("weight", "chrom"),
        "pos": database.column("weight", "pos"),
        "effect_allele": database.column("weight", "effect_allele", required=True),
        "other_allele": database.column("weight", "alt_allele", required=True),
    }
    model, weight = (
        database.column("weight", name, required=True) for name in ("model_id", "effect")
    )
    builder = PanelBuilder(database.path)
    owner = database.weights("weight", model, weight, variant, ids, builder)
    if not source.scale:
        _check_scale(database, source, list(models.values()))
    return builder.finish([models[key] for key in ids], owner)
