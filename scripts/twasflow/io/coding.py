"""Protein-altering variants and their genes, from VEP's output or a plain table."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from twasflow.errors import InputError
from twasflow.harmonise.variant_ids import fold_ids, spelled_ids
from twasflow.io.batches import TextTable, iter_batches
from twasflow.io.numbers import as_mask, checked_numbers
from twasflow.io.text import Header, find_columns, open_text

# gnomAD has 17 million protein-altering variants, nearly all too rare for a GWAS.
MAX_VARIANTS = 20_000_000
_COLUMNS = {
    "variant": ("Uploaded_variation", "variant", "rsid", "snp", "variant_id", "id"),
    "existing": ("Existing_variation",),
    "location": ("Location",),
    "allele": ("Allele",),
    "pos": ("pos", "bp", "position", "base_pair_location"),
    "gene": ("ensgid", "gene_id", "gene", "symbol", "gene_name", "gene_most_severe"),
    "consequence": ("Consequence", "most_severe", "most_severe_consequence", "annotation"),
}
# The Sequence Ontology's terms of high or moderate impact, and other programs' words for them.
_ALTERING = (
    "(?i)missense|non.?synonymous|frame.?shift|in.?frame|stop.?(gain|los[ts])|start.?los[ts]"
    "|nonsense($|[^_ ])|protein.altering|transcript.ablation|^p?lof$"
    "|splice.(acceptor|donor)($|[,&]|.variant)"
)
_ANY_CONSEQUENCE = f"{_ALTERING}|variant|synonymous|intron|intergenic|utr"
_CSQ = re.compile(r'##INFO=<ID=CSQ,.*Format: ([^"]+)')


def read_coding(path: str) -> pd.DataFrame:
    """gene (as the file names it), variant (in lower case, or empty) and pos (or 0)."""
    kept, count, understood = [], 0, False
    for cells in _batches(path):
        if consequences := cells.pop("consequence", None):
            understood |= pc.match_substring_regex(consequences, _ANY_CONSEQUENCE).true_count > 0
            altering = pc.match_substring_regex(consequences, _ALTERING)
            cells = {role: column.filter(altering) for role, column in cells.items()}
        else:
            understood = True
        kept.append(_variants(path, cells))
        count += len(kept[-1])
        if count > MAX_VARIANTS:
            raise InputError(
                f"{path}: it has over {MAX_VARIANTS:,} protein-altering variants, which is the "
                "limit. Keep those that are in your GWAS."
            )
    if not understood or not count:
        raise InputError(
            f"{path}: it has no variant whose consequence alters a protein, such as "
            "missense_variant or stop_gained. Check the file, or remove `coding`."
        )
    return pd.concat(kept).drop_duplicates(ignore_index=True)


def _variants(path: str, cells: dict[str, pa.Array]) -> pd.DataFrame:
    nothing = pa.repeat("", len(cells["gene"]))
    pos = spelled_ids(fold_ids(cells.get("variant", nothing))).pos
    if "pos" in cells:
        given = checked_numbers(
            cells["pos"],
            lambda cell: f"{path}: {cell} is no position. Write whole base pairs.",
            True,
        )
        pos = np.where(given > 0, given, pos)
    elif "location" in cells:
        # VEP starts a deletion one base after a VCF does.
        deleted = as_mask(pc.equal(cells.get("allele", nothing), "-"))
        located = spelled_ids(fold_ids(cells["location"])).pos
        pos = np.where(located > 0, located - deleted, pos)
    ids = pc.binary_join_element_wise(
        *(cells.get(r, nothing) for r in ("variant", "existing")), ","
    )
    table = pd.DataFrame({"gene": cells["gene"].to_pandas(), "pos": pos.astype(np.int64)})
    table["variant"] = ids.to_pandas().str.lower().str.findall(r"rs\d+")
    table = table.explode("variant").fillna({"variant": ""}).astype({"variant": "str"})
    return table[(table["pos"] > 0) | (table["variant"] != "")].drop_duplicates()


def _batches(path: str) -> Iterator[dict[str, pa.Array]]:
    """The cells of each role in _COLUMNS that the file has."""
    with open_text(path) as stream:
        preamble = list(takewhile(lambda line: line.startswith("#"), islice(stream, 100_000)))
    if described := next(filter(None, map(_CSQ.match, preamble)), None):
        header = Header(preamble[-1].rstrip("\n").split("\t"), "\t", len(preamble))
        yield from _vcf_batches(path, header, described[1].split("|"))
        return
    table = TextTable(path, _COLUMNS)
    _require_columns(path, table.columns)
    yield from table.batches()


def _require_columns(path: str, columns: dict[str, str]) -> None:
    if "gene" not in columns or columns.keys().isdisjoint(("variant", "location", "pos")):
        raise InputError(
            f"{path}: there is no column {'variant or pos' if 'gene' in columns else 'gene'}. Give "
            "VEP's output, or a table with gene and with variant, or chrom and pos."
        )


def _vcf_batches(path: str, header: Header, fields: list[str]) -> Iterator[dict[str, pa.Array]]:
    """In a VCF, VEP lists each transcript's fields in INFO: CSQ=a|b|c,a|b|c."""
    columns = find_columns(path, [*header.names[:3], *fields], _COLUMNS)
    _require_columns(path, columns)
    for batch in iter_batches(path, header, ["POS", "ID", "INFO"]):
        entries = pc.split_pattern(
            pc.extract_regex(batch["INFO"], "CSQ=(?P<all>[^;]+)").field(0), ","
        )
        values = pc.split_pattern(entries.flatten(), "|")
        whole = pc.equal(pc.list_value_length(values), len(fields))
        rows, values = pc.list_parent_indices(entries).filter(whole), values.filter(whole)
        yield {"pos": batch["POS"].take(rows), "variant": batch["ID"].take(rows)} | {
            role: pc.list_element(values, fields.index(name))
            for role, name in columns.items()
            if name in fields
        }
