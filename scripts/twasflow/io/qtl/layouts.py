"""The layouts of files of cis tests: a plain table, and those of the public QTL studies."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from twasflow.errors import InputError
from twasflow.io.batches import iter_batches
from twasflow.io.text import Header, find_column, find_header, open_text
from twasflow.io.weights.columns import find_columns, require

# Best first. After the plain names come the eQTL Catalogue's, GTEx's and tensorQTL's, QTLtools'
# and eQTLGen's.
_COLUMNS = {
    "gene": ("gene", "gene_id", "grp_id"),
    "model": ("model", "molecular_trait_id", "phenotype_id", "phe_id"),
    "symbol": ("symbol", "gene_name", "gene_symbol"),
    "tissue": ("tissue",),
    "variant": ("variant", "variant_id", "var_id", "snp"),
    "rsid": ("rsid", "rs_id"),
    "chrom": ("chrom", "chr", "chromosome", "var_chr", "SNPChr"),
    "pos": ("pos", "position", "bp", "var_from", "SNPPos"),
    "frequency": ("frequency", "effect_allele_frequency", "eaf", "af"),
    "z": ("z", "zscore", "t_stat"),
    "beta": ("beta", "slope"),
    "se": ("se", "slope_se", "standard_error"),
    "p": ("p", "pvalue", "pval", "pval_nominal", "nom_pval"),
    "n": ("n", "sample_size", "n_samples", "NrSamples"),
    # These imply the sample size, the frequency or the gene's start.
    "an": ("an",),
    "ac": ("ac",),
    "maf": ("maf",),
    "ma_count": ("ma_count",),
    "r_squared": ("r_squared",),
    "distance": ("tss_distance", "start_distance"),
    "tss": ("tss", "phe_from"),
}
_ALLELES = {
    "effect_allele": ("other_allele", "non_effect_allele"),
    "AssessedAllele": ("OtherAllele",),
    "alt": ("ref",),
    "A1": ("A2",),
}
_TELLING = {
    "molecular_trait_id": "the eQTL Catalogue",
    "slope_se": "GTEx or tensorQTL",
    "nom_pval": "QTLtools",
    "AssessedAllele": "eQTLGen",
}
# Columns that only lists of hits have.
_OF_HITS = ("pval_nominal_threshold", "pval_beta", "adj_beta_pval", "cs_id", "lbf_variable1")
# QTLtools writes a header only in chunk 0. Its later versions and options add columns.
_QTLTOOLS_ROW = re.compile(r"\S+ \S+ \d+ \d+ [+-] \d+ -?\d+ \S+ \S+ \d+ \d+( \S+){2,4} [01]")
_QTLTOOLS_START = (
    "phe_id phe_chr phe_from phe_to phe_strd n_var dist var_id var_chr var_from var_to"
)
_QTLTOOLS_ENDS = {14: "slope", 15: "r_squared slope", 16: "r_squared slope slope_se"}
_UNREADABLE = (pa.ArrowException, OSError, UnicodeDecodeError)
_PARQUET_ROWS = 500_000
ALL_PAIRS = (
    "Fine-mapping needs every cis variant's test, significant or not: GTEx's all-pairs files, the "
    "eQTL Catalogue's .all files, eQTLGen's full results, tensorQTL's cis_nominal or QTLtools' "
    "--nominal 1."
)


@dataclass(frozen=True)
class TestFile:
    path: str
    # None for Parquet.
    header: Header | None
    columns: dict[str, str]
    layout: str

    def batches(self) -> Iterator[dict[str, pa.Array]]:
        """Cells by their role: text, or from Parquet as they are typed."""
        names = sorted(set(self.columns.values()))
        found = iter_batches(self.path, self.header, names) if self.header else self._parquet(names)
        return ({role: batch[name] for role, name in self.columns.items()} for batch in found)

    def _parquet(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        try:
            with pq.ParquetFile(self.path) as file:
                for batch in file.iter_batches(_PARQUET_ROWS, columns=names, use_threads=False):
                    batch.validate(full=True)
                    yield batch
        except _UNREADABLE:
            raise _damaged(self.path) from None


def _damaged(path: str) -> InputError:
    return InputError(f"{path}: the Parquet file is truncated or damaged. Download it again.")


def _names(path: str, named: Sequence[str]) -> tuple[Header | None, list[str]]:
    with open(path, "rb") as stream:
        is_parquet = stream.read(4) == b"PAR1"
    if is_parquet:
        try:
            return None, pq.read_schema(path).names
        except _UNREADABLE:
            raise _damaged(path) from None
    with open_text(path) as text:
        first = text.readline(10_000).strip()
    if _QTLTOOLS_ROW.fullmatch(first):
        end = _QTLTOOLS_ENDS[len(first.split())]
        header = Header(f"{_QTLTOOLS_START} nom_pval {end} best_hit".split(), " ", 0)
    else:
        usual = (*_COLUMNS.values(), _ALLELES, *_ALLELES.values(), named)
        header = find_header(path, [name for names in usual for name in names])
    return header, header.names


def open_tests(path: str, named: Mapping[str, str], needs_gene: bool = True) -> TestFile:
    header, names = _names(path, list(named.values()))
    if hit := find_column(path, names, *_OF_HITS):
        raise InputError(
            f"{path}: its column {hit} shows that it holds only significant or fine-mapped pairs. "
            f"{ALL_PAIRS}"
        )
    columns = find_columns(path, names, _COLUMNS, named, _ALLELES)
    layouts = [name for column, name in _TELLING.items() if find_column(path, names, column)]
    layout = layouts[-1] if layouts else "a plain table"
    if "gene" not in columns and (name := columns.get("model") or columns.get("symbol")):
        columns["gene"] = name
    wanted = ["gene"] * needs_gene
    # These programs write no alleles: the effect is for the ALT of the genotypes they were given.
    if layout not in (_TELLING["slope_se"], _TELLING["nom_pval"]) or "effect_allele" in columns:
        wanted += ["effect_allele", "other_allele"]
    if "z" not in columns:
        wanted += ["beta", "p" if "p" in columns else "se"] if "beta" in columns else ["z"]
    require(path, columns, wanted, "A table of eQTLs")
    return TestFile(path, header, columns, layout)
