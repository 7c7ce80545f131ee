"""Blocks are independent, and run in packs of about equal cost."""

import heapq
from collections.abc import Sequence


def balance(costs: Sequence[float], n_packs: int) -> list[list[int]]:
    """Give each item, dearest first, to the pack that is cheapest so far."""
    packs: list[list[int]] = [[] for _ in range(n_packs)]
    loads = [(0.0, 0, pack) for pack in range(n_packs)]
    for item in sorted(range(len(costs)), key=lambda item: -costs[item]):
        load, count, pack = heapq.heappop(loads)
        packs[pack].append(item)
        heapq.heappush(loads, (load + costs[item], count + 1, pack))
    return [sorted(pack) for pack in packs]
