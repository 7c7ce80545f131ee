"""An imported panel, and the same on a set of genotypes, as files that later steps read."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from twasflow.data.guides import Guides
from twasflow.data.panel import AlignedPanel, Model, Panel
from twasflow.data.qtl import Donors
from twasflow.io.store import atomic, naming_damage, read_array
from twasflow.qc import QcRow

_WEIGHTS = ("indptr", "variant", "weight")


def _as_bytes(table: pa.Table) -> np.ndarray:
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(stream.getvalue(), np.uint8)


def _as_table(data: np.ndarray) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(data)).read_all()


def _save(path: str | Path, panel: Panel | AlignedPanel, arrays: dict[str, Any]) -> None:
    with atomic(path) as partial, partial.open("wb") as stream:
        np.savez(stream, **{name: getattr(panel, name) for name in _WEIGHTS}, **arrays)


def write_panel(path: str | Path, panel: Panel) -> None:
    text = json.dumps([list(map(vars, panel.models)), list(map(vars, panel.qc))])
    records = np.frombuffer(text.encode(), np.uint8)
    _save(path, panel, {"records": records, "variants": _as_bytes(panel.variants), "z": panel.z})


def load_panel(path: str | Path) -> Panel:
    with naming_damage(path), np.load(path) as stored:
        models, qc = json.loads(stored["records"].tobytes())
        return Panel(
            [Model(**model) for model in models],
            _as_table(stored["variants"]),
            **{name: stored[name] for name in (*_WEIGHTS, "z")},
            qc=[QcRow(**row) for row in qc],
        )


def write_aligned(models: str, weights: str, panel: AlignedPanel) -> None:
    """Without its values, which go in a file that can be read in part."""
    with atomic(models) as partial:
        pq.write_table(panel.models, partial)
    parts = {"guides": panel.guides} | ({"donors": panel.donors} if panel.donors else {})
    arrays = {f"{key}.{name}": v for key, part in parts.items() for name, v in vars(part).items()}
    _save(weights, panel, arrays | {"heavy": _as_bytes(panel.heavy)})


def read_aligned(
    models: Sequence[str], weights: Sequence[str], values: Sequence[str]
) -> Iterator[AlignedPanel]:
    """Each file in turn, from the lists of its three parts."""
    earlier = None
    for paths in zip(models, weights, values, strict=True):
        earlier = _read_file(paths[0], paths[1], paths[2], earlier)
        yield earlier


def _read_file(
    models: str, weights: str, values: str, earlier: AlignedPanel | None
) -> AlignedPanel:
    with naming_damage(models), pq.ParquetFile(models) as file:
        table = file.read(use_threads=False)
    with naming_damage(weights), np.load(weights) as stored:
        donors = None
        if earlier and earlier.donors and table["panel"][:1].to_pylist() == [earlier.panel]:
            # A panel's tissues have the same millions of variants, which are held once.
            donors = replace(
                earlier.donors, people=stored["donors.people"], basis=stored["donors.basis"]
            )
        elif "donors.people" in stored:
            donors = Donors(*(stored[f"donors.{field.name}"] for field in fields(Donors)))
        return AlignedPanel(
            table,
            **{name: stored[name] for name in _WEIGHTS},
            values=read_array(values),
            guides=Guides(stored["guides.site"], stored["guides.shift"]),
            heavy=_as_table(stored["heavy"]),
            donors=donors,
        )
