"""Blocks are independent and of bounded size, and run in packs of about equal cost."""

import heapq
from collections.abc import Sequence

import numpy as np

# Unweighted variants are thinned until a window's LD factor has no more entries than this.
LD_ENTRIES = 4000**2


def most_variants(n_weighted: np.ndarray | int, n_people: int) -> np.ndarray:
    """Weighted variants never take all the room: the others are what a gene competes against."""
    limit = max(int(LD_ENTRIES**0.5), LD_ENTRIES // n_people)
    return np.maximum(limit, n_weighted + limit // 4)


def balance(costs: Sequence[float], n_packs: int) -> list[list[int]]:
    """Give each item, dearest first, to the pack that is cheapest so far."""
    packs: list[list[int]] = [[] for _ in range(n_packs)]
    loads = [(0.0, 0, pack) for pack in range(n_packs)]
    for item in sorted(range(len(costs)), key=lambda item: -costs[item]):
        load, count, pack = heapq.heappop(loads)
        packs[pack].append(item)
        heapq.heappush(loads, (load + costs[item], count + 1, pack))
    return [sorted(pack) for pack in packs]
