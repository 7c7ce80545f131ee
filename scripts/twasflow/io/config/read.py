"""A user's configuration as Settings: checked, with defaults, and with absolute paths."""

import os
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from twasflow.data.chromosomes import CHROMOSOMES, normalise_chromosome
from twasflow.errors import InputError
from twasflow.io.config.context import ConfigContext, Entry, absolute
from twasflow.io.config.genotypes import read_genotype_source
from twasflow.io.config.panels import read_panel_files
from twasflow.io.config.schema import validate
from twasflow.io.config.spellings import read_spellings
from twasflow.io.config.trait_sheet import read_trait_sheet
from twasflow.io.config.traits import read_trait
from twasflow.methods.protocol import find_method
from twasflow.settings import (
    STANDARD_METHODS,
    FocusSettings,
    Settings,
    SignalTrait,
    Trait,
)

Built = TypeVar("Built")

_MAX_PROBLEMS = 20


def load_settings(
    config: dict, workdir: Path, config_files: Sequence[Path] = (), keep_going: bool = False
) -> Settings:
    """Check `config`, the merged content of `config_files`. One error lists every problem.

    With `keep_going`, a trait with a problem of its own is left out while others remain.
    """
    if not isinstance(config, Mapping):
        raise _refusal(["it must be a mapping of keys to values."], config_files)
    workdir = Path(workdir).absolute()
    spellings = read_spellings(config_files)
    sources = list(config_files)
    if isinstance(config.get("traits"), str):
        sources.append(Path(absolute(config["traits"], workdir)))
        config = {**config, "traits": read_trait_sheet(sources[-1])}
    config, problems = validate(config, spellings)
    if problems:
        raise _refusal(problems, sources)

    builder = _Builder(config, workdir, sources)
    settings = builder.settings()
    if builder.problems or (settings.refused_traits and not (keep_going and settings.trait_names)):
        raise _refusal(builder.problems + settings.refused_traits, sources)
    return settings


def _refusal(problems: list[str], sources: Sequence[Path]) -> InputError:
    label = " and ".join(map(str, sources)) or "The config"
    if len(problems) == 1:
        return InputError(f"{label}: {problems[0]}")
    listed = "".join(f"\n  - {problem}" for problem in problems[:_MAX_PROBLEMS])
    return InputError(f"{label}: {len(problems)} problems.{listed}")


class _Builder:
    """Turns a configuration that fits the schema into records, noting each entry's problem."""

    def __init__(self, config: Entry, workdir: Path, sources: Sequence[Path]) -> None:
        self.config = config
        self.problems: list[str] = []
        inputs = list(map(os.path.abspath, sources))
        self.context = ConfigContext(config, workdir, self._chromosomes(), inputs)

    def settings(self) -> Settings:
        config, context = self.config, self.context
        self._check_names()
        genes, gene_sets, coding = None, [], None
        try:
            genes = context.optional_file(config, "genes")
            gene_sets = context.files(config, "gene_sets")
            coding = context.optional_file(config, "coding")
        except InputError as error:
            self.problems.append(str(error))
        refused: list[str] = []
        read_genotypes = partial(read_genotype_source, context)
        references = self._each("references", read_genotypes, self.problems)
        cohorts = self._each("cohorts", read_genotypes, self.problems)
        read_panel = partial(read_panel_files, context, genes, list(cohorts.values()), {})
        panels = self._each("panels", read_panel, self.problems)
        traits = self._each("traits", partial(read_trait, context), refused)
        return Settings(
            outdir=self._folder("outdir"),
            cachedir=self._folder("cachedir"),
            chromosomes=context.chromosomes,
            genes=genes,
            gene_sets=gene_sets,
            coding=coding,
            genotypes=references | cohorts,
            panels=panels,
            traits={name: own for name, own in traits.items() if isinstance(own, Trait)},
            signal_traits={
                name: own for name, own in traits.items() if isinstance(own, SignalTrait)
            },
            trait_names=list(traits),
            methods=self._methods(),
            fdr=config["fdr"],
            focus=FocusSettings(**config["focus"]),
            fine_map_mhc=config["fine_map_mhc"],
            jobs_per_step=config["jobs_per_step"],
            refused_traits=refused,
            inputs=list(dict.fromkeys(context.inputs)),
        )

    def _methods(self) -> list[str]:
        listed = [name.lower() for name in self.config["methods"]]
        traits = self.config["traits"].values()
        given = [key for key in ("gene_sets", "coding") if self.config.get(key)]
        given *= not any("signals" in trait for trait in traits)
        given += ["gene_scores" for own in traits if "gene_scores" in own and "signals" not in own]
        if given and "joint" not in listed:
            self.problems.append(
                f"`{given[0]}` needs the signals that `joint` finds. Add it to `methods`."
            )
        for name in listed:
            try:
                find_method(name)
            except InputError as error:
                self.problems.append(str(error))
        return [name for name in dict.fromkeys([*STANDARD_METHODS, *listed]) if name in listed]

    def _each(
        self, section: str, build: Callable[[str, Entry], Built], problems: list[str]
    ) -> dict[str, Built]:
        built = {}
        for name, entry in self.config[section].items():
            try:
                built[name] = build(name, entry)
            except InputError as error:
                problems.append(f"in `{section}.{name}`, {error}")
        return built

    def _chromosomes(self) -> list[str]:
        spelt = {name: normalise_chromosome(name) for name in self.config["chromosomes"]}
        self.problems += [
            f"`chromosomes` has {name!r}. List them one by one, from 1 to 22 and X: [21, 22]."
            for name, chrom in spelt.items()
            if chrom is None
        ]
        return [chrom for chrom in CHROMOSOMES if chrom in spelt.values()]

    def _check_names(self) -> None:
        self.problems += [
            f"a reference and a cohort are both named {name!r}. Rename one."
            for name in self.config["references"]
            if name in self.config["cohorts"]
        ]
        folders: dict[str, str] = {}
        for name in self.config["traits"]:
            other = folders.setdefault(unicodedata.normalize("NFC", name).casefold(), name)
            if other != name:
                self.problems.append(
                    f"the traits {other!r} and {name!r} differ only in letter case, so on some "
                    "file systems they would share a folder. Rename one."
                )

    def _folder(self, key: str) -> str:
        path = self.context.absolute(self.config[key])
        if os.path.exists(path) and not os.path.isdir(path):
            self.problems.append(f"`{key}` must be a folder, but {path} is a file.")
        return path
