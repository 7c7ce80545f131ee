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
        database.column("extra", "gene_type"),
    )
    accuracies = optional_numbers(database.path, "pred.perf.R2", [row[2] for row in rows])
    return {
        gene: Model(gene, gene, _given(symbol), gene_type=_given(kind), r2=r2)
        for (gene, symbol, _, kind), r2 in zip(rows, accuracies, strict=True)
        if gene
    }


def _given(cell: str | None) -> str | None:
    # R writes a missing name as the text NA.
    return None if cell is None or cell.strip() in ("", "NA") else cell.strip()


def _donors(database: Database) -> float | None:
    if "sample_info" not in database.tables:
        return None
    rows = database.text("sample_info", database.column("sample_info", "n.samples", "n_samples"))
    sizes = optional_numbers(database.path, "n_samples", [row[0] for row in rows])
    return sizes[0] if len(set(sizes)) == 1 else None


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
    n = _donors(database)
    for model in models.values():
        model.n = n
    ids = spread(sorted(models), limit)
    builder = PanelBuilder(database.path)
    owner = database.weights("weights", gene, weight, variant, ids, builder)
    return builder.finish([models[name] for name in ids], owner)
