"""What the Snakefile does before and after the jobs: read the config, and report errors once."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from twasflow.errors import ERROR_MARK, InputError
from twasflow.formats.config import load_settings
from twasflow.plan.graph import Plan

DEFAULT_CONFIGS = ("config.yaml", "config/config.yaml")
_MOST_ERRORS = 10


def stop(message: object) -> NoReturn:
    print(f"{ERROR_MARK}{message}", file=sys.stderr)
    sys.exit(1)


def default_config() -> str:
    for path in DEFAULT_CONFIGS:
        if Path(path).is_file():
            return path
    stop(f"no config. Give --configfile FILE, or write {DEFAULT_CONFIGS[0]} (see `twasflow init`).")


def make_plan(config: dict, config_files: Sequence[str | Path]) -> Plan:
    try:
        return Plan(load_settings(config, Path.cwd(), [Path(path) for path in config_files]))
    except (InputError, OSError) as error:
        stop(error)


def nearby(path: str) -> str:
    """Relative where it lies in the working directory, as users type their targets."""
    absolute = Path(path)
    inside = absolute.is_relative_to(Path.cwd()) and absolute != Path.cwd()
    return str(absolute.relative_to(Path.cwd()) if inside else absolute)


def report_errors(logs: str, since: float) -> None:
    """Print each distinct error of this run's jobs. On a cluster their logs are all there is."""
    messages: dict[str, None] = {}
    for log in sorted(Path(logs).rglob("*.log")):
        if log.stat().st_mtime >= since:
            _, mark, message = log.read_text("utf-8", "replace").rpartition(ERROR_MARK)
            if mark:
                messages[message.strip()] = None
    for message in list(messages)[:_MOST_ERRORS]:
        print(f"\n{ERROR_MARK}{message}", file=sys.stderr)
