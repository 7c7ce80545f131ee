"""Put gene sets, scores and coding variants on a trait's genes, whatever they call them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from twasflow.data.chromosomes import normalise_chromosome
from twasflow.data.gene_evidence import (
    CodingSequence,
    CodingVariants,
    GeneEvidence,
    GeneInputs,
    GeneSets,
    NamedSets,
)
from twasflow.data.genes import unversioned
from twasflow.data.text_columns import among
from twasflow.errors import InputError
from twasflow.harmonise.gene_names import same_place
from twasflow.qc import ENOUGH_TO_JUDGE, QcRow

# A file in the right names covers far more of either its own genes or the listed ones.
_LEAST_MATCHED = 0.05
# A variant that alters splicing may lie just outside the annotated gene.
_SLACK_BASES = 1_000
# Nineteen in twenty real genes are never so long.
_PADDED_BASES = 190_000


class GeneNames:
    """Finds genes by id, else by symbol, else by another name or Entrez id, in any letter case."""

    def __init__(self, genes: pd.DataFrame) -> None:
        self.genes = genes

    @cached_property
    def _names(self) -> pd.DataFrame:
        aliases = self.genes["aliases"].dropna().astype("str").str.split(";").explode()
        ways = [self.genes["gene"], self.genes["symbol"], aliases]
        names = pd.concat(
            [way.astype("str").str.upper() for way in ways],
            keys=range(len(ways)),
            names=["way", "row"],
        )
        names = names.rename("name").reset_index()
        best = names["way"] == names.groupby("name")["way"].transform("min")
        return names.loc[best, ["name", "row"]].drop_duplicates()

    def find(self, names: Sequence[str] | pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Places in `names`, and rows of the genes. A name may have several genes, or none."""
        codes, distinct = pd.factorize(np.asarray(names, object))
        asked = pd.DataFrame(
            {"name": [unversioned(name).upper() for name in distinct]}, dtype="str"
        )
        known = asked.reset_index(names="code").merge(self._names)
        found = pd.DataFrame({"code": codes}).reset_index(names="place").merge(known)
        return found["place"].to_numpy(), found["row"].to_numpy(int)

    def refuse_strangers(self, path: str, names: Sequence[str], n_found: int) -> None:
        if n_found and n_found >= _LEAST_MATCHED * min(len(names), len(self.genes)):
            return
        fix = "Give symbols or Ensembl ids, and a `genes:` that has both."
        if names and names[0].isdecimal():
            fix = "Entrez ids need a `genes:` that has them: RefSeq's, or a table with entrez_id."
        raise InputError(
            f"{path}: only {n_found:,} of its {len(names):,} genes, such as "
            f"{', '.join(names[:3])}, are among the genes of the analysis. {fix}"
        )


def with_modelled_genes(genes: pd.DataFrame, models: pd.DataFrame, length: float) -> pd.DataFrame:
    """The placed genes, and each other gene with a model: of a usual `length`, amid its weights."""
    genes = genes.astype({"start": float, "stop": float, "tss": float})
    first = models.drop_duplicates("gene").set_index("gene")
    # Some panels give each gene's cis window for its body. Their shortest is then all padding.
    panel = genes["gene"].map(first["panel"]).where(genes["placed_by"] == "panel")
    shortest = (genes["stop"] - genes["start"]).groupby(panel).transform("quantile", 0.05)
    padding = (
        shortest.where(shortest > _PADDED_BASES, 0)
        .fillna(0)
        .clip(upper=genes["stop"] - genes["start"])
        // 2
    )
    genes = genes.assign(start=genes["start"] + padding, stop=genes["stop"] - padding)
    others = first[~among(first.index, genes["gene"])].dropna(subset=["chrom", "anchor"])
    middle = models.groupby("gene")["anchor"].median().reindex(others.index).astype(float)
    others = others[["symbol", "chrom"]].assign(
        start=middle - length // 2, stop=middle + length // 2, placed_by="weights"
    )
    return pd.concat([genes, others.sort_index().reset_index()], ignore_index=True)


