"""The gene of a table that holds one model and has no column for it."""

import os
import re
from itertools import islice

from twasflow.errors import InputError
from twasflow.io.text import open_text

_NOTE = re.compile(r"#(\w+)=(.*)")
_ENSEMBL_IN_TEXT = re.compile(r"ENSG\d+")
_ENDING = re.compile(r"(?i)(\.(txt|tsv|csv|score|weights|gz))+$")


def model_of_file(path: str, named: dict[str, str], one_of_many: bool) -> dict[str, str]:
    """Its gene and model: from the path's wildcards, a scoring file's notes, or the file's name."""
    if "gene" in named:
        return {key: named[key] for key in ("gene", "model") if key in named}
    with open_text(path) as stream:
        matches = map(_NOTE.match, islice(stream, 50))
        notes = {match[1]: match[2].strip(' \t,;"\n') for match in matches if match}
    about = " ".join(notes.get(key, "") for key in ("trait_mapped", "trait_reported", "pgs_name"))
    genes = set(_ENSEMBL_IN_TEXT.findall(about))
    model = named.get("model") or notes.get("omicspred_id") or notes.get("pgs_id")
    if not model and one_of_many:
        model = _ENDING.sub("", os.path.basename(path))
    gene = genes.pop() if len(genes) == 1 else notes.get("pgs_name") or model
    if not gene:
        raise InputError(
            f"{path}: there is no column gene. Name it in the panel's `columns:`. If each model "
            "has a file of its own, write {gene} where the path holds the gene's name."
        )
    return {"gene": gene, "model": model or gene}
