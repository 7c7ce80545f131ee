"""Find the relatives in one share of a cohort's pairs of people."""

import logging

from twasflow.cohort.kinship import chance_kinship, find_pairs
from twasflow.cohort.markers import Markers
from twasflow.io.store import read_array, read_record, write_records


def run(*, markers: str, planes: str, pack: int, n_packs: int, pairs: str) -> None:
    chosen, bits = read_record(markers, Markers), read_array(planes)
    found = find_pairs(chosen, bits, chance_kinship(chosen, bits), pack, n_packs)
    write_records(pairs, [found])
    logging.info("Found %d pairs of relatives.", len(found.first))
