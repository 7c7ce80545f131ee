"""A job is a command that a person can type."""

import re
import subprocess
from dataclasses import replace
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twasflow.errors import ERROR_MARK
from twasflow.settings import PhenotypeSource, StructureSettings, SumstatsSource
from twasflow.workflow.jobs.__main__ import main
from twasflow.workflow.options import as_words, from_words

AWKWARD = ["", "--", "--x=1", "-9", "007", "1e3", "null", "NaN", '"a"', "a=b", "a.b", "%3D", "[1]"]
AWKWARD += ["f.1.rec", "f.2.rec", "f.03.rec", "f.{0..2}.rec"]
TEXT = st.sampled_from(AWKWARD) | st.text()
TEXTS = st.lists(TEXT, max_size=5)


def run(
    *,
    source: PhenotypeSource,
    gwas: SumstatsSource | None,
    options: dict,
    studies: list[dict],
    name: str,
    files: list[str],
    **others: Any,
):
    pass


@given(
    st.fixed_dictionaries(
        {
            "source": st.builds(
                PhenotypeSource,
                TEXT,
                TEXT,
                covariates=TEXTS,
                where=st.dictionaries(TEXT, TEXT, max_size=3),
                id_column=st.none() | TEXT,
                structure=st.builds(StructureSettings, pcs=st.just("auto") | st.integers(0, 50)),
            ),
            "gwas": st.none() | st.builds(SumstatsSource, TEXT, n=st.none() | st.floats(1, 1e9)),
            "options": st.dictionaries(TEXT, st.none() | st.booleans() | st.integers() | TEXT),
            "studies": st.lists(st.fixed_dictionaries({"name": TEXT, "on_build": st.booleans()})),
            "name": TEXT,
            "files": TEXTS,
            "one_file": st.just("cache/a b"),
            "some_files": st.lists(st.just("cache/a b"), max_size=2),
        }
    )
)
def test_any_options_reach_the_step_as_they_were_given(options):
    assert from_words(as_words(options), run) == options


def test_thousands_of_packs_take_one_word():
    files = [f"cache/fits.{pack}.rec" for pack in range(5000)] + ["cache/other.0.rec"]
    words = as_words({"files": files})
    assert words == ["--files", "cache/fits.{0..4999}.rec", "cache/other.0.rec"]
    assert from_words(words, run)["files"] == files


def test_a_person_may_leave_out_the_equals_sign():
    found = from_words(["--gwas.path", "a.tsv", "--gwas.min-info", "0.8", "--name", "7"], run)
    assert found == {"gwas": replace(SumstatsSource("a.tsv"), min_info=0.8), "name": "7"}


def test_a_printed_command_runs_in_a_shell(finished):
    """The folder's name has spaces, quotes and a dollar sign."""
    (z,) = finished.folder.glob("cache/sumstats/*/z.npy")
    expected = z.read_bytes()
    printed = finished.run_to_end("--dry-run", "--printshellcmds", "-R", "sumstats").stdout
    (command,) = re.findall(r"^Shell command: (.*jobs sumstats .*)$", printed, re.M)
    assert "--build=GRCh37 --chromosomes 22 " in command
    z.unlink()
    subprocess.run(["sh", "-c", command], cwd=finished.folder, check=True)
    assert z.read_bytes() == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--name=EUR"], "missing a required argument: 'build'"), (["EUR"], "belongs to no option")],
)
def test_a_mistyped_command_gets_one_message(words, message, tmp_path):
    assert main("download_blocks", *words, f"--log={tmp_path}/log") == 1
    (line,) = (tmp_path / "log").read_text().splitlines()
    assert line.startswith(ERROR_MARK)
    assert message in line


def test_help_lists_a_steps_options(capsys):
    assert main("scores", "--help") == 0
    assert "--n-packs: int" in capsys.readouterr().out
