"""What a step is, and the jobs that a config makes of it.

A step's declaration, in steps/, gives the options of its command. All else follows from those:

- an `Output` of another job is what the job waits for;
- an `Input` is a user's file. It reruns the job when it changes, is never overwritten, and is
  listed by `twasflow check` and in run.json;
- every option is part of the key under which the cache holds the job's files.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

from twasflow.io.seals import SEALS, whole
from twasflow.workflow.costs import Cost
from twasflow.workflow.keys import FileState, digest, file_state, key
from twasflow.workflow.options import as_words

Options = dict[str, Any]
Found = TypeVar("Found")

# A declaration may give these too, which are not passed to the command:
#   reads      Inputs that the job finds through its other options, such as a `source`
#   after      Outputs that it waits for, and does not read
#   constants  hand-set numbers that the job finds in the code
#   packs      into how many jobs the work is dealt. Each is given its own {pack} of a file, and
#              if it takes `n_packs`, its number as `pack`
_NOT_PASSED = ("reads", "after", "constants", "packs")


@dataclass(frozen=True)
class Input:
    """A user's file. `role` names it in run.json."""

    role: str
    path: str
    # Where the path stands for many files, as a FUSION panel's does: what finds them.
    find_files: Callable[[], list[str]] | None = field(default=None, compare=False)

    @cached_property
    def files(self) -> list[str]:
        return self.find_files() if self.find_files else [self.path]

    @cached_property
    def state(self) -> FileState:
        return file_state(self.files)


def inputs(role: str, *paths: str | None) -> list[Input]:
    """Of those paths that the config gives."""
    return [Input(role, path) for path in paths if path]


@dataclass(frozen=True)
class Output:
    """A file that a job makes, or a folder that it fills."""

    job: "Job"
    path: str
    # The file by which Snakemake knows it. For a folder, that is the mark of its being complete.
    target: str
    # If it stands for the files of all the packs, their number.
    n_packs: int = 0

    def of_all_packs(self, n_packs: int = 0) -> "Output":
        return replace(self, n_packs=n_packs or self.job.n_packs)

    def __truediv__(self, name: str) -> "Output":
        return replace(self, path=f"{self.path}/{name}")

    def filled_in(self, path: str, pack: int) -> str | list[str]:
        if self.n_packs:
            return [path.replace("{pack}", str(each)) for each in range(self.n_packs)]
        return path.replace("{pack}", str(pack))


@dataclass(frozen=True)
class Step:
    """A rule of the workflow. Its command runs `module`, of the package `jobs`."""

    name: str
    module: str
    declare: Callable[..., Options]
    cost: Callable[[Any], Cost]
    # By option. A bare name lies in the job's own entry of the cache, and a folder ends in /.
    makes: dict[str, Any]
    priority: int = 0
    # Whether it stays on a cluster's login node.
    local: bool = False

    @cached_property
    def is_keyed(self) -> bool:
        """Whether its jobs are named by their keys. Results keep their names."""
        return not any("{outdir}" in path or "{cache}" in path for path in find(self.makes, str))

    def paths(self, places: dict[str, str], job: str = "{job}") -> dict[str, Any]:
        """`places` has the cache, the outdir, and that outdir's key."""
        entry = f"{{cache}}/{self.name}/{{job}}/" if self.is_keyed else ""
        return changed(
            self.makes, str, lambda path: (entry + path).format(**places, job=job, pack="{pack}")
        )


def step(
    cost: Callable[[Any], Cost], makes: str | dict[str, Any], module: str = "", **scheduling: Any
) -> Callable[[Callable[..., Options]], Step]:
    """Declare a step. `makes` may be the names of its files, each for the option of its stem."""
    if isinstance(makes, str):
        makes = {name.rstrip("/").partition(".")[0]: name for name in makes.split()}

    def declared(declare: Callable[..., Options]) -> Step:
        name = declare.__name__
        return Step(name, module or name, declare, cost, makes, **scheduling)

    return declared


def target_of(path: str) -> str:
    return whole(path.rstrip("/")) if path.endswith("/") else path


