"""What a scan must show before the base moves, without ROS."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from face_detection_situated import InputError
from face_detection_situated.geometry.poses import from_angles
from face_detection_situated.motion.clearance import Hazard, obstruction
from face_detection_situated.motion.settings import CaptureSettings

OBSTACLE, UNSEEN = Hazard.OBSTACLE, Hazard.UNSEEN
TURN, AHEAD, BEHIND = 0, 0.15, -0.15
CENTRE, FRONT = np.eye(4), from_angles((0.25, 0, 0.2))


def scan(*patches, span=360, step=1, range_min=0.15):
    """A room 3 m away, with each patch of (first degree, last degree, reading) over it."""
    degrees = np.arange(-span / 2, span / 2, step)
    ranges = np.full(len(degrees), 3.0)
    for first, last, reading in patches:
        ranges[(degrees >= first) & (degrees <= last)] = reading
    return SimpleNamespace(
        ranges=ranges,
        angle_min=math.radians(-span / 2),
        angle_increment=math.radians(step),
        range_min=range_min,
        range_max=8.0,
    )


def hazard(scan, distance, pose=CENTRE, heading=0, **declared):
    found = obstruction(scan, pose, heading, distance, 0.4, CaptureSettings(**declared).scanner)
    return found and found.hazard


@pytest.mark.parametrize(
    ("ranges", "span", "distance", "problem"),
    [
        ([2.0] * 90, math.tau, -0.2, None),
        ([math.inf] * 90, math.tau, 0.2, None),
        ([2.0] * 45 + [0.55] + [2.0] * 44, math.tau, 0.2, "blocked"),
        ([2.0] * 45 + [0.55] + [2.0] * 44, math.tau, -0.2, None),
        ([2.0] * 45 + [-math.inf] + [2.0] * 44, math.tau, 0.2, "blocked"),
        ([2.0] * 90, math.pi, -0.2, "does not show the path behind"),
        ([math.nan] * 90, math.tau, 0.2, "does not show"),
        ([0.0] * 90, math.tau, 0.2, "does not show"),
        ([], math.tau, 0.2, "does not show"),
    ],
)
def test_only_what_a_scan_shows_is_clear(ranges, span, distance, problem):
    scan = SimpleNamespace(
        ranges=ranges, angle_min=-span / 2, angle_increment=span / 90, range_min=0.1, range_max=8
    )
    found = obstruction(scan, np.eye(4), 0, distance, 0.4)
    assert found is None if problem is None else problem in found.reason


@pytest.mark.parametrize("distance", [TURN, AHEAD])
@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        (0.1, OBSTACLE),
        (-math.inf, OBSTACLE),
        (0.0, UNSEEN),
        (0.002, UNSEEN),
        (-1.0, UNSEEN),
        (math.nan, UNSEEN),
        (9.0, UNSEEN),
        (math.inf, None),
    ],
)
def test_a_chair_leg_is_never_clear_however_it_is_reported(reading, expected, distance):
    assert hazard(scan((-2, 2, reading)), distance, FRONT) is expected


@pytest.mark.parametrize("reading", [0.1, 0.0, math.nan, 9.0])
@pytest.mark.parametrize(("step", "tolerated"), [(0.25, 8), (1, 2), (4, 1)])
def test_stray_beams_are_tolerated_and_one_more_is_not(reading, step, tolerated):
    for distance in (TURN, AHEAD):
        assert hazard(scan((0, (tolerated - 1) * step, reading), step=step), distance) is None
        assert hazard(scan((0, tolerated * step, reading), step=step), distance) is not None


@given(
    place=st.tuples(st.floats(-0.25, 0.25), st.floats(-0.2, 0.2)),
    yaw=st.floats(-3, 3),
    roll=st.sampled_from([0, math.pi]),
    heading=st.floats(-3, 3),
    distance=st.sampled_from([TURN, AHEAD, BEHIND]),
    beam=st.integers(-180, 179),
    reading=st.floats(0.16, 0.8),
)
def test_a_return_blocks_just_when_it_is_in_the_swept_area(
    place, yaw, roll, heading, distance, beam, reading
):
    pose = from_angles((*place, 0.2), roll=roll, yaw=yaw)
    angle = math.radians(beam)
    point = (pose @ (reading * math.cos(angle), reading * math.sin(angle), 0, 1))[:2]
    path = np.outer(np.linspace(0, distance, 300), (math.cos(heading), math.sin(heading)))
    gap = np.linalg.norm(path - point, axis=1).min()
    assume(abs(gap - 0.4) > 1e-6)
    found = hazard(scan((beam, beam, reading)), distance, pose, heading)
    assert found is (OBSTACLE if gap < 0.4 else None)


def test_an_obstacle_is_reported_before_what_is_unseen():
    assert hazard(scan((-180, 180, math.nan), (50, 50, 0.3)), TURN) is OBSTACLE


def test_a_front_scanner_turns_once_its_back_is_declared_and_never_reverses():
    front, back = scan(span=270), {"hidden_sectors": "2.35 to -2.35"}
    assert [hazard(front, d, FRONT) for d in (TURN, AHEAD, BEHIND)] == [UNSEEN, None, UNSEEN]
    assert [hazard(front, d, FRONT, **back) for d in (TURN, AHEAD, BEHIND)] == [None, None, UNSEEN]


@pytest.mark.parametrize("reading", [0.0, math.inf])
def test_a_beam_with_no_return_does_not_see_through_the_body(reading):
    declared = {"hidden_sectors": "2.35 to -2.35", "no_return": "zero"}
    assert hazard(scan((-180, -135, reading), (135, 180, reading)), BEHIND, **declared) is UNSEEN


@pytest.mark.parametrize("roll", [0, math.pi])
@pytest.mark.parametrize("yaw", [0, math.pi])
def test_a_refusal_names_the_sector_to_declare(roll, yaw):
    front, pose = scan(span=270), from_angles((0.2, 0, 0.2), roll=roll, yaw=yaw)
    sector = obstruction(front, pose, 0, TURN, 0.4).reason.split("from ")[1].removesuffix(" rad")
    assert [float(angle) for angle in sector.split(" to ")] == pytest.approx(
        [2.35, -2.35], abs=0.03
    )
    assert hazard(front, TURN, pose, hidden_sectors=sector) is None


@pytest.mark.parametrize("reading", [0.2, 0.1, 0.0, -math.inf])
def test_a_declared_post_stops_nothing_and_excuses_nothing_else(reading):
    post, declared = (40, 48, reading), {"hidden_sectors": "0.69 to 0.85"}
    for distance in (TURN, AHEAD, BEHIND):
        assert hazard(scan(post), distance, **declared) is None
        assert hazard(scan(post, (52, 52, 0.3)), distance, **declared) is OBSTACLE
    assert hazard(scan(post), TURN) is not None
    assert hazard(scan((40, 48, 0.45)), AHEAD, **declared) is OBSTACLE


def test_stretchs_mast_allows_every_motion_but_would_not_dead_ahead():
    mast, declared = scan((-76, -45, 0.1)), {"hidden_sectors": "-1.34 to -0.78"}
    mounted = from_angles((0, 0, 0.17), yaw=math.pi)
    assert [hazard(mast, d, mounted, **declared) for d in (TURN, AHEAD, BEHIND)] == [None] * 3
    assert hazard(mast, AHEAD, from_angles((0, 0, 0.17), yaw=1.06), **declared) is UNSEEN


@pytest.mark.parametrize(("name", "reading"), [("zero", 0), ("nan", math.nan), ("over_max", 9)])
def test_a_declared_no_return_is_clear_only_where_it_cannot_mean_anything_else(name, reading):
    hall = scan((-60, 60, reading))
    assert hazard(hall, AHEAD) is UNSEEN
    assert hazard(hall, AHEAD, no_return=name) is None
    assert hazard(hall, AHEAD, FRONT, no_return=name) is UNSEEN
    assert hazard(scan((-180, 180, reading)), AHEAD, no_return=name) is UNSEEN


@pytest.mark.parametrize(
    "fault",
    [
        {"angle_increment": 0.0},
        {"angle_increment": math.nan},
        {"angle_increment": math.radians(30), "ranges": [3.0] * 12},
        {"angle_min": math.nan},
        {"range_min": math.nan},
        {"range_max": 0.3, "ranges": [math.inf] * 360},
    ],
)
def test_a_malformed_coarse_or_short_scan_shows_nothing(fault):
    assert hazard(SimpleNamespace(**vars(scan()) | fault), TURN) is UNSEEN


def test_a_scan_may_run_clockwise_and_have_no_greatest_range():
    form = {"angle_increment": -math.tau / 360, "range_max": math.inf}
    assert hazard(SimpleNamespace(**vars(scan((-90, 90, math.inf))) | form), AHEAD) is None


@pytest.mark.parametrize("pose", [from_angles((0.5, 0, 0)), from_angles((0, 0, 1), pitch=0.5)])
def test_a_scanner_that_is_tilted_or_outside_the_clearance_shows_nothing(pose):
    assert hazard(scan(), TURN, pose) is UNSEEN


@pytest.mark.parametrize("text", ["1", "1 to", "a to b", "135 to 225", "nan to 1", "0.7 to 0.5"])
def test_bad_sectors_are_refused(text):
    with pytest.raises(InputError, match="hidden_sectors"):
        CaptureSettings(hidden_sectors=text)
