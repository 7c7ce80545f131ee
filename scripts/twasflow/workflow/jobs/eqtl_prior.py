"""Learn what a panel's eQTLs are like, before any of its genes is fine-mapped."""

from dataclasses import asdict
from typing import Any

from twasflow.io.store import write_json
from twasflow.workflow.jobs.fit_eqtls import open_panel


def run(*, eqtl_prior: str, **files: Any) -> None:
    write_json(eqtl_prior, asdict(open_panel(**files).learn_prior()))
