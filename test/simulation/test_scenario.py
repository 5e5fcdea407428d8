"""The scenario in real Gazebo: nothing is faked between its pixels and the published faces."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import cv2
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")
if not Path(sys.prefix, "gazebo-python").is_dir():
    pytest.skip("Gazebo is not installed; .ci/install_gazebo gets it", allow_module_level=True)

from benchmarks.scenario.__main__ import run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scenario")


@pytest.fixture(scope="module")
def figures(folder):
    return run(folder)


def test_no_process_of_the_simulation_is_left(figures):
    mark, left = f"GZ_PARTITION=scenario{os.getpid()}\0".encode(), []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark in (process / "environ").read_bytes():
                left.append((process / "cmdline").read_bytes())
    assert left == []


def test_calibration(figures):
    assert figures["focal length error (%)"] < 1
    assert figures["mount error (cm)"] < 2 and figures["mount error (degrees)"] < 0.5


@pytest.mark.parametrize("motion", ["rotate", "translate"])
def test_depth_from_each_motion(figures, motion):
    assert figures[f"{motion}: median depth error to 4 m (%)"] < 3
    assert figures[f"{motion}: confident pixels to 4 m (%)"] > 40
    assert figures[f"{motion}: from the start (cm)"] < 2
    assert figures[f"{motion}: from the start (degrees)"] < 2


@pytest.mark.parametrize("tour", ["room map", "live depth"])
def test_faces_are_found_and_the_walker_keeps_one_id(figures, tour):
    assert figures[f"{tour}: visible faces"] > 200 and figures[f"{tour}: found (%)"] >= 95
    assert figures[f"{tour}: the walker's ids"] == 1


def test_positions_and_decoys(figures):
    assert figures["room map: median position error (% of range)"] < 15
    assert figures["live depth: median position error (cm)"] < 5
    assert figures["live depth: decoys reported"] == 0


def test_the_node_and_the_command_agree_on_the_bag(figures, folder):
    assert figures["replay: frames"] > 80 and figures["replay: frames that differ"] == 0
    assert cv2.VideoCapture(str(folder / "run.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) > 160
    assert cv2.imread(str(folder / "positions.png")).std() > 10
