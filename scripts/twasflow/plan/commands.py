"""How a rule calls its step."""

import shlex
import sys
from typing import Any

from twasflow.plan.keys import as_json


def step(name: str) -> str:
    """The shell command of a rule that has the params `files` and `settings`."""
    python = shlex.quote(sys.executable).replace("{", "{{").replace("}", "}}")
    return (
        f"{python} -P -m twasflow.steps {name} {{log:q}} {{params.files:q}} {{params.settings:q}}"
    )


def files(wildcards: Any, input: Any, output: Any) -> str:
    """A rule's named inputs and outputs are its step's arguments. Unnamed ones only order jobs."""
    return as_json(dict([*input.items(), *output.items()]))


def settings(**values: Any) -> str:
    """The step's other arguments. Snakemake reruns a job when they change."""
    return as_json(values)
