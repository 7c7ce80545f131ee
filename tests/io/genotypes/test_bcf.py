import gzip
from pathlib import Path

import numpy as np
import pysam
import pytest

from genotype_files import Calls, write_vcf_cells
from twasflow.errors import InputError
from twasflow.io.genotypes.bcf import allele_pairs
from twasflow.io.genotypes.files import find_fileset
from twasflow.io.genotypes.vcf import VcfCalls, read_sites

KINDS = ["0/0", "0|1", "2/1", "2|2", "1/1", "./.", "./1", "1|.", ".", "0", "1", "2"]
PEOPLE = np.arange(1, 40)


def written(folder, odd_line=None, compressed=True):
    """The same six lines as VCF and as BCF, whose header declares no dosages."""
    rng = np.random.default_rng(1)
    cells = [[f"{kind}:7" for kind in rng.choice(KINDS, 40)] for _ in range(6)]
    cells[3] = [f"{kind}:7" for kind in odd_line] if odd_line else cells[3]
    sites = [("22", 100 + row, f"rs{row}", "A", "C,G") for row in range(6)]
    calls = Calls([f"p{person}" for person in range(40)], sites, None)
    text = Path(write_vcf_cells(folder / "text.vcf", calls, "GT:DP", cells, ["R2=0.5,0.9"] * 6))
    text.write_text(text.read_text().replace("ID=DS,Number=A", "ID=DP,Number=1"))
    binary = folder / "binary.bcf"
    with pysam.VariantFile(text) as vcf, pysam.VariantFile(binary, "wb", header=vcf.header) as bcf:
        for record in vcf:
            bcf.write(record)
    if not compressed:
        binary.write_bytes(gzip.decompress(binary.read_bytes()))
    return find_fileset(str(text)), find_fileset(str(binary))


def all_copies(files):
    calls = VcfCalls(files, PEOPLE)
    return [calls.copies(record, allele) for record in (0, 2, 3, 4, 5) for allele in (1, 2)]


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize(
    ("odd_line", "n_plain"), [(None, 6), (["0", "1"] * 20, 3), (["0/1", "0/1/1"] * 20, 3)]
)
def test_a_bcf_gives_the_calls_and_sites_of_its_text(tmp_path, odd_line, n_plain, compressed):
    text, binary = written(tmp_path, odd_line, compressed)
    assert len(list(allele_pairs(binary.genotypes, 10_000))) == n_plain
    np.testing.assert_array_equal(all_copies(binary), all_copies(text))
    assert list(read_sites(binary)) == list(read_sites(text))


def test_a_bcf_that_is_cut_within_a_record_is_refused(tmp_path):
    _, binary = written(tmp_path, compressed=False)
    path = Path(binary.genotypes)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        all_copies(binary)


def test_a_damaged_call_is_refused_and_not_taken_for_missing(tmp_path):
    _, binary = written(tmp_path, ["1/1"] * 40, compressed=False)
    path = Path(binary.genotypes)
    path.write_bytes(path.read_bytes().replace(b"\4" * 80, b"\4" * 79 + b"\xe6"))
    with pytest.raises(InputError, match="Copy or export it again"):
        all_copies(binary)
