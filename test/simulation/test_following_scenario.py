"""`face_follower` in real Gazebo, with the real detector in the loop."""

import sys
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")
if not Path(sys.prefix, "gazebo-python").is_dir():
    pytest.skip("Gazebo is not installed; .ci/install_gazebo gets it", allow_module_level=True)

from benchmarks.scenario.following import FollowingScenario, follow_stander, follow_walker, survey
from face_detection_situated.simulation.gazebo.scene import STRIDE_PERIOD


@pytest.fixture(scope="module")
def robot():
    with FollowingScenario() as robot:
        yield robot


def test_a_survey_finds_everybody_and_no_picture(robot):
    figures = survey(robot, [2.0])
    assert figures["survey: people found, of 5"] == 5
    assert figures["survey: reports of poster"] == figures["survey: reports of photo"] == 0


def test_the_head_rests_on_somebody_who_stands(robot):
    figures = follow_stander(robot, 2)
    assert figures["standing: off centre (degrees)"] < 5
    assert figures["standing: the head moves (degrees)"] < 0.5


def test_the_walker_stays_centred_under_one_id(robot):
    figures = follow_walker(robot, STRIDE_PERIOD / 2)
    assert figures["base still: walker within 5 degrees (%)"] >= 90
    assert figures["base driving: walker within 5 degrees (%)"] >= 90
    assert figures["the walker's person ids"] == figures["the walker's face ids"] == 1