def gene_evidence(
    genes: pd.DataFrame, inputs: GeneInputs, scores: Sequence[tuple[str, str, pd.DataFrame]]
) -> tuple[GeneEvidence, list[QcRow]]:
    """`scores` are as io.gene_scores reads them."""
    names, sets = GeneNames(genes), None
    qc: list[QcRow] = []
    coding: CodingVariants | CodingSequence | None = None
    if inputs.sets:
        sets, qc = _align_sets(inputs.sets, names)
    if inputs.coding is not None:
        coding, row = _align_coding(str(inputs.coding_path), inputs.coding, names)
        qc.append(row)
    elif inputs.coding_sequence is not None:
        coding = _align_coding_sequence(inputs.coding_sequence, names)
    for path, kind, table in scores:
        values, row = _align_scores(path, table, names)
        genes = genes.assign(**{kind: values})
        qc.append(row)
    return GeneEvidence(genes, sets, coding), qc


def _align_sets(sets: NamedSets, names: GeneNames) -> tuple[GeneSets, list[QcRow]]:
    shape = len(sets.names), len(sets.genes)
    as_named = sparse.csr_array(
        (np.ones(len(sets.members), np.float32), sets.members, sets.bounds), shape
    )
    places, rows = names.find(sets.genes)
    qc = []
    for number, path in enumerate(sets.paths):
        own = np.flatnonzero((sets.file == number) @ as_named)
        found = int(np.isin(own, places).sum())
        if len(own):
            names.refuse_strangers(path, [sets.genes[at] for at in own], found)
        qc.append(QcRow(path, "gene sets", found, len(own) - found, "not among the genes", "genes"))
    same = sparse.csr_array(
        (np.ones(len(rows), np.float32), (rows, places)), (len(names.genes), shape[1])
    )
    members = (same @ as_named.T).tocsr()
    members.data[:] = 1
    return GeneSets(sets.names, members), qc


def _align_scores(path: str, scores: pd.DataFrame, names: GeneNames) -> tuple[pd.Series, QcRow]:
    """By row of the genes. `scores` has gene, score, chrom, start and stop."""
    places, rows = names.find(scores["gene"])
    if len(places) < _LEAST_MATCHED * min(len(scores), len(names.genes)):
        # MAGMA's own gene locations have Entrez ids.
        placed = scores.assign(chrom=scores["chrom"].map(normalise_chromosome))
        by_place = same_place(placed, names.genes)
        on = among(placed["chrom"], names.genes["chrom"]).sum()
        if len(by_place[0]) > min(on, len(names.genes)) / 2:
            places, rows = by_place
    found = len(set(places))
    names.refuse_strangers(path, scores["gene"].tolist(), found)
    values = pd.Series(scores["score"].to_numpy()[places]).groupby(rows).mean()
    qc = QcRow(path, "gene scores", found, len(scores) - found, "not among the genes", "genes")
    return values.reindex(names.genes.index), qc


def _align_coding(
    path: str, listed: pd.DataFrame, names: GeneNames
) -> tuple[CodingVariants, QcRow]:
    """`listed` has gene, variant and pos. Positions count only on the genes' own build."""
    places, rows = names.find(listed["gene"])
    found = listed.iloc[places]
    names.refuse_strangers(path, listed["gene"].unique().tolist(), found["gene"].nunique())
    pos, ids = found["pos"].to_numpy(), found["variant"].to_numpy(object)
    start, stop = (names.genes[end].to_numpy(float)[rows] for end in ("start", "stop"))
    inside = (start - _SLACK_BASES <= pos) & (pos <= stop + _SLACK_BASES)
    judged = (pos > 0) & (names.genes["placed_by"].to_numpy()[rows] == "genes")
    reason = "their gene is not among the genes"
    if judged.sum() >= ENOUGH_TO_JUDGE and inside[judged].mean() < 0.5:
        if (ids != "").mean() < 0.5:
            raise InputError(
                f"{path}: only {inside[judged].mean():.0%} of its variants lie in their gene, so "
                "it is on another build than the signals. Give it on their build, or with rsIDs."
            )
        pos, reason = np.zeros_like(pos), f"{reason}; matched by rsID, as the build is another"
    kept = len(set(places))
    return CodingVariants(rows, ids, pos), QcRow(
        path, "coding", kept, len(listed) - kept, reason, "variants"
    )


def _align_coding_sequence(stretches: pd.DataFrame, names: GeneNames) -> CodingSequence | None:
    """`stretches` has gene, start, stop and gene_start, where the annotation put the gene.

    An annotation that was moved from another build is only near its place, which is no use here.
    """
    places, rows = names.find(stretches["gene"])
    found = stretches.iloc[places]
    unmoved = found["gene_start"].to_numpy(float) == names.genes["start"].to_numpy(float)[rows]
    ends = (found[end].to_numpy()[unmoved] for end in ("start", "stop"))
    return CodingSequence(rows[unmoved], *ends) if unmoved.any() else None
