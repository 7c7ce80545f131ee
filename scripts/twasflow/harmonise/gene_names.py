"""One identity for each gene, however the panels name it."""

from collections import defaultdict

import numpy as np
import pandas as pd

from twasflow.data.genes import is_ensembl, unversioned
from twasflow.data.text_columns import among, mapped
from twasflow.errors import InputError
from twasflow.qc import QcRow, warning

# A gene's id, symbol and chromosome, each "" where unknown.
_Naming = tuple[str, str, str]
# Overlap as a share of the union. A gene's ends move a little from one annotation to the next.
_SAME_BODY, _RIVAL_BODY, _SAME_IN_PANELS = 0.7, 0.5, 0.98
# Two releases of one annotation agree on a start; RefSeq and GENCODE only nearly.
_SAME_START_BASES, _NEAR_START_BASES = 10, 1_000
_LISTED = 30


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
        if gene and symbol and symbol != gene and not is_ensembl(symbol):
            ids[symbol.upper()].add((unversioned(gene), chrom))
            symbols.setdefault(unversioned(gene), symbol)
    # C1orf2 and C1ORF2 are one gene, even where nothing gives it an id.
    spelt = {gene.upper(): gene for gene, _, _ in distinct}

    genes = {naming: _settle(naming, ids) or spelt[naming[0].upper()] for naming in distinct}
    return models.assign(
        gene=[genes[row] for row in rows],
        symbol=[symbols.get(genes[row], genes[row]) for row in rows],
    )


def _settle(naming: _Naming, ids: dict[str, set[tuple[str, str]]]) -> str | None:
    gene, symbol, chrom = naming
    for name in (gene, symbol):
        if is_ensembl(name):
            return unversioned(name)
    for name in (gene, symbol):
        found = {
            its_id
            for its_id, its_chrom in ids.get(name.upper(), ())
            if its_chrom == chrom or not (its_chrom and chrom)
        }
        # Another kind of id replaces a symbol, but never a panel's own id.
        found = set(filter(is_ensembl, found)) or (found if name == gene else set())
        if len(found) == 1:
            return found.pop()
    return None


def _kind(gene: str) -> str:
    return "Ensembl ids" if is_ensembl(gene) else "numbers" if gene.isdigit() else "symbols"


def refuse_unjoined(models: pd.DataFrame, annotated: bool) -> None:
    """Stop where two panels name most genes in ways that nothing joins. Takes unified models."""
    genes = models.drop_duplicates(["panel", "gene"])
    genes = genes.assign(kind=genes["gene"].map(_kind), bare=genes["symbol"] == genes["gene"])
    seen: dict[str, tuple[str, set[str], float]] = {}
    for panel, own in genes.groupby("panel", sort=False):
        kind, chromosomes, bare = own["kind"].mode()[0], set(own["chrom"]), own["bare"].mean()
        for other, (its_kind, its_chromosomes, its_bare) in seen.items():
            # Where the ids come with symbols, a symbol that is still bare is another gene.
            id_side = [b for k, b in ((kind, bare), (its_kind, its_bare)) if k != "symbols"]
            if kind != its_kind and chromosomes & its_chromosomes and max(id_side) > 0.5:
                fix = "`genes:` lacks most of them: give" if annotated else "Add `genes:`, with"
                raise InputError(
                    f"The panel {other} names its genes by {its_kind} and {panel} by {kind}, so "
                    f"one gene would count as two and compete with itself. {fix} a whole GTF, or "
                    "a table of gene_id and gene_name."
                )
        seen[str(panel)] = kind, chromosomes, bare


def _overlap(
    start: np.ndarray, stop: np.ndarray, bodies: pd.DataFrame, slack: int = _SAME_START_BASES
) -> np.ndarray:
    """As a share of the union. A start alone fits a gene that has an end there."""
    first, last = bodies["start"].to_numpy(float), bodies["stop"].to_numpy(float)
    shared = np.minimum(stop, last) - np.maximum(start, first) + 1
    share = shared / (np.maximum(stop, last) - np.minimum(start, first) + 1)
    gap = np.minimum(abs(first - start), abs(last - stop))
    # The nearer end fits a little better.
    at_end = (gap <= slack) * (1 - gap / slack / 100)
    return np.where((stop - start <= 1) | (last - first <= 1), at_end, share)


