import os
import subprocess
import sys
import zipfile
from itertools import pairwise

import pytest
import yaml

from tiny_study import jobs_in, write_tiny_study
from twasflow import __version__
from twasflow.cli import main, snakemake_command
from twasflow.errors import ERROR_MARK
from workflow_runs import ROOT


@pytest.fixture
def study(tmp_path, monkeypatch):
    folder = tmp_path / "study"
    config = write_tiny_study(folder / "data")
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SNAKEMAKE_PROFILE", raising=False)
    return folder


def after(command, option):
    return [value for name, value in pairwise(command) if name == option]


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"twasflow {__version__}\n"


def test_init_writes_the_example_and_never_overwrites(tmp_path):
    config = tmp_path / "new" / "config.yaml"
    assert main(["init", str(config.parent)]) == 0
    assert config.read_text() == (ROOT / "config" / "example.yaml").read_text()
    config.write_text("mine")
    assert main(["init", str(config.parent)]) == 0
    assert config.read_text() == "mine"


def test_demo_never_overwrites_an_analysis(study, capsys):
    before = (study / "config.yaml").read_text()
    assert main(["demo", str(study)]) == 1
    assert "would overwrite" in capsys.readouterr().err
    assert (study / "config.yaml").read_text() == before


@pytest.mark.parametrize(
    "arguments", [["study/config.yaml"], ["--configfile", "study/config.yaml"], ["-d", "study"]]
)
def test_check_finds_the_config(study, capsys, arguments):
    assert main(["check", *arguments]) == 0
    assert capsys.readouterr().out.endswith("No problems found, but read the warnings.\n")


def test_check_lists_every_problem_and_fails(study, capsys):
    for name in ("gwas.tsv", "ill.tsv"):
        (study / "data" / name).write_text("colour\tsize\nred\t1\n")
    assert main(["check", "--directory", "study"]) == 1
    assert "2 problems" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "my.yaml"), ("traits: [\n", "line 2"), ("", "keys"), ("colour: red\n", "colour")],
)
def test_check_names_the_fault_of_a_config(study, capsys, text, cause):
    if text is not None:
        (study / "my.yaml").write_text(text)
    assert main(["check", "study/my.yaml"]) == 1
    error = capsys.readouterr().err
    assert error.startswith(ERROR_MARK)
    assert cause in error


def test_run_chooses_cores_only_where_the_user_has_not(study):
    from snakemake.cli import get_argument_parser

    def cores(*arguments):
        return get_argument_parser().parse_args(snakemake_command(arguments)[4:]).cores

    assert 1 <= cores("tables") <= 8
    assert cores("-c", "31") == 31
    assert not after(snakemake_command(["--profile", "slurm"]), "--cores")
    assert not after(snakemake_command(["-j3"]), "--cores")


def test_run_takes_a_config_as_check_does():
    command = snakemake_command(["my.yaml", "tables"])
    assert after(command, "--configfile") == ["my.yaml"]
    assert after(command, "my.yaml") != ["tables"]


def test_run_prefers_the_users_own_profile(study):
    arguments = ["-d", "study", "--profile=slurm", "-n"]
    assert after(snakemake_command(arguments), "--profile") == [str(ROOT / "profiles" / "slurm")]
    main(["init", "study"])
    command = snakemake_command(arguments)
    assert after(command, "--profile") == ["study/slurm"]
    assert command[-3:] == ["-d", "study", "-n"]


def test_the_wheel_carries_the_workflow(study, tmp_path):
    """Built from the source archive, as `pip install` from an index or a git URL may do."""

    def build(target, source):
        command = [
            sys.executable,
            "-m",
            "hatchling",
            "build",
            "-t",
            target,
            "-d",
            tmp_path / target,
        ]
        subprocess.run(command, cwd=source, check=True, capture_output=True)
        return next((tmp_path / target).iterdir())

    subprocess.run(["tar", "xf", build("sdist", ROOT)], check=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(build("wheel", tmp_path / f"twasflow-{__version__}")) as wheel:
        wheel.extractall(site)
    assert list(site.glob("twasflow/results/templates/*"))

    def python(*arguments):
        finished = subprocess.run(
            [sys.executable, *arguments],
            cwd=study,
            env=os.environ | {"PYTHONPATH": str(site)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert finished.returncode == 0, finished.stdout
        return finished.stdout

    command = "import sys, twasflow.cli; sys.exit(twasflow.cli.main())"
    packaged = python("-c", command, "run", "--dry-run")
    assert f"{site}/twasflow/share/profiles/default" in packaged
    python("-c", command, "init", ".")
    plain = python("-m", "snakemake", "--cores", "1", "--dry-run")
    assert jobs_in(plain) == jobs_in(packaged)
    assert jobs_in(plain)["trait_report"] == 2


def test_a_run_shows_a_few_lines_and_ends_as_plain_snakemake_does(finished):
    command = [*snakemake_command(["tables"]), "--forcerun", "summary"]
    brief = subprocess.run(command, cwd=finished.folder, capture_output=True, text=True, check=True)
    plain = finished.run_to_end("--forcerun", "summary").stdout.splitlines()
    lines = brief.stderr.splitlines()
    assert len(lines) < 16 < len(plain)
    assert lines[-3:] == plain[-3:]
    n_calls = finished.tables["ldl/calls.tsv"].count(b"\n") - 1
    assert lines[-2].split()[:2] == ["ldl", str(n_calls)]
    assert lines[-2].endswith(str(finished.folder / "results" / "ldl"))
