"""Thin one pack's windows, and store the LD of those whose variants have none yet."""

import logging

from twasflow.data.window import Window
from twasflow.io.store import read_records, record_writer
from twasflow.ld.source import rank_bound
from twasflow.ld.stored import StoredLd
from twasflow.ld.thinning import choose_variants


def run(*, manifest: str, variants: str, windows: str, thinning: str) -> None:
    source, bound, computed = StoredLd(manifest, variants), rank_bound(manifest), []
    with record_writer(thinning) as write:
        for window in read_records(windows, Window):
            chosen = choose_variants(window, source, bound)
            computed.append(source.prepare(window.variants[chosen.kept]))
            write(chosen)
    logging.info("Computed the LD of %d of %d windows.", sum(computed), len(computed))
