"""Blocks are independent and of bounded size, and run in packs of about equal cost."""

import heapq
from collections.abc import Sequence

import numpy as np

from twasflow.data.window import Window
from twasflow.errors import InputError

MAX_MODELS_PER_WINDOW = 10_000
# Entries of one window's LD factor: 12,000 weighted variants in a large cohort.
MAX_LD_ENTRIES = 12_000**2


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
    """Give each item, dearest first, to the pack that is cheapest so far."""
    packs: list[list[int]] = [[] for _ in range(n_packs)]
    loads = [(0.0, 0, pack) for pack in range(n_packs)]
    for item in sorted(range(len(costs)), key=lambda item: -costs[item]):
        load, count, pack = heapq.heappop(loads)
        packs[pack].append(item)
        heapq.heappush(loads, (load + costs[item], count + 1, pack))
    return [sorted(pack) for pack in packs]
