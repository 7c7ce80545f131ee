"""The twasflow command."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from twasflow import __version__, folders
from twasflow.errors import ERROR_MARK, InputError
from twasflow.locations import WORKFLOW_ROOT
from twasflow.settings import Settings

if TYPE_CHECKING:
    from twasflow.workflow.finished import Run
    from twasflow.workflow.jobs.question import Question

# More than this is for the user to ask for: the machine may be a shared login node.
_MOST_DEFAULT_CORES = 8
_CONFIG_SUFFIXES = (".yaml", ".yml", ".json")
_CONFIG_OPTIONS = ("--configfile", "--configfiles")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options, others = parser.parse_known_args(
        _one_file_each(sys.argv[1:] if arguments is None else arguments)
    )
    if options.command is _lookup:
        # An option between two genes leaves the later ones over.
        options.genes += [word for word in others if not word.startswith("-")]
        others = [word for word in others if word.startswith("-")]
    if others and options.command not in (_run, _demo):
        parser.error(f"unrecognised arguments: {' '.join(others)}")
    options.others = others
    try:
        return options.command(options)
    except BrokenPipeError:
        # As when `head` has read enough.
        return 141
    except (InputError, OSError) as error:
        print(f"{ERROR_MARK}{error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _one_file_each(arguments: Sequence[str]) -> list[str]:
    """Give each config file an option of its own, so that the words after them are left alone."""
    found: list[str] = []
    for word in arguments:
        last = found[-1] if found else ""
        if last in _CONFIG_OPTIONS and not word.startswith("-"):
            found[-1] = f"--configfile={word}"
        elif last.startswith("--configfile=") and word.lower().endswith(_CONFIG_SUFFIXES):
            found.append(f"--configfile={word}")
        else:
            found.append(word)
    return found


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="twasflow", description="Which gene, in which tissue, causes a trait."
    )
    parser.add_argument("--version", action="version", version=f"twasflow {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    added = {}
    for command in (_init, _check, _run, _explain, _plot, _lookup, _clean, _demo):
        about = command.__doc__
        added[command] = commands.add_parser(
            command.__name__.lstrip("_"), help=about, description=about, allow_abbrev=False
        )
        added[command].set_defaults(command=command)
    added[_init].add_argument("folder", metavar="DIR", type=Path)
    added[_demo].usage = "twasflow demo DIR [Snakemake's options]"
    for command in (_check, _clean):
        added[command].add_argument("config", nargs="?", type=Path, help="the same as --configfile")
    added[_clean].add_argument("-n", "--dry-run", action="store_true", help="only list them")
    for command in (_explain, _plot):
        added[command].add_argument("trait", metavar="TRAIT")
        added[command].add_argument(
            "what", metavar="WHAT", help="a gene's symbol or id, an rsID, or chrom:pos"
        )
    added[_plot].add_argument("-o", "--output", type=Path, help="a .pdf, .svg or .png file")
    added[_explain].add_argument("--long", action="store_true", help="also the whole locus")
    added[_lookup].add_argument(
        "genes", metavar="GENES", nargs="+", help="symbols or ids, or a file of them"
    )
    added[_lookup].add_argument("--long", action="store_true", help="all the columns of genes.tsv")
    for command in (_check, _explain, _plot, _lookup, _clean):
        added[command].add_argument(
            "--configfile",
            action="append",
            default=[],
            type=Path,
            help="one or more; default: config.yaml",
        )
        added[command].add_argument(
            "-d", "--directory", default=Path(), type=Path, help="the working directory"
        )
    return parser


def _init(options: argparse.Namespace) -> int:
    """Write a commented config and a Slurm profile into a folder."""
    for path, written in folders.start_analysis(options.folder).items():
        print(f"Wrote {path}" if written else f"Kept {path}, which was there")
    print("Edit config.yaml. Then, in that folder: twasflow check && twasflow run")
    return 0


def _check(options: argparse.Namespace) -> int:
    """Try the inputs in seconds, and list every problem."""
    from twasflow.workflow.check import check_inputs

    config_files = [*filter(None, [options.config]), *options.configfile]
    # Readers log to the root logger, which would start to echo what the report says.
    logging.getLogger().addHandler(logging.NullHandler())
    report = check_inputs(_enter_analysis(options.directory, config_files))
    print(report.text(), end="")
    return 1 if report.problems else 0


def _run(options: argparse.Namespace) -> int:
    """Run the workflow. All arguments go to Snakemake: --configfile, --cores, --profile, -n."""
    # Snakemake takes this process's place, so that signals reach it.
    os.execv(sys.executable, snakemake_command(options.others))


def _explain(options: argparse.Namespace) -> int:
    """Say why a gene, a variant or a position got its result, from a finished run."""
    print(*_question(options).explain(options.long), sep="\n\n")
    return 0


def _plot(options: argparse.Namespace) -> int:
    """Draw the locus of a gene, a variant or a position, from a finished run."""
    output = options.output and options.output.absolute()
    print(_question(options).plot(output))
    return 0


def _lookup(options: argparse.Namespace) -> int:
    """Print a table of your own genes in every trait, called or not, from a finished run."""
    from twasflow.io.gene_lists import read_gene_list
    from twasflow.workflow.jobs.lookup import print_lookup

    # Read first, as a file's path is from here and not from --directory.
    genes = read_gene_list(options.genes)
    print_lookup(_finished(options), genes, options.long)
    return 0


def _question(options: argparse.Namespace) -> "Question":
    from twasflow.workflow.jobs.question import Question

    return Question(_finished(options), options.trait, options.what)


def _finished(options: argparse.Namespace) -> "Run":
    from twasflow.workflow.finished import Run
    from twasflow.workflow.graph import Plan

    return Run(Plan(_enter_analysis(options.directory, options.configfile)))


def _clean(options: argparse.Namespace) -> int:
    """Remove the cache's entries that the config no longer uses, also those of other analyses."""
    from twasflow.workflow.clean import clean
    from twasflow.workflow.graph import Plan

    config_files = [*filter(None, [options.config]), *options.configfile]
    print(clean(Plan(_enter_analysis(options.directory, config_files)), options.dry_run))
    return 0


