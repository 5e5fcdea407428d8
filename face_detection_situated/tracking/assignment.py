"""Pairing faces with tracks at the least total cost."""

import math
from collections.abc import Mapping, Sequence


def assign(costs: Sequence[Mapping[int, float]], limit: float = 1.0) -> list[int | None]:
    """Return a column for each row, or None where leaving it out, at `limit`, is cheaper.

    A row holds the costs of the columns that it may take. Rows join one at a time along their
    cheapest chain of displacements (the Hungarian method), so a crowd costs little more than
    its neighbours.
    """
    # Column -1 - row is that row's own way of staying unpaired.
    options = [
        {column: cost for column, cost in row.items() if cost < limit} | {-1 - index: limit}
        for index, row in enumerate(costs)
    ]
    best = [min(row, key=row.__getitem__) for row in options]
    if len(set(best)) == len(best):  # nobody competes, as in most frames
        return [column if column >= 0 else None for column in best]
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