def same_place(some: pd.DataFrame, others: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Places in the two tables of the genes that are each other's best match by position."""
    found = [np.zeros((2, 0), int)]
    others_on = others.groupby("chrom").indices
    for chrom, own in some.groupby("chrom").indices.items():
        if chrom in others_on:
            start, stop = (some[end].to_numpy(float)[own, None] for end in ("start", "stop"))
            share = np.nan_to_num(
                _overlap(start, stop, others.iloc[others_on[chrom]], _NEAR_START_BASES)
            )
            best, rows = share.argmax(axis=1), np.arange(len(own))
            mutual = (share.argmax(axis=0)[best] == rows) & (share[rows, best] >= _RIVAL_BODY)
            found.append(np.array([own[mutual], others_on[chrom][best[mutual]]]))
    ours, theirs = np.hstack(found)
    return ours, theirs


def with_panel_ids(annotation: pd.DataFrame, models: pd.DataFrame) -> pd.DataFrame:
    """Where the annotation has no id of the kind that a panel uses, its genes take the panel's.

    They are found by Entrez id, by symbol, or else by position. Otherwise each would count twice.
    """
    kind = annotation["gene_id"].map(_kind).mode()[0]
    genes = models.assign(gene=mapped(models["gene"], unversioned)).drop_duplicates("gene")
    genes = genes[
        ~genes["gene"].map(_kind).isin([kind, "symbols"])
        & among(genes["chrom"], annotation["chrom"])
    ]
    genes = genes[~among(genes["gene"], annotation["gene_id"])].reset_index(drop=True)
    if genes.empty:
        return annotation
    known = annotation.assign(
        entrez=annotation.get("entrez"),
        symbol=annotation["gene_name"].fillna(annotation["gene_id"]).str.upper(),
    )
    asked = genes[["gene", "chrom"]].assign(
        entrez=genes["gene"], symbol=genes["symbol"].astype("str").str.upper()
    )
    pairs = pd.concat(
        asked.dropna(subset=way).merge(known, on=["chrom", way])[["gene", "gene_id"]]
        for way in ("entrez", "symbol")
    )
    left = genes[~among(genes["gene"], pairs["gene"]) & (genes["placed_by"] == "panel")]
    free = known[~among(known["gene_id"], pairs["gene_id"])]
    ours, theirs = same_place(left, free)
    by_place = {
        "gene": left["gene"].to_numpy()[ours],
        "gene_id": free["gene_id"].to_numpy()[theirs],
    }
    pairs = (
        pd.concat([pairs, pd.DataFrame(by_place)])
        .drop_duplicates("gene")
        .drop_duplicates("gene_id")
    )
    if len(pairs) < len(genes) / 2 and annotation["start"].notna().any():
        raise InputError(
            f"`genes:` names its genes by {kind} and the panel {genes['panel'].iloc[0]} by "
            f"{_kind(genes['gene'].iloc[0])}, and only {len(pairs):,} of {len(genes):,} can be "
            "joined by symbol or position. Each would count as two and compete with itself. Give "
            "a `genes:` with the panel's kind of id, such as GENCODE's for Ensembl ids."
        )
    if kind == "Ensembl ids":
        # The panel's genes take the annotation's ids by these further rows of names.
        further = pairs.merge(annotation.drop_duplicates("gene_id")).assign(
            gene_name=pairs["gene"].to_numpy()
        )
        return pd.concat([annotation, further[annotation.columns]], ignore_index=True)
    new_ids = annotation["gene_id"].map(pairs.set_index("gene_id")["gene"])
    renamed = annotation.assign(
        gene_id=new_ids.fillna(annotation["gene_id"]),
        gene_name=annotation["gene_name"].fillna(annotation["gene_id"]),
    )
    former = renamed.assign(gene_name=annotation["gene_id"])[new_ids.notna()]
    return pd.concat([renamed, former]).drop_duplicates(["gene_id", "gene_name"], ignore_index=True)


def join_renamed(models: pd.DataFrame, known: pd.DataFrame) -> tuple[pd.DataFrame, list[QcRow]]:
    """Give a symbol that nothing else uses the one gene that lies just where its panel puts it.

    `known` has the annotated genes, with positions on the models' build or none.
    """
    bodies = models[models["placed_by"] == "panel"].drop_duplicates(["panel", "gene"])
    columns = ["gene", "symbol", "chrom", "start", "stop"]
    others = bodies[~among(bodies["gene"], known["gene"])].drop_duplicates("gene")
    pool = pd.concat([known[columns].assign(least=_SAME_BODY), others[columns]])
    pool = pool.fillna({"least": _SAME_IN_PANELS}).dropna(subset=["start", "stop"])
    by_chromosome = dict(list(pool.groupby("chrom")))
    panels: dict[str, set[str]] = defaultdict(set)
    for gene, panel in models[["gene", "panel"]].drop_duplicates().to_numpy().tolist():
        panels[gene].add(panel)

    # Some panels give each gene's cis window, in which its neighbours lie as well.
    named = bodies.merge(known.dropna(subset=["start", "stop"]), on="gene", suffixes=("_own", ""))
    fits = _overlap(named["start_own"].to_numpy(float), named["stop_own"].to_numpy(float), named)
    padded = {p for p, fit in pd.Series(fits).groupby(named["panel"]).median().items() if fit < 0.5}

    renamed: dict[str, tuple[str, str]] = {}
    orphans = others[(others["gene"] == others["symbol"]) & ~others["panel"].isin(padded)]
    for gene, chrom, start, stop in sorted(
        orphans[["gene", "chrom", "start", "stop"]].to_numpy().tolist(), reverse=True
    ):
        near = by_chromosome.get(chrom)
        if near is None or is_ensembl(gene):
            continue
        share = _overlap(np.array(start), np.array(stop), near)
        rivals = near.assign(share=share)[(share >= _RIVAL_BODY) & (near["gene"] != gene)]
        if len(rivals) == 1:
            found = rivals.iloc[0]
            apart = not panels[gene] & panels[found["gene"]]
            if apart and found["share"] >= found["least"] and found["gene"] not in renamed:
                renamed[gene] = found["gene"], found["symbol"]
                panels[found["gene"]] |= panels[gene]

    new = pd.DataFrame(renamed.values(), list(renamed), ["gene", "symbol"], dtype="str")
    new = new.reindex(models["gene"]).set_axis(models.index)
    models = models.assign(**new.fillna(models[["gene", "symbol"]]))
    qc = []
    if renamed:
        pairs = _some([f"{gene} is {new[1]}" for gene, new in sorted(renamed.items())])
        reason = f"genes with another name, joined by their position: {pairs}"
        qc.append(QcRow("genes", "renamed_genes", len(renamed), 0, reason, "genes"))
    return models, qc + _unjoined(models, known)


def _unjoined(models: pd.DataFrame, known: pd.DataFrame) -> list[QcRow]:
    """The symbols that may be old names of another panel's genes."""
    has_id = mapped(models["gene"], is_ensembl).astype(bool)
    left = models[~has_id & ~among(models["gene"], known["gene"])]
    if left.empty or not has_id.any() or models["panel"].nunique() == 1:
        return []
    names = sorted(set(left["gene"]))
    text = (
        f"{len(names):,} of the panels' symbols could not be joined to an Ensembl id. If another "
        f"panel has such a gene under a newer name, it counts as two: {_some(names)}. To join "
        "one, give its panel a `gene_map:`, or add a row with the old name to `genes:`."
    )
    return [warning("genes", text, len(names), "genes")]


def _some(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + f" and {len(names) - _LISTED:,} more" * (
        len(names) > _LISTED
    )
