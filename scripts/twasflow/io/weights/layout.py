"""Tell a database from text, and name the columns of the text formats."""

from collections.abc import Iterable

from twasflow.errors import InputError
from twasflow.io.text import Header, find_header_or_number
from twasflow.settings import PanelFile

POS_COLUMNS = ("WGT", "ID", "CHR", "P0", "P1", "PANEL", "N", "DIR")
# The spellings of each column of a table, best first. TargetID, snpID and ES are TIGAR's, and
# chr_name, chr_position and effect_weight those of OmicsPred and the PGS Catalog.
TABLE_COLUMNS = {
    "gene": ("gene", "gene_id", "TargetID"),
    "model": ("model", "model_id"),
    "symbol": ("symbol", "gene_name", "gene_symbol"),
    "tissue": ("tissue",),
    "r2": ("r2", "rsq", "cv_r2"),
    "hsq": ("hsq", "h2"),
    "n": ("n", "n_samples", "sample_size"),
    "variant": ("variant", "variant_id", "varID", "snp", "snpID", "ID"),
    "rsid": ("rsid", "hm_rsID"),
    "chrom": ("chrom", "chr", "chromosome", "chr_name"),
    "pos": ("pos", "position", "bp", "chr_position"),
    "frequency": ("frequency", "effect_allele_frequency", "eaf", "allelefrequency_effect"),
    "weight": ("weight", "effect_weight", "ES", "beta"),
}
# Each name of the effect allele, with the names of the other allele that go with it.
ALLELE_COLUMNS = {
    "effect_allele": ("other_allele", "non_effect_allele", "ref_allele"),
    "eff_allele": ("ref_allele",),
    "A1": ("A2",),
    "ALT": ("REF",),
}
# A variant's own test, which a fitted model's weights do not come with.
TEST_COLUMNS = (
    *("se", "slope_se", "beta_se", "stderr", "standard_error", "sebeta", "z", "zscore", "t_stat"),
    *("p", "pval", "pvalue", "pval_nominal", "nom_pval", "log10p", "mlog10p"),
)


def ask_for_scale(source: PanelFile, why: str) -> InputError:
    return InputError(
        f"{source.weights}: the scale of its weights is not known: {why} Give the panel "
        f"{source.panel} `scale: standardised` if they multiply standardised genotypes, or "
        "`scale: per_allele` if they multiply counts of the effect allele."
    )


def text_header(path: str, named: Iterable[str] = ()) -> Header | None:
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
    known = [name for names in (*spellings, named) for name in names if not name.isdecimal()]
    return find_header_or_number(path, known)[0]
