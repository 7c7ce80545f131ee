"""The gene of each model: from its id, or from the panel's `gene_map` table."""

import re
from collections import defaultdict

from twasflow.data.genes import is_ensembl, unversioned
from twasflow.data.panel import OK, Model
from twasflow.errors import InputError
from twasflow.io.text import find_column, find_header, no_rows, read_rows, refuse_large
from twasflow.settings import PanelFile

_MODEL_COLUMN = ("model", "model_id", "intron_id", "intron", "phenotype_id", "protein", "id")
_GENE_COLUMN = ("gene", "gene_id")
_SYMBOL_COLUMN = ("symbol", "gene_name", "gene_symbol")

# Unlike accessions (P05231, OID20563), hardly any symbol has four digits in a row.
_SYMBOL = re.compile(r"(?!.*\d{4})(?![A-Z]\d[A-Z\d]{3}\d$)[A-Z]([A-Z\d]|orf)+(-[A-Z\d]+)?")
_INTRON_OR_APTAMER = re.compile(
    r"(?i)^intron[_:]|clu_\d|^seq(id)?[._]\d|^(chr)?\w\w?[:_]\d+[:_-]\d+"
)


def _read_gene_map(path: str) -> dict[str, dict[str, str | None]]:
    """Each model's genes, and their symbols."""
    refuse_large(path)
    header = find_header(path, _MODEL_COLUMN + _GENE_COLUMN + _SYMBOL_COLUMN)
    model = find_column(path, header.names, *_MODEL_COLUMN)
    gene = find_column(path, header.names, *_GENE_COLUMN, *_SYMBOL_COLUMN)
    symbol = find_column(path, header.names, *_SYMBOL_COLUMN)
    if not model or not gene:
        raise InputError(
            f"{path}: there is no column {'gene' if model else 'model'}. A gene_map needs a header "
            f"with model and gene."
        )
    genes: dict[str, dict[str, str | None]] = defaultdict(dict)
    for _, cells in read_rows(path, header):
        row = dict(zip(header.names, cells, strict=True))
        of_model = genes[unversioned(row[model])]
        if row[gene] not in ("", "."):
            of_model[unversioned(row[gene])] = row[symbol] or None if symbol else None
    if not genes:
        raise no_rows(path)
    # A gene may be named NA, but among Ensembl ids NA is a join that found nothing.
    if any(is_ensembl(name) for of_model in genes.values() for name in of_model):
        for of_model in genes.values():
            of_model.pop("NA", None)
    return dict(genes)


def _are_genes(ids: set[str], modality: str) -> bool:
    def most(pattern_finds: list[object]) -> bool:
        return 2 * sum(map(bool, pattern_finds)) > len(ids)

    if modality.lower() == "expression":
        return not most([_INTRON_OR_APTAMER.search(name) for name in ids])
    serial_numbers = len(ids) > 1 and len({name.rstrip("0123456789") for name in ids}) == 1
    return most([is_ensembl(name) for name in ids]) or (
        not serial_numbers and most([_SYMBOL.fullmatch(name) for name in ids])
    )


def assign_genes(models: list[Model], source: PanelFile) -> None:
    for model in models:
        # GTEx ends an intron's id with its gene.
        within = _INTRON_OR_APTAMER.search(model.gene) and model.gene.rpartition(":")[2]
        model.gene = unversioned(within if within and is_ensembl(within) else model.gene)
    if source.gene_map is None:
        ids = {model.gene for model in models}
        if ids and not _are_genes(ids, source.modality):
            raise InputError(
                f"{source.weights}: its ids, such as {', '.join(sorted(ids)[:3])}, are not genes. "
                f"Give the panel {source.panel} a `gene_map:` (a table with the columns model and "
                "gene) and its `modality:`."
            )
        return
    genes = _read_gene_map(source.gene_map)
    for model in models:
        found = genes.get(unversioned(model.model)) or genes.get(model.gene, {})
        if len(found) == 1:
            [(model.gene, model.symbol)] = found.items()
        elif model.status == OK:
            model.status = "several_genes" if found else "no_gene"
