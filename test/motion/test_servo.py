"""The head's path within its limits, and the watch on whether it is followed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from face_detection_situated.motion.errors import HeadLostError
from face_detection_situated.motion.joints import Joint
from face_detection_situated.motion.servo import Goal, Lag, Limits, Servo, StallError

PERIOD, LIMITS = 0.05, Limits(speed=1.0, acceleration=4.0, timeout=1.0)
JOINT = Joint("pan", "link", low=-1, high=1.5, max_speed=0.8)


@given(
    start=st.floats(-1.02, 1.52),
    goals=st.lists(
        st.tuples(st.floats(-9, 9), st.floats(-9, 9), st.floats(0.02, 0.1), st.integers(1, 30)),
        max_size=5,
    ),
)
def test_no_goal_and_no_timing_takes_a_command_past_a_limit(start, goals):
    servo, now, speed = Servo([JOINT], [start], LIMITS, PERIOD, 0), 0, 0
    steps = [([Goal(p, v)], gap) for p, v, gap, count in goals for _ in range(count)]
    for goal, gap in [*steps, *[(None, PERIOD)] * 5]:
        before, now = servo.positions, now + gap
        servo.step(goal, before, now)
        last, speed = speed, (servo.positions[0] - before[0]) / gap
        assert JOINT.low <= servo.positions[0] <= JOINT.high
        assert abs(speed) <= JOINT.max_speed + 1e-9
        assert abs(speed - last) <= LIMITS.acceleration * gap + 1e-9
    assert not servo.moving


def test_it_gets_to_a_goal_without_overshoot_and_rests():
    servo, path = Servo([JOINT], [0], LIMITS, PERIOD, 0), []
    for step in range(1, 36):
        servo.step([Goal(1)], servo.positions, step * PERIOD)
        path += servo.positions
    assert max(path) <= 1 and path[-1] == pytest.approx(1, abs=1e-3) and not servo.moving


@pytest.mark.parametrize("steps", [0, 2, 8])
def test_the_heads_lag_is_learnt_from_its_motion(steps):
    servo, lag, told = Servo([JOINT], [-0.9], LIMITS, PERIOD, 0), Lag(0.2), [-0.9] * 10
    for now in np.arange(1, 110) * PERIOD:
        servo.step([Goal(0.4 * now - 0.9, 0.4)], servo.positions, now)
        told += servo.positions
        servo.teach(lag, [told[-1 - steps]], now)
    assert lag.seconds == pytest.approx(steps * PERIOD, abs=0.02)


def drive(goal, head, stamp=lambda now: now):
    """Run for three seconds. `head` takes the time and the commands so far to a position."""
    servo, told = Servo([JOINT], [0], LIMITS, PERIOD, 0), [0.0] * 10
    for now in np.arange(1, 60) * PERIOD:
        servo.demand_obeyed([head(now, told)], stamp(now))
        servo.step([Goal(goal)], [head(now, told)], now)
        told += servo.positions
    return told


def test_a_late_or_slow_head_and_an_old_measurement_are_no_fault():
    assert drive(1.4, lambda _, told: told[-10])[-1] == pytest.approx(1.4, abs=1e-3)
    assert drive(1.4, lambda now, told: min(0.6 * now, told[-1]))[-1] > 1.39
    assert max(drive(1.4, lambda *_: 0, stamp=lambda _: 0)) <= 0.48


@pytest.mark.parametrize(
    ("goal", "head", "error"),
    [
        (1.4, lambda *_: 0, StallError),
        (1.4, lambda _, told: min(told[-3], 0.3), StallError),
        (0, lambda now, _: 0.05 * now, HeadLostError),
        (1.4, lambda now, told: told[-3] if now < 0.7 else 1 - now, HeadLostError),
        (0.3, lambda now, _: 0.5 * now, HeadLostError),
    ],
)
def test_a_stall_is_told_from_somebody_else_moving_the_head(goal, head, error):
    with pytest.raises(error):
        drive(goal, head)
