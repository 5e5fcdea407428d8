"""Following, on a modelled robot whose head and camera are late."""

import cProfile
import math
import pstats
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.following.model import SETTINGS, ModelRobot
from benchmarks.following.tracking import CASES, follow
from face_detection_situated import Face, InputError
from face_detection_situated.motion.following.follower import TICK, Follower, Mode
from face_detection_situated.motion.following.settings import FollowerSettings
from face_detection_situated.motion.following.surroundings import Target
from face_detection_situated.parts.gallery import Portrait, editing_gallery


def walking(time):
    return 2.5, 0.6 * max(time, 0) - 1, 1.5


@pytest.mark.parametrize("case", list(CASES)[1:-1])
def test_a_walker_stays_within_5_degrees_nine_tenths_of_the_time(case):
    assert follow(*CASES[case], seconds=10).centred >= 90


def test_the_head_rests_for_somebody_who_stands_and_sways():
    tracked = follow(lambda t: (2, 0.5 + 0.02 * math.sin(2 * t), 1.7), lambda _: (0, 0, 0), 20)
    assert tracked.moved < 0.5 and tracked.worst < 2


def test_it_looks_where_a_hidden_walker_should_be_and_then_gives_up():
    robot, pillar = ModelRobot({"a": walking}, angles=(-0.4, 0)), [2.5, 3.3]
    robot.hidden = lambda *_: pillar[0] < robot.time < pillar[1]
    follower = robot.follower(Mode.FOLLOW)
    robot.run(follower, 3.3)
    assert follower.state == "lost: a" and robot.off_centre(walking(robot.time)) < 4
    robot.run(follower, 1)
    assert follower.state == "following: a"
    pillar[1] = math.inf
    robot.run(follower, 2)
    robot.commands.clear()
    robot.run(follower, 1)
    assert follower.state == "waiting" and not robot.commands


def face(position, velocity, **labels):
    return Face((0, 0, 0, 0), 1, None, np.array(position), velocity=np.array(velocity), **labels)


def test_a_place_or_a_speed_that_is_nonsense_is_not_taken():
    robot = ModelRobot()
    robot.world.add_people(1, "odom", [face((2, 0, 1), (0, 1, 0))], robot.now)
    for position in ((math.nan, 0, 1), (1e300, 0, 1)):
        robot.world.add_people(3, "odom", [face(position, (0, 0, 0))], robot.now)
    assert robot.world.person == Target((2, 0, 1), (0, 1, 0), 1)
    robot.world.add_people(4, "odom", [face((3, 0, 1), (math.inf, 0, 0))], robot.now)
    assert robot.world.person == Target((3, 0, 1), (0, 0, 0), 4)


def test_a_person_must_have_been_seen_or_be_in_the_gallery(tmp_path):
    robot, gallery = ModelRobot(), str(tmp_path / "gallery.json")
    with editing_gallery(tmp_path / "gallery.json") as people:
        people["Grace"] = [Portrait.of(np.zeros((60, 48), np.uint8))]
    robot.world.meet("odom", [face((2, 0, 1), (0, 0, 0), person="p1", name="unknown")], robot.now)
    for person in ("p1", "grace"):
        robot.world.demand_known(replace(SETTINGS, person=person, gallery=gallery))
    for person, file, cause in (("unknown", "none", "no gallery"), ("Ada", gallery, "is not in")):
        with pytest.raises(InputError, match=cause):
            robot.world.demand_known(replace(SETTINGS, person=person, gallery=file))


def test_a_point_stays_centred_while_the_base_turns_and_one_inside_the_head_moves_nothing():
    robot = ModelRobot(base=lambda time: (0, 0, 0.4 * max(time - 1, 0)))
    follower = robot.follower(Mode.LOOK)
    robot.world.point = Target((0.2, 0.1, 1.2))
    robot.run(follower, 0.5)
    assert not robot.commands
    robot.world.point = Target((1, 1, 0.5))
    robot.run(follower, 3)
    assert robot.off_centre((1, 1, 0.5)) < 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"head_joints": "pan, nod"}, "no valid turning joint 'nod'"),
        ({"head_joints": "tilt, pan"}, "tilt does not carry pan"),
        ({"pan_frame": "base_link"}, "base_link"),
        ({"fixed_frame": "world"}, "no transform .* to 'world'"),
        ({"floor_frame": "floor"}, "no transform from 'floor'"),
        ({"min_pan": 1.0, "max_pan": 2.0}, "pan is at 0.00, outside"),
    ],
)
def test_a_wrong_joint_frame_or_limit_is_refused(changes, cause):
    robot = ModelRobot(settings=replace(SETTINGS, **changes))
    with pytest.raises(InputError, match=cause):
        robot.follower(Mode.SEARCH)
    assert not robot.commands


def test_without_a_description_the_settings_must_give_frames_and_limits():
    pan = {"pan_frame": "pan_link", "min_pan": -1.0, "max_pan": 0.5}
    robot = ModelRobot(settings=replace(SETTINGS, **pan))
    robot.world.description = ""
    with pytest.raises(InputError, match="set tilt_frame, min_tilt and max_tilt"):
        robot.follower(Mode.LOOK)
    robot.world.settings = replace(SETTINGS, **pan, tilt_joint="none")
    robot.world.point = Target((0, 3, 3))
    robot.run(robot.follower(Mode.LOOK), 1.5)
    assert robot.joints == pytest.approx((0.47, 0), abs=1e-3)


@pytest.mark.parametrize(
    "changes",
    [
        {"head_joints": "pan, pan"},
        {"head_joints": "pan, tilt, roll"},
        {"tilt_joint": "pan"},
        {"min_tilt": 1.0},
        {"min_face_height": 3.0},
        {"place_file": "places.json"},
    ],
)
def test_contradictory_settings_are_refused_by_name(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        FollowerSettings.pick(vars(SETTINGS) | changes)


def test_a_step_does_a_small_and_fixed_amount_of_work():
    """The count of calls stands for the CPU time, which `benchmarks.following` measures."""
    robot, profile = ModelRobot({"a": walking}, angles=(-0.4, 0)), cProfile.Profile()
    follower = robot.follower(Mode.SEARCH)
    robot.run(follower, 1)
    for _ in range(steps := round(2 / TICK)):
        profile.runcall(Follower.step, follower, robot.now)
        robot.advance()
    assert follower.state == "following: a" and pstats.Stats(profile).total_calls < 500 * steps
