"""Learn the joint model's priors from one round's tallies."""

import logging

from twasflow.io.store import read_records, write_records
from twasflow.methods.joint.priors import Tally, learn, merge
from twasflow.workflow.jobs.records import EffectsBlock


def read_tally(effects: list[str], tallies: list[str]) -> Tally:
    """Summed in the order of the genome, so that packing cannot change a rounding."""
    by_block = {
        block.block: tally
        for blocks, sums in zip(effects, tallies, strict=True)
        for block, tally in zip(
            read_records(blocks, EffectsBlock), read_records(sums, Tally), strict=True
        )
    }
    return merge([by_block[block] for block in sorted(by_block)])


def run(*, effects: list[str], tallies: list[str], priors: str) -> None:
    learned = learn(read_tally(effects, tallies))
    logging.info("%s", learned)
    write_records(priors, [learned])
