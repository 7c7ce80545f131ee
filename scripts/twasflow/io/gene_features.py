"""The genes and coding sequence of a GTF or GFF3, as GENCODE, Ensembl and RefSeq write them."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from twasflow.data.genes import unversioned
from twasflow.errors import InputError
from twasflow.io.text import open_text

if TYPE_CHECKING:
    import pandas as pd

# GENCODE has 4 million lines, of which 80,000 are genes and a million coding sequence.
MAX_FEATURES = 10_000_000


def _attribute(*names: str) -> re.Pattern[str]:
    return re.compile(rf'(?:^|;) *(?:{"|".join(names)})[ =]"?([^";\n]+)')


_FEATURE = re.compile(r"([^\t]*\t){3}\d+\t\d+\t[^\t]*\t[-+.?]\t[^\t]*\t")
_GENE_ID, _ID, _PARENT = _attribute("gene_id"), _attribute("ID"), _attribute("Parent")
_NAME = _attribute("gene_name", "Name", "gene")
_TYPE = _attribute("gene_type", "gene_biotype", "biotype")
_ENTREZ = re.compile(r"GeneID:(\d+)")
# What Ensembl and RefSeq put before a gene's id in a GFF3.
_GENE_PREFIX = re.compile("^gene[:-]")


def has_features(path: str | Path) -> bool:
    with open_text(path) as stream:
        lines = (line for line in stream if not line.startswith("#"))
        return any(map(_FEATURE.match, islice(lines, 5)))


def stated_build(path: str | Path) -> str | None:
    """By the comments at its top. GENCODE's lifted releases name both builds."""
    with open_text(path) as stream:
        comments = "".join(line for line in islice(stream, 20) if line.startswith("#"))
    return min(re.findall("GRCh3[78]", comments), default=None)


def _features(path: str | Path, *marks: str) -> Iterator[tuple[int, list[str]]]:
    """The lines that hold one of `marks`: their numbers and nine cells."""
    marked, count = re.compile("|".join(marks)).search, 0
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            if not marked(line, 0, 100) or line.startswith("#"):
                continue
            cells, count = line.split("\t", 8), count + 1
            if len(cells) < 9:
                raise InputError(
                    f"{path}: line {number} lacks some of a GTF's nine columns. "
                    "Check that the file is not truncated."
                )
            if count > MAX_FEATURES:
                raise InputError(
                    f"{path}: it has over {MAX_FEATURES:,} features, which is the limit. Check "
                    "that this is the right file."
                )
            yield number, cells


def _value(pattern: re.Pattern[str], attributes: str) -> str:
    return match[1].strip() if (match := pattern.search(attributes)) else ""


def read_gene_features(path: str | Path) -> "pd.DataFrame":
    """Text cells by line number, named as the columns of a table of genes."""
    import pandas as pd

    rows = {}
    for number, (chrom, _, kind, start, stop, _, strand, _, text) in _features(path, "gene\t"):
        # Ensembl's GFF3 also has transcripts of such types, which name their gene as a parent.
        if kind.endswith("gene") and not _PARENT.search(text):
            gene = _value(_GENE_ID, text) or _GENE_PREFIX.sub("", _value(_ID, text))
            name, gene_type, entrez = (_value(each, text) for each in (_NAME, _TYPE, _ENTREZ))
            rows[number] = [gene, name, chrom, start, stop, strand, gene_type, entrez]
    columns = ["gene_id", "gene_name", "chrom", "start", "stop", "strand", "gene_type", "entrez"]
    return pd.DataFrame(list(rows.values()), list(rows), columns, dtype=str)


def read_coding_sequence(path: str | Path) -> "pd.DataFrame":
    """gene, start and stop of each distinct stretch. A table of genes has none."""
    import pandas as pd

    parents: dict[str, str] = {}
    stretches = set()
    for number, cells in _features(path, "\tCDS\t", "\tmRNA\t") if has_features(path) else ():
        text = cells[8]
        if cells[2] == "mRNA":
            parents[_value(_ID, text)] = _GENE_PREFIX.sub("", _value(_PARENT, text))
        elif not (cells[3].isdecimal() and cells[4].isdecimal() and len(cells[4]) < 10):
            raise InputError(f"{path}: line {number} has no start and stop in whole base pairs.")
        else:
            owner = _value(_GENE_ID, text) or _value(_PARENT, text)
            stretches.add((owner, int(cells[3]), int(cells[4])))
    rows = {(unversioned(parents.get(owner, owner)), *ends) for owner, *ends in stretches}
    table = pd.DataFrame(sorted(rows), columns=["gene", "start", "stop"])
    return table.astype({"gene": "str", "start": int, "stop": int})
