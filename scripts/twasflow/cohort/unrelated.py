"""A largest set of people in which no two are related."""

import heapq
from collections import defaultdict
from functools import cache

import numpy as np

from twasflow.data.phenotype import Pairs

# Families up to this size are solved exactly.
_EXACT = 40


def unrelated(pairs: Pairs, eligible: np.ndarray, favoured: np.ndarray) -> np.ndarray:
    """A mask of the `eligible` to keep. Of sets equally large, one with the most `favoured`."""
    relatives: dict[int, set[int]] = defaultdict(set)
    both = eligible[pairs.first] & eligible[pairs.second] & (pairs.first != pairs.second)
    for first, second in zip(pairs.first[both].tolist(), pairs.second[both].tolist(), strict=True):
        relatives[first].add(second)
        relatives[second].add(first)
    keep, seen = eligible.copy(), set()
    for person in sorted(relatives):
        if person not in seen:
            family = _family(person, relatives)
            seen.update(family)
            keep[family] = False
            keep[(_best if len(family) <= _EXACT else _greedy)(family, relatives, favoured)] = True
    return keep


def _family(person: int, relatives: dict[int, set[int]]) -> list[int]:
    family, waiting = {person}, [person]
    while waiting:
        new = relatives[waiting.pop()] - family
        family |= new
        waiting += new
    return sorted(family)


def _best(family: list[int], relatives: dict[int, set[int]], favoured: np.ndarray) -> list[int]:
    bits = {person: 1 << place for place, person in enumerate(family)}
    circles = [bits[person] | sum(bits[each] for each in relatives[person]) for person in family]
    # One more person outweighs any number of favoured ones.
    scores = [len(family) + 1 + int(favoured[person]) for person in family]

    @cache
    def choose(left: int) -> tuple[int, int]:
        """The score and the members of the best set among `left`."""
        if not left:
            return 0, 0
        places = [place for place in range(len(family)) if left >> place & 1]
        # Any best set holds the person with the fewest relatives, or one of those relatives.
        circle = min((circles[place] & left for place in places), key=int.bit_count)
        options = [
            (place, *choose(left & ~circles[place])) for place in places if circle >> place & 1
        ]
        place, total, members = max(options, key=lambda option: scores[option[0]] + option[1])
        return total + scores[place], members | 1 << place

    members = choose((1 << len(family)) - 1)[1]
    return [person for person in family if members & bits[person]]


def _greedy(family: list[int], relatives: dict[int, set[int]], favoured: np.ndarray) -> list[int]:
    """Keep the person with the fewest relatives left, again and again."""
    left = {person: len(relatives[person]) for person in family}
    queue = sorted((count, not favoured[person], person) for person, count in left.items())
    kept = []
    while queue:
        count, _, person = heapq.heappop(queue)
        if left.get(person) != count:
            continue
        kept.append(person)
        gone = [each for each in (person, *relatives[person]) if left.pop(each, None) is not None]
        for other in (other for each in gone for other in relatives[each] if other in left):
            left[other] -= 1
            heapq.heappush(queue, (left[other], not favoured[other], other))
    return kept
