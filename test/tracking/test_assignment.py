import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from face_detection_situated.tracking.assignment import assign


@given(st.integers(0, 4), st.integers(0, 4), st.integers(0, 10**6))
def test_no_pairing_is_cheaper(rows, columns, seed):
    costs = np.random.default_rng(seed).uniform(0, 1.5, (rows, columns))

    def total(choice):
        return sum(1 if column is None else costs[row, column] for row, column in enumerate(choice))

    chosen = assign([dict(enumerate(row)) for row in costs.tolist()])
    used = [column for column in chosen if column is not None]
    assert len(used) == len(set(used))
    choices = itertools.permutations([*range(columns), *[None] * rows], rows)
    assert total(chosen) == pytest.approx(min(map(total, choices)))
