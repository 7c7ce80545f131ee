"""Which files of a folder are a set of LD matrices."""

import pytest

from twasflow.errors import InputError
from twasflow.io.matrices import find_matrices


def found_in(folder, *names):
    for name in names:
        (folder / name).touch()
    return [(file.chrom, file.listing.rpartition("/")[2]) for file in find_matrices(folder, ["22"])]


@pytest.mark.parametrize(
    ("whole", "lone"),
    [
        (("chr22_1_3000001.npz", "chr22_1_3000001.gz"), "chr22_1000001_4000001.gz"),
        (("cohort.22.1.9.npz", "cohort.22.1.9.gz"), "cohort.22.9.20.parquet"),
        (("u_chr22.R_snp.1_9.RDS", "u_chr22.R_snp.1_9.Rvar"), "u_chr22.R_snp.9_20.Rvar"),
    ],
)
def test_a_list_without_its_matrix_is_named(tmp_path, whole, lone):
    others = "chr21_1_3000001.gz", "baselineLF.chr22.annot.gz"
    assert found_in(tmp_path, *whole, *others) == [("22", whole[1])]
    with pytest.raises(InputError, match=f"{lone} lists a region's variants, but lacks its matrix"):
        found_in(tmp_path, lone)


def test_polyfuns_own_cache_is_named_without_chr(tmp_path):
    names = [f"cohort.{chrom}.1.3000001.{end}" for chrom in (2, 22) for end in ("npz", "gz")]
    assert found_in(tmp_path, *names) == [("22", "cohort.22.1.3000001.gz")]
