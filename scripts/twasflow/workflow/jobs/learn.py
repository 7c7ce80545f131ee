"""Learn a method's priors from all of a trait's fits, and give each window its posterior."""

import json
from typing import Any

from twasflow.errors import InputError
from twasflow.io.store import read_json, write_json, write_records
from twasflow.io.text import open_bytes
from twasflow.methods.protocol import Skipped, find_method
from twasflow.workflow.loci import in_genome_order

# Priors take some kilobytes. This keeps a wrong file from being read whole.
_MOST_BYTES = 20_000_000


def run(
    *,
    method: str,
    options: dict,
    given: str | None,
    fits: list[str],
    tissues: str,
    posteriors: str,
    priors: str,
) -> None:
    """`given` is the user's file of priors, if the trait has one."""
    learner: Any = find_method(method)(**options)
    records = in_genome_order(fits, learner.fit_record)
    skipped = [record for record in records if isinstance(record, Skipped)]
    fitted = [record for record in records if not isinstance(record, Skipped)]
    learned = learner.learn(fitted, read_json(tissues), read_priors(given) if given else None)
    write_records(posteriors, [*learned.results, *skipped])
    write_json(priors, learned.priors)


def read_priors(path: str) -> dict:
    with open_bytes(path) as stream:
        content = stream.read(_MOST_BYTES)
    try:
        priors = json.loads(content)
    except (ValueError, RecursionError):
        priors = None
    if not (priors and isinstance(priors, dict)):
        raise InputError(f"{path} holds no priors. Give the priors.json of an earlier run.")
    return priors
