"""One method's fits for one trait and one pack of blocks."""

from typing import Any

from twasflow.io.store import read_records, record_writer
from twasflow.methods.protocol import Skipped, find_method
from twasflow.methods.twas import TwasBlock
from twasflow.workflow.loci import Pack


def run(
    *, method: str, options: dict, fine_map_mhc: bool, twas: str, fits: str, **files: Any
) -> None:
    fitter, pack = find_method(method)(**options), Pack(**files)
    with record_writer(fits) as write:
        for (window, scores), tested in zip(pack, read_records(twas, TwasBlock), strict=True):
            fit = None
            if fitter.wants(window, tested, fine_map_mhc):
                fit = fitter.fit(pack.locus(window, scores).without(tested.dropped))
            write(fit or Skipped(window.block))
