"""Pairing faces with tracks at the least total cost."""

import math
from collections.abc import Sequence


def assign(costs: Sequence[Sequence[float]], limit: float = 1.0) -> list[int | None]:
    """Return a column for each row, or None where leaving it out, at `limit`, is cheaper.

    Rows join one at a time along their cheapest chain of displacements (the Hungarian method).
    Only pairs under the limit are visited, so a crowd costs little more than its neighbours.
    """
    within = [[column for column, cost in enumerate(row) if cost < limit] for row in costs]
    best = [
        min(near, key=row.__getitem__, default=None)
        for near, row in zip(within, costs, strict=True)
    ]
    if len(set(best) - {None}) == len(best) - best.count(None):
        return best  # nobody competes, as in most frames
    # Column -1 - row is that row's own way of staying unpaired.
    options = [
        {column: cost for column, cost in enumerate(row) if cost < limit} | {-1 - index: limit}
        for index, row in enumerate(costs)
    ]
    owner: dict[int, int] = {}
    chosen: dict[int, int] = {}
    price: dict[int, float] = {}
    for new in range(len(costs)):
        waiting: dict[int, float] = {}
        settled: dict[int, float] = {}
        reached_from: dict[int, int] = {}
        row, base = new, 0.0
        while True:
            for column, cost in options[row].items():
                total = base + cost + price.get(column, 0.0)
                if column not in settled and total < waiting.get(column, math.inf):
                    waiting[column], reached_from[column] = total, row
            column = min(waiting, key=waiting.__getitem__)
            settled[column] = distance = waiting.pop(column)
            if column not in owner:
                break
            row = owner[column]
            base = distance - options[row][column] - price.get(column, 0.0)
        for passed, total in settled.items():
            price[passed] = price.get(passed, 0.0) + distance - total
        while True:
            row = reached_from[column]
            owner[column] = row
            column, chosen[row] = chosen.get(row, column), column
            if row == new:
                break
    return [chosen[row] if chosen[row] >= 0 else None for row in range(len(costs))]
