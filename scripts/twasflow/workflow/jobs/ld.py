"""Thin one pack's windows, and store the LD of those whose variants have none yet."""

import logging
from pathlib import Path

from twasflow.data.window import Window
from twasflow.io.store import read_records, record_writer
from twasflow.ld.source import rank_bound
from twasflow.ld.stored import StoredLd
from twasflow.ld.thinning import thinned


def run(*, manifest: str, variants: str, packs: str, pack: int, windows: str) -> None:
    source, computed = StoredLd(manifest, variants), []
    bound = rank_bound(manifest)
    with record_writer(windows) as write:
        for planned in read_records(Path(packs) / f"{pack}.rec", Window):
            window = thinned(planned, source, bound)
            computed.append(source.prepare(window.variants))
            write(window)
    logging.info("Computed the LD of %d of %d windows.", sum(computed), len(computed))
