import pytest

from twasflow.errors import InputError
from twasflow.io.config.trait_sheet import read_trait_sheet


def sheet(tmp_path, column):
    (tmp_path / "traits.csv").write_text(f"Trait,sumstats,Min info,{column}\nldl,ldl.tsv,0.8,x\n")
    return read_trait_sheet(tmp_path / "traits.csv")


@pytest.mark.parametrize("column", ["Remarks", "Notes", "PMID", "First author", "# cases", "Year"])
def test_the_users_own_columns_are_skipped(tmp_path, column):
    assert sheet(tmp_path, column) == {"ldl": {"sumstats": "ldl.tsv", "min_info": "0.8"}}


@pytest.mark.parametrize("column", ["tisue", "covars", "panel", "effect_allele", "sex", "wher.sex"])
def test_an_attempt_at_a_key_is_never_skipped(tmp_path, column):
    with pytest.raises(InputError, match=f"unknown column '{column}'"):
        sheet(tmp_path, column)
