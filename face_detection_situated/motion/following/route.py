"""The order of stops along the pan that finds a person soonest, on average.

Taking the best view each time zigzags, and leaves gaps that are costly to come back to.
"""

import numpy as np

from face_detection_situated.base.arrays import Doubles

DEPTH, BEAM = 6, 24  # stops that are planned ahead, and routes that are kept


def first_stop(chance: Doubles, shows: Doubles, first: Doubles, between: Doubles) -> int:
    """Return the stop with which the best route begins, by a beam search.

    Args:
        chance: That the person is at each bearing.
        shows: By stop and bearing, the share of that chance that the stop takes away.
        first: The seconds to reach and take each stop from here.
        between: Those from each stop to each.
    """
    left, waited, step = chance[None], np.zeros(1), first[None]
    # Somebody whom a route has not found is taken to need the longest step yet.
    starts, later = None, between.max()
    for _ in range(DEPTH):
        remaining = left.sum(axis=1, keepdims=True) + 1e-9
        waits = waited[:, None] + remaining * step
        expected = waits + later * (remaining - np.einsum("rb,sb->rs", left, shows))
        # Only the best route to each stop goes on, which keeps the routes unlike each other.
        stops = np.argsort(expected.min(axis=0), kind="stable")[:BEAM]
        routes = expected.argmin(axis=0)[stops]
        starts = stops if starts is None else starts[routes]
        left, waited, step = left[routes] * (1 - shows[stops]), waits[routes, stops], between[stops]
    assert starts is not None
    return int(starts[0])
