"""Looking round, on a modelled robot."""

import math
import statistics
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.following.model import SETTINGS, ModelRobot
from benchmarks.following.placements import EYE, walls
from benchmarks.following.searching import PLAIN, TRIALS, Raster, Situated, times
from face_detection_situated import InputError
from face_detection_situated.motion.following.follower import TICK, Mode
from face_detection_situated.motion.following.surroundings import Target
from face_detection_situated.simulation.gazebo import scene

pytestmark = pytest.mark.slow

# A wall is 0.35 m ahead of the camera.
NOOK = walls(np.array([(0.5, 4), (0.5, -4), (-4, -4), (-4, 4)]))


def survey(robot, rounds=1):
    """Return who was found, and the angles at which the head stopped."""
    follower, found, stops, path = robot.follower(Mode.SURVEY), set(), [], []
    while follower.rounds < rounds:
        robot.run(follower, TICK)
        found |= {face.person for face in robot.found}
        path.append(robot.joints)
        if len(path) > 5 and math.dist(path[-1], path[-2]) < 0.01 < math.dist(path[-1], path[-5]):
            stops.append(robot.joints)
        assert robot.time < 60
    return found, np.array(stops)


def standing(places):
    return {name: lambda _, place=place: place for name, place in places.items()}


@pytest.mark.parametrize("pan", [-2.5, -1.2, 0, 1.2, 2.5])
def test_one_round_from_any_direction_finds_everybody_in_the_simulated_room(pan):
    people = standing({name: who.face for name, who in scene.people().items()})
    assert survey(ModelRobot(people, angles=(pan, 0.6)))[0] == people.keys()


def test_two_rounds_find_anybody_in_reach_however_strong_the_prior_and_spare_the_ceiling():
    random = np.random.default_rng(0)
    bearing, distance, height = random.uniform((-2.9, 1, 0.8), (2.9, 5.5, 1.95), (150, 3)).T
    x, y = EYE[0] + distance * np.cos(bearing), distance * np.sin(bearing)
    robot = ModelRobot(
        standing({f"p{i}": p for i, p in enumerate(np.column_stack([x, y, height]))})
    )
    robot.world.meet = lambda *_: None  # learn from none of them
    robot.world.prior.add([(2, 0, 1.2)] * 1000)
    found, stops = survey(robot, rounds=2)
    assert found == robot.people.keys()
    assert EYE[2] + math.tan(-stops[:, 1].min()) < SETTINGS.max_face_height


def test_it_does_not_stop_before_a_near_wall_and_refuses_a_head_that_sees_only_that():
    robot = ModelRobot(angles=(2, 0))
    robot.world.room = NOOK
    assert np.abs(survey(robot, rounds=2)[1][:, 0]).min() > 1.2
    robot = ModelRobot(settings=replace(SETTINGS, min_pan=-0.3, max_pan=0.3))
    robot.world.room = NOOK
    with pytest.raises(InputError, match="nothing to search"):
        robot.follower(Mode.SEARCH)


@pytest.mark.parametrize("side", [-1, 1])
def test_it_looks_first_where_it_has_met_people(side):
    robot = ModelRobot(standing({"a": (0, 3 * side, 1.6)}), angles=(1.5 * side, 0))
    robot.people = {}
    robot.world.point = Target((5, 0, 1.25))
    follower = robot.follower(Mode.LOOK)
    robot.run(follower, 3)
    assert robot.off_centre((5, 0, 1.25)) < 1
    robot.people = standing({"b": (0.2, 3 * side, 1.6)})
    follower.enter(Mode.SEARCH, robot.now)
    robot.run(follower, 3.5)
    assert follower.state == "following: b"


def test_it_keeps_finding_people_while_the_base_drives_and_turns():
    people = standing({"left": (1, 3, 1.6), "right": (1, -3, 1.1), "behind": (-3, 0.5, 1.6)})
    robot = ModelRobot(people, lambda time: (0.1 * max(time, 0), 0, 0.2 * max(time, 0)))
    assert survey(robot)[0] == people.keys()


def test_with_a_map_and_a_prior_it_beats_the_best_raster():
    """The raster has the settings that `benchmarks.following` finds best."""
    raster = Raster((-0.05, -0.45), stops=2, dwell=0, speed=0.9, inset=0.1)
    ours, theirs = (statistics.mean(times(m, TRIALS[:100], 1 / 60)) for m in (Situated(), raster))
    assert ours < 0.8 * theirs
    assert ours < 0.5 * statistics.mean(times(PLAIN, TRIALS[:100], 1 / 60))
