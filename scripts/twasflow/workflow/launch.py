"""What the Snakefile does before the job graph is built: find and read the config."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from twasflow.errors import ERROR_MARK, InputError
from twasflow.io.config.read import load_settings
from twasflow.io.config.spellings import read_spellings
from twasflow.settings import Settings
from twasflow.workflow.graph import Plan
from twasflow.workflow.internals import keeps_going

DEFAULT_CONFIGS = ("config.yaml", "config/config.yaml")


def stop(message: object) -> NoReturn:
    print(f"{ERROR_MARK}{message}", file=sys.stderr)
    sys.exit(1)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Snakemake would add a traceback to the message."""
    try:
        yield
    except (InputError, OSError) as error:
        stop(error)


def default_config() -> str:
    for path in DEFAULT_CONFIGS:
        if Path(path).is_file():
            # Snakemake's own reader ends in a traceback on some YAML.
            with plain_errors():
                read_spellings([Path(path)])
            return path
    stop(f"no config. Give --configfile FILE, or write {DEFAULT_CONFIGS[0]} (see `twasflow init`).")


def read_config(paths: Sequence[Path], directory: Path) -> Settings:
    """Merge the config files as Snakemake does. Their relative paths start at `directory`."""
    from snakemake.utils import update_config

    config: dict = {}
    for path, content in zip(paths, read_spellings(paths).documents, strict=True):
        if not isinstance(content, dict):
            raise InputError(f"{path} is no config: it must have keys, such as `traits:`.")
        update_config(config, content)
    return load_settings(config, directory, paths)


def make_plan(config: dict, config_files: Sequence[str | Path], is_main_process: bool) -> Plan:
    """A cluster job is not told of --keep-going, but exists only if its run got past the config."""
    arguments = config, Path.cwd(), [Path(path) for path in config_files]
    with plain_errors():
        try:
            return Plan(load_settings(*arguments), relative=True)
        except InputError:
            if is_main_process and not keeps_going():
                raise
            return Plan(load_settings(*arguments, keep_going=True), relative=True)