class Job:
    """A step with its options. Its outputs are attributes, for later steps to name."""

    def __init__(self, step: Step, label: str, options: Options, places: dict[str, str]) -> None:
        self.step, self.label, self.options, self._places = step, label, options, places
        self.n_packs: int = options.get("packs", 1)
        self.key = key(label, step.name, changed(options, Input | Output, self._identity))
        self.name = self.key if step.is_keyed else label
        self.reads = list(dict.fromkeys(find(options, Input)))
        self.needs = list(dict.fromkeys(output.job for output in find(options, Output)))
        self.outputs: dict[str, Any] = changed(
            step.paths(places, self.name),
            str,
            lambda path: Output(self, path.rstrip("/"), target_of(path)),
        )

    @staticmethod
    def _identity(file: Input | Output) -> list[Any]:
        """Without the cache's own path, so that a cache can move."""
        if isinstance(file, Input):
            return [file.role, file.path]
        return [file.job.step.name, file.job.name, os.path.basename(file.path), file.n_packs]

    def __getattr__(self, name: str) -> Output:
        if name not in self.__dict__.get("outputs", ()):
            raise AttributeError(name)
        return self.outputs[name]

    def arguments(self, pack: int = 0) -> Options:
        """Of its command, with plain paths."""
        passed = {name: value for name, value in self.options.items() if name not in _NOT_PASSED}
        if "n_packs" in passed and "packs" in self.options:
            passed["pack"] = pack
        if "record" in self.outputs:
            passed["options_from"] = self.record_options
        return plain(passed | self.outputs, pack)

    @property
    def record_options(self) -> str:
        """What goes into run.json is too long for a command, so a run leaves it in this file."""
        return os.path.join(os.path.dirname(self.gene_frames.path), "record.json")

    def words(self, pack: int = 0, **changes: Any) -> list[str]:
        """The options of its command, but for the log."""
        filled = [each.path for each in find(self.outputs, Output) if each.path != each.target]
        own = {"filled": filled or None, "in_pack": "packs" in self.options or None}
        return as_words(self.arguments(pack) | changes | own | {"cachedir": self._places["cache"]})

    def cost(self, pack: int = 0) -> Cost:
        own = {"cached": self.waits_for(pack), "reads": self.reads, "n_packs": self.n_packs}
        return self.step.cost(SimpleNamespace(**self.arguments(pack) | own))

    def waits_for(self, pack: int = 0) -> list[str]:
        """The rule's inputs."""
        targets = [each.filled_in(each.target, pack) for each in find(self.options, Output)]
        # run.json tells of every input, even if its change left each cached file the same.
        stamped = self.lineage if "record" in self.outputs else [self]
        return list(dict.fromkeys(find([[job.stamps for job in stamped], targets], str)))

    @cached_property
    def lineage(self) -> list["Job"]:
        """All that it is made from, in an order in which they can run, and itself."""
        return list(dict.fromkeys([*(job for need in self.needs for job in need.lineage), self]))

    @cached_property
    def stamps(self) -> list[str]:
        """An empty file, whose name changes with the user's files and so makes the job run again.

        Snakemake alone misses an older file put in a newer one's place. And what it knows of
        settings stays in one working directory, so a result's stamp changes with its key too.
        A job that reads only the cache needs none.
        """
        if not (self.reads or self.published):
            return []
        # A result goes by its place, which another step takes when a trait changes its kind.
        results = [os.path.basename(each.path) for each in self.published[:1]]
        job = digest(self.name, [self._places["results"], *results] if results else self.step.name)
        state = digest(self.key, [each.state.identity for each in self.reads])
        return [f"{stamp_folder(self._places['cache'])}/{job}.{state}.stamp"]

    @cached_property
    def published(self) -> list[Output]:
        """Its outputs among the results."""
        both = zip(find(self.step.makes, str), find(self.outputs, Output), strict=True)
        return [output for pattern, output in both if pattern.startswith("{outdir}")]

    @property
    def targets(self) -> list[str]:
        found = (each.of_all_packs() for each in find(self.outputs, Output))
        return list(dict.fromkeys(find([each.filled_in(each.target, 0) for each in found], str)))

    def is_newer_than_inputs(self, path: str) -> bool:
        """Whether this file of the job's was made from the user's files as they are now."""
        try:
            made = os.path.getmtime(path)
            return all(os.path.getmtime(s) <= made for job in self.lineage for s in job.stamps)
        except OSError:
            return False


def stamp_folder(cache: str) -> str:
    return f"{cache}/{SEALS}"


def stamps_in(cache: str) -> list[Path]:
    found = Path(stamp_folder(cache)).glob("*.stamp")
    return [path for path in found if re.fullmatch(r"([0-9a-f]{12}\.){2}stamp", path.name)]


def find(value: Any, kind: type[Found]) -> Iterator[Found]:
    """In lists and mappings, however deep."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from find(each, kind)


def changed(value: Any, kind: Any, change: Callable[[Any], Any]) -> Any:
    """A copy in which all that `find` finds is changed."""
    if isinstance(value, kind):
        return change(value)
    if isinstance(value, dict):
        return {name: changed(each, kind, change) for name, each in value.items()}
    return [changed(each, kind, change) for each in value] if isinstance(value, list) else value


def plain(value: Any, pack: int = 0) -> Any:
    """With paths in place of Inputs and Outputs. In a list, all packs' files are spliced in."""
    if isinstance(value, Input):
        return value.path
    if isinstance(value, Output):
        return value.filled_in(value.path, pack)
    if isinstance(value, dict):
        return {name: plain(each, pack) for name, each in value.items()}
    if isinstance(value, list):
        items = [plain(each, pack) for each in value]
        return [each for item in items for each in (item if isinstance(item, list) else [item])]
    return value
