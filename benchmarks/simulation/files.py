"""What a simulated study needs on disk besides its tables."""

from pathlib import Path
from typing import Any

import yaml

from twasflow.io.store import atomic

# Of a table of weights that says nothing of its models.
BARE_COLUMNS = ["gene", "tissue", "variant", "effect_allele", "other_allele", "weight"]


def write_config(path: Path, config: dict[str, Any]) -> None:
    with atomic(path) as partial:
        partial.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
