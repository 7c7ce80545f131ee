"""Ensembl's ids and types of genes."""

import re

PROTEIN_CODING = "protein_coding"
# After the version, GENCODE may add _PAR_Y, or a count such as _2 in its GRCh37 releases.
_ENSEMBL = re.compile(r"(ENS[A-Z]*G\d+)(\.\d+\w*)?", re.IGNORECASE)


def unversioned(gene: str) -> str:
    """An Ensembl gene id without its version. Other names keep their dots: AC000068.5."""
    match = _ENSEMBL.fullmatch(gene)
    return match[1].upper() if match else gene


def is_ensembl(gene: str) -> bool:
    return _ENSEMBL.fullmatch(gene) is not None


def gene_type(written: str | None) -> str | None:
    """In GENCODE's spelling where it is "protein-coding" or the like; None where it is missing."""
    name = re.sub(r"[ -]", "_", (written or "").strip())
    if name.lower() in ("", "na", "<na>", ".", "none", "nan"):
        return None
    return (
        PROTEIN_CODING if name.lower().startswith((PROTEIN_CODING, "gene_with_protein")) else name
    )
