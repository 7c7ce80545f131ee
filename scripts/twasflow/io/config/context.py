"""What reading any entry of a config needs: the rest of it, and where its paths start."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twasflow.errors import InputError
from twasflow.io.text import suggest

Entry = dict[str, Any]

BUILD_NAMES = {"GRCh37": "GRCh37", "GRCh38": "GRCh38", "hg19": "GRCh37", "hg38": "GRCh38"}


def absolute(path: str, workdir: Path) -> str:
    absolute = str(workdir / os.path.expanduser(path))
    if placeholder := re.search(r"<[a-z][a-z0-9_]*>", absolute):
        raise InputError(
            f"Snakemake would take {placeholder[0]} in {absolute} for a variable. Rename the file."
        )
    return absolute


def chosen(name: str, choices: Iterable[str], what: str) -> str:
    if name not in choices:
        raise InputError(f"there is no {what} named {name!r}. {suggest(name, choices)}")
    return name


@dataclass
class ConfigContext:
    """Of a configuration that fits the schema."""

    config: Entry
    workdir: Path
    chromosomes: list[str]
    # `file` adds to these, so no key's file can be overwritten by the results.
    inputs: list[str]

    def absolute(self, path: str) -> str:
        return absolute(path, self.workdir)

    def file(self, path: str, key: str) -> str:
        path = self.absolute(path)
        if not os.path.isfile(path):
            problem = "is not a file" if os.path.exists(path) else "does not exist"
            raise InputError(
                f"`{key}`: {path} {problem}. Give a file's path, absolute or relative to "
                f"{self.workdir}."
            )
        self.inputs.append(path)
        return path

    def optional_file(self, entry: Entry, key: str) -> str | None:
        return self.file(entry[key], key) if key in entry else None

    def files(self, entry: Entry, key: str) -> list[str]:
        return list(dict.fromkeys(self.file(path, key) for path in entry.get(key, [])))

    def references(self, entry: Entry) -> list[str]:
        references, cohorts = self.config["references"], self.config["cohorts"]
        if "reference" in entry:
            given = entry["reference"]
            listed = [given] if isinstance(given, str) else dict.fromkeys(given)
            return [chosen(name, references | cohorts, "reference or cohort") for name in listed]
        names = list(references or cohorts)
        if not names:
            raise InputError("summary statistics need LD. Add genotypes under `references`.")
        if len(names) > 1:
            raise InputError(f"`reference` is missing. Choose from: {', '.join(names)}.")
        return names
