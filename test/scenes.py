"""Rendered scenes and bags that many tests share."""

from functools import cache

import numpy as np

from face_detection_situated import Camera, Frame
from face_detection_situated.detection.cascade.convolution import run_tiles
from face_detection_situated.detection.cascade.tile_networks import TileNetwork
from face_detection_situated.evaluation.scoring import matches
from face_detection_situated.geometry.poses import camera_pose
from face_detection_situated.ros.bags.writer import writing_bag
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.simulation.rendering.people import Figure, stock_portrait
from face_detection_situated.simulation.rendering.robot_topics import robot_messages, static_tf
from face_detection_situated.simulation.rendering.rooms import room
from face_detection_situated.simulation.rendering.shots import shoot

CAMERA = Camera(640, 480, 480, 480, 319.5, 239.5)
SMALL = Camera(320, 240, 300, 300, 159.5, 119.5)
EYE = (0, 0, 1.25)


@cache
def empty_room():
    return room((-2, 6), (-4, 4))


@cache
def figure(height, width):
    return Figure.dress(*stock_portrait(), (120, 80, 40), height, width)


def person(x, y, height=1.55, width=0.145):
    return figure(height, width).stand(x, y, EYE)


def shot(people, camera=CAMERA, eye=EYE, stamp=None, **angles):
    return shoot(empty_room(), people, camera, camera_pose(eye, **angles), stamp)


def changed(frame, **changes):
    names = ("image", "camera", "depth", "ground", "stamp", "pose", "room")
    return Frame(**{name: getattr(frame, name) for name in names} | changes)


def face_of(faces, taken, index=0):
    """Return the face that matches one person of a shot, or None."""
    return next((face for face in faces if matches(face, taken.true_boxes[index][0])), None)


def assert_near(actual, expected, tolerance):
    assert np.linalg.norm(np.subtract(actual, expected)) < tolerance, (actual, expected)


def write_bag(path, frames, edit=lambda topic, message: [(topic, message)], **options):
    with writing_bag(path) as bag:
        for topic, message in edit("/tf_static", static_tf(make)):
            bag.write(topic, frames[0].stamp, message)
        for frame in frames:
            for pair in robot_messages(make, frame, **options):
                for topic, message in edit(*pair):
                    bag.write(topic, frame.stamp, message)
    return path


def without_tf(topic, message):
    """An edit for `write_bag`."""
    return [] if topic.startswith("/tf") else [(topic, message)]


def raw_outputs(name, pixels, count):
    """Run a shipped tile network on flat tiles, which are followed by spare bytes."""
    layers, weights, side, *buffers = TileNetwork(name).packed
    results = np.empty((count, 15), np.float32)
    run_tiles(layers, weights, pixels, side, *buffers, results)
    return results