def _demo(options: argparse.Namespace) -> int:
    """Simulate a small study in a folder and analyse it. Other arguments go to Snakemake."""
    import subprocess

    others = options.others
    if not (words := _targets(others)):
        raise InputError("Name a folder for the demo: twasflow demo DIR")
    folder = Path(others.pop(others.index(words[0])))
    folders.start_demo(folder)
    print(f"The simulated causal genes are in {folder / 'truth.tsv'}", flush=True)
    return subprocess.call(snakemake_command(["--directory", str(folder), *others]))


def _targets(arguments: Sequence[str]) -> list[str]:
    """Those of Snakemake's arguments that are neither an option nor an option's value."""
    from snakemake.cli import get_argument_parser

    return list(get_argument_parser().parse_known_intermixed_args(arguments)[0].targets)


def snakemake_command(arguments: Sequence[str]) -> list[str]:
    command = [sys.executable, "-P", "-m", "snakemake"]
    parser = argparse.ArgumentParser(prog="twasflow run", add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", action="append", default=[])
    parser.add_argument("--configfile", action="append", default=[])
    options, others = parser.parse_known_args(arguments)
    named = [word for word in others if word.endswith((".yaml", ".yml"))]
    # As for `check`. Snakemake would take such a file for a target, and find nothing to do.
    for path in named and [target for target in _targets(others) if target in named]:
        options.configfile.append(others.pop(others.index(path)))
    if options.configfile:
        from twasflow.io.config.spellings import read_spellings

        # Snakemake reads them before the workflow does, and ends in a traceback on a bad one.
        read_spellings([Path(path) for path in options.configfile if os.path.isfile(path)])
        command += ["--configfile", *options.configfile]
    for profile in options.profile:
        command += ["--profile", _found_profile(profile, others)]
    chosen = ("-j", "--jobs", "-e", "--executor", "--workflow-profile")
    if not (
        options.profile
        or "SNAKEMAKE_PROFILE" in os.environ
        or any(argument.startswith(chosen) for argument in others)
    ):
        # Of two --cores, Snakemake takes the later.
        command += ["--cores", str(min(_usable_cores(), _MOST_DEFAULT_CORES))]
    command += ["--logger", "twasflow", "--logger-twasflow-brief"]
    return [*command, "--snakefile", str(WORKFLOW_ROOT / "Snakefile"), *others]


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _found_profile(name: str, arguments: Sequence[str]) -> str:
    """The user's own profile of that name wins over the packaged one."""
    from twasflow.workflow.internals import has_profile

    parser = argparse.ArgumentParser(prog="twasflow run", add_help=False, allow_abbrev=False)
    parser.add_argument("-d", "--directory", default=Path(), type=Path)
    in_analysis = parser.parse_known_args(arguments)[0].directory / name
    candidates = map(str, (in_analysis, name, WORKFLOW_ROOT / "profiles" / name))
    return next(filter(has_profile, candidates), name)


def _enter_analysis(directory: Path, config_files: Sequence[Path]) -> Settings:
    from twasflow.workflow.launch import default_config, read_config

    paths = [path.absolute() for path in config_files]
    os.chdir(directory)
    return read_config(paths or [Path(default_config())], Path.cwd())
