"""Tell a database from text, and name the columns of the text formats."""

from twasflow.errors import InputError
from twasflow.io.text import Header, find_header

POS_COLUMNS = ("WGT", "ID", "CHR", "P0", "P1", "PANEL")
# The spellings of each column of a table, best first. TargetID, snpID and ES are TIGAR's.
TABLE_COLUMNS = {
    "gene": ("gene", "gene_id", "TargetID"),
    "model": ("model", "model_id"),
    "symbol": ("symbol", "gene_name", "gene_symbol"),
    "tissue": ("tissue",),
    "r2": ("r2", "rsq", "cv_r2"),
    "variant": ("variant", "variant_id", "varID", "snp", "snpID", "ID"),
    "rsid": ("rsid",),
    "chrom": ("chrom", "chr", "chromosome"),
    "pos": ("pos", "position", "bp"),
    "frequency": ("frequency", "effect_allele_frequency", "eaf"),
    "weight": ("weight", "ES", "beta"),
}
# Each name of the effect allele, with the names of the other allele that go with it.
ALLELE_COLUMNS = {
    "effect_allele": ("other_allele", "non_effect_allele", "ref_allele"),
    "eff_allele": ("ref_allele",),
    "A1": ("A2",),
    "ALT": ("REF",),
}


def text_header(path: str) -> Header | None:
    """The header of a .pos file or a table; None for an SQLite database."""
    if path.lower().endswith((".rdat", ".rdata", ".rds")):
        raise InputError(f"{path}: this is one R file. Give `weights:` the .pos that lists it.")
    try:
        with open(path, "rb") as stream:
            if stream.read(16) == b"SQLite format 3\0":
                return None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    spellings = (*TABLE_COLUMNS.values(), *ALLELE_COLUMNS.values(), ALLELE_COLUMNS, POS_COLUMNS)
    return find_header(path, [name for names in spellings for name in names])
