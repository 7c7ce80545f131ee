"""One method's fits for one trait and one pack of blocks."""

from collections.abc import Sequence
from typing import Any

from twasflow.data.tiling import Imputation
from twasflow.io.store import RecordList, read_records, record_writer
from twasflow.methods.protocol import Skipped, find_method
from twasflow.methods.twas import TwasBlock
from twasflow.qc import refuse_small_reference
from twasflow.workflow.loci import Pack, read_background


def run(
    *,
    method: str,
    options: dict,
    fine_map_mhc: bool,
    twas: str,
    imputations: str,
    fits: str,
    backgrounds: Sequence[str] = (),
    **files: Any,
) -> None:
    fitter, pack = find_method(method)(**options), Pack(**files)
    if not pack.in_sample:
        refuse_small_reference(method, pack.n_people, fine_mapping=True)
    background, imputed = read_background(backgrounds), RecordList([imputations], Imputation)
    with record_writer(fits) as write:
        both = zip(pack.read(fitter.needs_eqtls), read_records(twas, TwasBlock), strict=True)
        for place, ((window, scores), tested) in enumerate(both):
            fit = None
            if fitter.wants(window, tested, fine_map_mhc):
                locus = pack.locus(window, scores)
                fit = fitter.fit_tested(locus, tested, background, imputed[place].tiles)
            write(fit or Skipped(window.block))
