"""One identity for each gene, however the panels name it."""

import re
from collections import defaultdict

import pandas as pd

# After the version, GENCODE may add _PAR_Y, or a count such as _2 in its GRCh37 releases.
_ENSEMBL = re.compile(r"(ENS[A-Z]*G\d+)(\.\d+\w*)?", re.IGNORECASE)

# A gene's id, symbol and chromosome, each "" where unknown.
_Naming = tuple[str, str, str]


def unversioned(gene: str) -> str:
    """An Ensembl gene id without its version. Other names keep their dots: AC000068.5."""
    match = _ENSEMBL.fullmatch(gene)
    return match[1].upper() if match else gene


def _is_ensembl(gene: str) -> bool:
    return _ENSEMBL.fullmatch(gene) is not None


def _namings(table: pd.DataFrame, *columns: str) -> list[_Naming]:
    cells = table.reindex(columns=columns).astype(object).fillna("")
    return list(zip(*(cells[column].tolist() for column in columns), strict=True))


def unify_genes(models: pd.DataFrame, annotation: pd.DataFrame | None) -> pd.DataFrame:
    """The same rows, with one `gene` and one `symbol` for all the models of a gene."""
    rows = _namings(models, "gene", "symbol", "chrom")
    annotated = [] if annotation is None else _namings(annotation, "gene_id", "gene_name", "chrom")
    # Sorted, so that the result does not depend on the order of the panels.
    distinct = sorted(set(rows))

    ids: dict[str, set[tuple[str, str]]] = defaultdict(set)
    symbols: dict[str, str] = {}
    for gene, symbol, chrom in annotated + distinct:
        if gene and symbol and symbol != gene and not _is_ensembl(symbol):
            ids[symbol.upper()].add((unversioned(gene), chrom))
            symbols.setdefault(unversioned(gene), symbol)

    genes = {naming: _settle(naming, ids) for naming in distinct}
    return models.assign(
        gene=[genes[row] for row in rows],
        symbol=[symbols.get(genes[row], genes[row]) for row in rows],
    )


def _settle(naming: _Naming, ids: dict[str, set[tuple[str, str]]]) -> str:
    gene, symbol, chrom = naming
    for name in (gene, symbol):
        if _is_ensembl(name):
            return unversioned(name)
    for name in (gene, symbol):
        found = {
            its_id
            for its_id, its_chrom in ids.get(name.upper(), ())
            if its_chrom == chrom or not (its_chrom and chrom)
        }
        # Another kind of id replaces a symbol, but never a panel's own id.
        found = set(filter(_is_ensembl, found)) or (found if name == gene else set())
        if len(found) == 1:
            return found.pop()
    return gene
