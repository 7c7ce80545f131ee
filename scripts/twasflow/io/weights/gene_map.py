"""The gene of each model: from its id, or from the panel's `gene_map` table."""

import re
from collections import defaultdict
from collections.abc import Callable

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
# Introns, aptamers, and Ensembl's and RefSeq's transcripts, exons and proteins.
_PART_OF_GENE = re.compile(
    r"(?i)^intron[_:]|clu_\d|^seq(id)?[._]\d|^(chr)?\w\w?[:_]\d+[:_-]\d+"
    r"|ENS[A-Z]*[TEP]\d{6}|^[NX][MRP]_\d"
)
_ENSEMBL_GENE = re.compile(r"ENS[A-Z]*G\d+")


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

    if most([_PART_OF_GENE.search(name) for name in ids]):
        return False
    if modality.lower() == "expression":
        return True
    serial_numbers = len(ids) > 1 and len({name.rstrip("0123456789") for name in ids}) == 1
    return most([is_ensembl(name) for name in ids]) or (
        not serial_numbers and most([_SYMBOL.fullmatch(name) for name in ids])
    )


def gene_namer(source: PanelFile) -> Callable[[Model], None]:
    """A function that sets a model's gene."""
    genes = _read_gene_map(source.gene_map) if source.gene_map else None

    def name(model: Model) -> None:
        # The ids of GTEx's introns, and of the eQTL Catalogue's exons and events, hold their gene.
        held = set(_ENSEMBL_GENE.findall(model.gene))
        written, model.gene = model.gene, held.pop() if len(held) == 1 else unversioned(model.gene)
        if genes is None:
            return
        found = next(
            filter(None, map(genes.get, (unversioned(model.model), written, model.gene))), {}
        )
        if len(found) == 1:
            [(model.gene, model.symbol)] = found.items()
        elif model.status == OK:
            model.status = "several_genes" if found else "no_gene"

    return name


def assign_genes(models: list[Model], source: PanelFile) -> None:
    name = gene_namer(source)
    for model in models:
        name(model)
    ids = {model.gene for model in models}
    if source.gene_map is None and ids and not _are_genes(ids, source.modality):
        raise InputError(
            f"{source.weights}: its ids, such as {', '.join(sorted(ids)[:3])}, are not genes. "
            f"Give the panel {source.panel} a `gene_map:` (a table with the columns model and "
            "gene) and its `modality:`."
        )
