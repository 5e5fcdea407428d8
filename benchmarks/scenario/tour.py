"""The third step: panning, tilting and driving among the people, and scoring what is published."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.scenario.robot import IMAGES, INFO, SimulatedRobot
from face_detection_situated import Face
from face_detection_situated.base.arrays import Doubles
from face_detection_situated.evaluation.scoring import matches
from face_detection_situated.geometry.poses import inverse, transform
from face_detection_situated.ros.messages.camera_info import camera_from_info
from face_detection_situated.ros.messages.detections import DETECTIONS_2D, faces_from_messages
from face_detection_situated.ros.messages.headers import Message, seconds
from face_detection_situated.ros.messages.images import IMAGE
from face_detection_situated.simulation.gazebo import scene
from face_detection_situated.simulation.rendering.renderer import Panel, render

DURATION = 10.0


@dataclass(frozen=True)
class Moment:
    """One image, the faces published for it, and each wholly visible person's truth.

    Attributes:
        people: By name, the face's place in the world, the face found for it, and where that is.
    """

    image: Message
    faces: list[Face]
    eye: Doubles
    people: dict[str, tuple[Doubles, Face | None, Doubles | None]]
    decoys: int


def _script(moment: float) -> tuple[float, float, float, float]:
    phase = math.tau * moment / DURATION
    return (
        0.13 + 0.25 * math.sin(phase),
        0.12 * math.sin(2 * phase),
        0.15 * math.sin(phase),
        0.03 * math.cos(phase),
    )


def tour(robot: SimulatedRobot, topic: str) -> list[Moment]:
    """Go there and back, and return what the detector on `topic` made of each image."""
    subscriptions = robot.listen(IMAGES, IMAGE), robot.listen(topic, DETECTIONS_2D)
    robot.look(*_script(0)[:2])
    robot.until(lambda: robot.heard[topic][3:])
    start = robot.now
    robot.perform(DURATION, _script)
    robot.look(*_script(0)[:2], 0.5)
    robot.until(lambda: robot.tf_between(start + DURATION + 0.1, math.inf))
    for subscription in subscriptions:
        robot.node.destroy_subscription(subscription)
    images = [m for m in robot.heard.pop(IMAGES) if start <= seconds(m) <= start + DURATION]
    found = {seconds(m): faces_from_messages(m) for m in robot.heard.pop(topic)}
    return list(_judged(robot, images, found))


def _judged(
    robot: SimulatedRobot, images: list[Message], found: dict[float, list[Face]]
) -> Iterator[Moment]:
    camera, standing, furniture = (
        camera_from_info(robot.heard[INFO][-1]),
        scene.people(),
        scene.furniture(),
    )
    walker = standing["walking"]
    for image in images:
        stamp, faces = seconds(image), found.get(seconds(image), [])
        pose, shift = robot.camera_pose(stamp), robot.truth("walker", stamp)[:3, 3]
        panel = Panel(
            walker.panel.texture, walker.panel.corner + shift, walker.panel.right, walker.panel.down
        )
        everyone = standing | {"walking": replace(walker, panel=panel, face=walker.face + shift)}
        depth = render([*furniture, *(who.panel for who in everyone.values())], camera, pose)[1]
        people = {}
        for name, who in everyone.items():
            if (seen := who.true_box(camera, pose, depth)) and seen[1]:
                face = next((face for face in faces if matches(face, seen[0])), None)
                people[name] = who.face, face, face and transform(pose, face.position)
        decoys = 0
        for centre, width in scene.DECOYS.values():
            point = transform(inverse(pose), centre)
            pixel, reach = camera.project(point)[0], width * camera.fx / point[2]
            decoys += sum(math.dist(face.centre, pixel) < reach for face in faces)
        yield Moment(image, faces, pose[:3, 3], people, decoys)


def score(moments: list[Moment], title: str) -> dict[str, float]:
    """Return a tour's figures."""
    visible = [(m.eye, *entry) for m in moments for entry in m.people.values()]
    errors = [
        (math.dist(true, at), math.dist(true, eye)) for eye, true, face, at in visible if face
    ]
    walker = (m.people["walking"][1] for m in moments if "walking" in m.people)
    figures = {
        "visible faces": len(visible),
        "found (%)": 100 * len(errors) / len(visible),
        "median position error (cm)": 100 * float(np.median([error for error, _ in errors])),
        "median position error (% of range)": 100 * float(np.median([e / r for e, r in errors])),
        "the walker's ids": len({face.id for face in walker if face}),
        "decoys reported": sum(moment.decoys for moment in moments),
    }
    return {f"{title}: {name}": value for name, value in figures.items()}
