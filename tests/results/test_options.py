"""Every command takes its options before or after its arguments."""

from pathlib import Path

import pytest
from snakemake.cli import get_argument_parser

from twasflow import cli


@pytest.fixture
def given(monkeypatch):
    """Runs a command as far as its reading of the config, and returns the config's files."""

    def stop(directory, config_files):
        raise SystemExit([str(directory), *map(str, config_files)])

    def run(line):
        with pytest.raises(SystemExit) as stopped:
            cli.main(line.split())
        return stopped.value.code

    monkeypatch.setattr(cli, "_enter_analysis", stop)
    return run


@pytest.mark.parametrize("command", ["explain {} ldl {} HPR {}", "plot {} ldl {} HPR {}"])
@pytest.mark.parametrize("place", range(3))
def test_config_files_may_stand_anywhere(given, command, place):
    parts = [""] * 3
    parts[place] = "-d there --configfile my.conf more.yaml"
    assert given(command.format(*parts)) == ["there", "my.conf", "more.yaml"]


@pytest.mark.parametrize(
    "line",
    [
        "run --configfile a.yaml b.yml tables --cores 3",
        "run tables --cores 3 --configfile a.yaml b.yml",
        "run --cores 3 a.yaml b.yml tables",
    ],
)
def test_run_tells_targets_from_config_files(monkeypatch, line):
    commands = []
    monkeypatch.setattr(cli.os, "execv", lambda _, command: commands.append(command))
    cli.main(line.split())
    options = get_argument_parser().parse_args(commands[0][4:])
    assert options.configfile == [Path("a.yaml"), Path("b.yml")]
    assert (list(options.targets), options.cores) == (["tables"], 3)


@pytest.mark.parametrize("line", ["demo --cores 3 there", "demo there --cores 3"])
def test_the_demo_finds_its_folder(monkeypatch, line):
    monkeypatch.setattr(cli.folders, "start_demo", lambda folder: None)
    monkeypatch.setattr("subprocess.call", lambda command: command)
    options = get_argument_parser().parse_args(cli.main(line.split())[4:])
    assert (str(options.directory), options.cores, list(options.targets)) == ("there", 3, [])
