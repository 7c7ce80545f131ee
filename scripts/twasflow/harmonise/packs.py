"""Blocks are independent and of bounded size, and run in packs of about equal cost."""

import heapq
from collections.abc import Sequence

import numpy as np

from twasflow.data.window import Window
from twasflow.errors import InputError

MAX_MODELS_PER_WINDOW = 10_000
# Entries of one window's LD factor: 12,000 weighted variants in a large cohort.
MAX_LD_ENTRIES = 12_000**2
_RUNS_PER_PACK = 16


def window_cost(window: Window | None, name: str, n_people: int) -> float:
    """Proportional to the products of the window's LD factor with itself and with the weights."""
    if window is None:
        return 0
    n_weighted = len(np.unique(window.weighted))
    if len(window.models) > MAX_MODELS_PER_WINDOW:
        raise InputError(
            f"Block {name} and its neighbouring genes have {len(window.models):,} models; the "
            f"limit is {MAX_MODELS_PER_WINDOW:,}. List fewer panels for the trait."
        )
    if n_weighted * min(n_weighted, n_people) > MAX_LD_ENTRIES:
        raise InputError(
            f"The models of block {name} weigh {n_weighted:,} variants, too many for LD from "
            f"{n_people:,} people. Use sparser models, smaller blocks or a higher min_maf."
        )
    rank = min(len(window.variants), n_people)
    return float(len(window.variants) * rank * (rank + 4 * len(window.models)))


def balance(costs: Sequence[float], n_packs: int) -> list[list[int]]:
    """Give each run of items, dearest first, to the pack that is cheapest so far.

    Neighbouring windows share part of their work, so a large pack takes them in runs.
    """
    length = max(len(costs) // (n_packs * _RUNS_PER_PACK), 1)
    runs = [range(at, min(at + length, len(costs))) for at in range(0, len(costs), length)]
    totals = {run: sum(costs[item] for item in run) for run in runs}
    packs: list[list[int]] = [[] for _ in range(n_packs)]
    loads = [(0.0, 0, pack) for pack in range(n_packs)]
    for run in sorted(runs, key=lambda run: -totals[run]):
        load, count, pack = heapq.heappop(loads)
        packs[pack] += run
        heapq.heappush(loads, (load + totals[run], count + 1, pack))
    return [sorted(pack) for pack in packs]
