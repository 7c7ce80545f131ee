"""An imported panel as one file, which later steps read."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from twasflow.data.panel import Model, Panel
from twasflow.io.store import atomic
from twasflow.qc import QcRow


def write_panel(path: str | Path, panel: Panel) -> None:
    variants = pa.BufferOutputStream()
    with pa.ipc.new_stream(variants, panel.variants.schema) as writer:
        writer.write_table(panel.variants)
    records = json.dumps([list(map(vars, panel.models)), list(map(vars, panel.qc))])
    with atomic(path) as partial, partial.open("wb") as stream:
        np.savez(
            stream,
            records=np.frombuffer(records.encode(), np.uint8),
            variants=np.frombuffer(variants.getvalue(), np.uint8),
            indptr=panel.indptr,
            variant=panel.variant,
            weight=panel.weight,
            z=panel.z,
        )


def load_panel(path: str | Path) -> Panel:
    with np.load(path) as stored:
        models, qc = json.loads(stored["records"].tobytes())
        return Panel(
            [Model(**model) for model in models],
            pa.ipc.open_stream(pa.py_buffer(stored["variants"])).read_all(),
            stored["indptr"],
            stored["variant"],
            stored["weight"],
            [QcRow(**row) for row in qc],
            stored["z"],
        )
