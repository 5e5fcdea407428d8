"""Picking the frames of a bag that depth from motion needs."""

import itertools
import math

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.ros.bags.replay import Replay
from face_detection_situated.search.frame import Frame

REACH = 0.25  # metres from the first frame
MAX_TURN = math.radians(15)
WINDOW = 120.0  # seconds that are read
BLUR = 0.1  # seconds; the motion during this long counts against a frame


def pick_views(replay: Replay, count: int, start: float) -> list[Frame]:
    """Return frames at even steps about the place `start` seconds in, the stiller the better."""
    found, first = [], None
    for index, recorded in enumerate(replay):
        first = recorded.time if first is None else first
        if recorded.time - first > start + WINDOW:
            break
        if recorded.time - first >= start and recorded.frame and recorded.frame.pose is not None:
            found.append((index, recorded.frame.stamp, recorded.frame.pose))
    if len(found) < 2:
        causes = [cause for name, cause in replay.problems if name in {"image", "camera", "pose"}]
        raise InputError(
            f"fewer than two images have a pose: {(causes or ['the bag is too short'])[0]}"
        )
    indices, stamps, poses = (np.array(column) for column in zip(*found, strict=True))
    places = poses[:, :3, 3] - poses[0, :3, 3]
    # A point a metre ahead shows the camera's turning as well as its travel.
    moves = np.linalg.norm(np.gradient(places + poses[:, :3, 2], axis=0), axis=1)
    speeds = moves / np.maximum(np.gradient(stamps), 1e-3)
    usable = np.linalg.norm(places, axis=1) <= REACH
    usable &= poses[:, :3, 2] @ poses[0, :3, 2] >= math.cos(MAX_TURN)
    along = places[usable] @ np.linalg.eigh(places[usable].T @ places[usable])[1][:, -1]
    targets = np.linspace(along.min(), along.max(), count)[:, None]
    picks = indices[usable][
        (np.abs(along - targets) + BLUR * speeds[usable]).argmin(axis=1)
    ].tolist()
    again = enumerate(itertools.islice(replay, max(picks) + 1))
    frames = {index: recorded.frame for index, recorded in again if index in picks}
    return [frame for index in dict.fromkeys(picks) if (frame := frames[index])]
