"""Thin one pack's windows, and store the LD of those whose variants have none yet."""

import logging

from twasflow.io.store import record_writer
from twasflow.io.windows import read_windows
from twasflow.ld.mixture import open_stored
from twasflow.ld.source import rank_bound
from twasflow.ld.thinning import choose_variants


def run(*, manifest: str, variants: str, windows: str, thinning: str) -> None:
    source, bound, computed = open_stored(manifest, variants), rank_bound(manifest), []
    with record_writer(thinning) as write:
        for window in read_windows(windows, with_eqtls=True):
            chosen = choose_variants(window, source, bound)
            computed.append(source.prepare(window.variants[chosen.kept]))
            write(chosen)
    logging.info("Computed the LD of %d of %d windows.", sum(computed), len(computed))
