"""PredictDB databases, with and without varID. Weights are per copy of eff_allele."""

from twasflow.data.panel import Model, Panel
from twasflow.errors import InputError
from twasflow.io.weights.builder import PanelBuilder, optional_numbers, spread
from twasflow.io.weights.database import Database


def _described_models(database: Database) -> dict[str, Model]:
    if "extra" not in database.tables:
        return {}
    rows = database.text(
        "extra",
        database.column("extra", "gene", required=True),
        database.column("extra", "genename", "gene_name"),
        database.column("extra", "pred.perf.R2", "R2", "test_R2_avg", "cv_R2_avg"),
    )
    accuracies = optional_numbers(database.path, "pred.perf.R2", [row[2] for row in rows])
    return {
        # R writes a missing name as the text NA.
        gene: Model(gene, gene, None if symbol in ("", "NA") else symbol, r2=r2)
        for (gene, symbol, _), r2 in zip(rows, accuracies, strict=True)
        if gene
    }


def read_predictdb(database: Database, limit: int | None) -> Panel:
    gene = database.column("weights", "gene", required=True)
    variant = {
        "variant": database.column("weights", "varID", "rsid", required=True),
        "rsid": database.column("weights", "rsid"),
        "effect_allele": database.column("weights", "eff_allele", required=True),
        "other_allele": database.column("weights", "ref_allele", required=True),
    }
    weight = database.column("weights", "weight", required=True)
    weighted = database.text(f"(SELECT DISTINCT {gene} FROM weights)", gene)
    if not weighted:
        raise InputError(f"{database.path}: the table weights has no rows. Check its download.")
    models = {name: Model(name, name) for (name,) in weighted if name}
    models |= _described_models(database)
    ids = spread(sorted(models), limit)
    builder = PanelBuilder(database.path)
    owner = database.weights("weights", gene, weight, variant, ids, builder)
    return builder.finish([models[name] for name in ids], owner)
