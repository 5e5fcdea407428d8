"""Depth rejects pictures, and hides nobody: not at an edge, by a wall or behind glass."""

import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import CAMERA, EYE, SMALL, assert_near, empty_room, face_of, person, shot

from face_detection_situated import Camera, Detector, Face, Frame, Tracker, fit_ground
from face_detection_situated.detection.drawing import REJECTED_COLOUR, annotate
from face_detection_situated.detection.relief import is_piece_of_picture
from face_detection_situated.evaluation.scoring import matches
from face_detection_situated.geometry.poses import camera_pose, transform
from face_detection_situated.simulation.gazebo.scene import furniture
from face_detection_situated.simulation.rendering import demo_scene
from face_detection_situated.simulation.rendering.people import stock_portrait
from face_detection_situated.simulation.rendering.renderer import Panel, Texture
from face_detection_situated.simulation.rendering.shots import shoot


@pytest.fixture(scope="module")
def real_faces(real_people):
    """Each real face that is found, with its frame."""
    detector, frames = Detector(), [(e.frame(), e.labels) for e in real_people]
    return [
        (frame, face)
        for frame, labels in frames
        for face in detector.detect(frame)
        if any(matches(face, label.box) for label in labels if not label.ignore)
    ]


def cropped(frame, box, edges):
    """Cut a frame so that the box touches the named edges."""
    (x, y, width, height), lens = box, frame.camera
    left = max(round(x + 0.1 * width), 0) if "left" in edges else 0
    top = max(round(y - 0.1 * height), 0) if "top" in edges else 0
    right = round(x + 0.9 * width) if "right" in edges else 640
    bottom = round(y + height) if "bottom" in edges else 480
    image, depth = (each[top:bottom, left:right] for each in (frame.image, frame.depth))
    camera = Camera(*image.shape[1::-1], lens.fx, lens.fy, lens.cx - left, lens.cy - top)
    return Frame(image, camera, depth), (x - left, y - top, width, height)


@pytest.mark.parametrize("gap", [math.inf, 0.12, 0.05], ids=["free", "wall", "pillow"])
@pytest.mark.parametrize("edges", ["", "top left", "top right", "top", "bottom left"])
@pytest.mark.slow
def test_true_depth_keeps_real_faces_wherever_they_are(detector, real_faces, edges, gap):
    without = kept = 0
    for frame, face in real_faces:
        walled = replace(frame, depth=np.minimum(frame.depth, face.position[2] + gap))
        cut, box = cropped(walled, face.box, edges)
        if any(matches(each, box) for each in detector.detect(replace(cut, depth=None))):
            without += 1
            kept += any(matches(each, box) for each in detector.detect(cut))
    assert kept >= 0.97 * without > 90


def behind(taken, metres):
    return replace(taken.frame, depth=np.full_like(taken.frame.depth, metres))


@pytest.mark.parametrize("metres", [0.8, 7.0], ids=["pane", "wall"])
@pytest.mark.parametrize(("pan", "posed"), [(0, True), (0.2, True), (0.2, False)])
@pytest.mark.slow
def test_a_walker_whom_depth_contradicts_is_reported(detector, metres, pan, posed):
    tracker, panels, seen = Tracker(detector), furniture(), []
    for t in np.arange(20) / 10:
        taken = shoot(panels, [person(2.5, 0.9 - 0.5 * t)], CAMERA, camera_pose(EYE, pan * t), t)
        frame = behind(taken, metres)
        seen.append(face_of(tracker.update(frame if posed else replace(frame, pose=None)), taken))
    assert all(face and face.unexpected for face in seen[10:])
    assert len({face.id for face in seen[10:]}) == 1
    assert_near(transform(taken.frame.pose, seen[-1].position), taken.people[0].face, 0.35)
    assert seen[-1].covariance[2, 2] > 0.05


@pytest.mark.slow
def test_a_real_walker_behind_glass_is_reported(detector, data):
    clips = json.loads((data / "videos/annotations.json").read_text())
    clip = next(clip for clip in clips if clip["name"] == "lab_walk")
    video, tracker, seen = (
        cv2.VideoCapture(str(data / "videos" / clip["file"])),
        Tracker(detector),
        [],
    )
    camera, pane = Camera(640, 480, 600, 600, 320, 240), np.full((480, 640), 0.9, np.float32)
    for index, labels in enumerate(clip["faces"]):
        faces = tracker.update(Frame(video.read()[1], camera, pane, stamp=index / clip["fps"]))
        walker = [label[:4] for label in labels if not label[5] and label[0] < 500]
        seen += [any(matches(face, box) for face in faces) for box in walker]
    assert np.mean(seen) > 0.8


def test_someone_still_behind_glass_is_counted_and_drawn(detector):
    taken, tracker = shot([person(2.5, 0)], SMALL), Tracker(detector)
    assert not any(tracker.update(behind(taken, 0.8)) for _ in range(40))
    assert face_of(tracker.rejected, taken) and not tracker.ids
    picture = annotate(taken.frame.image, [], rejected=tracker.rejected)
    assert (picture == REJECTED_COLOUR).all(axis=2).sum() > 40


@pytest.mark.parametrize("panels", [furniture, demo_scene.furnished_room])
@pytest.mark.slow
def test_pictures_stay_rejected_as_the_robot_drives_with_a_late_pose_or_none(detector, panels):
    def pose(t):
        return camera_pose(
            (0.5 + 0.4 * math.sin(t), 0.5 * math.cos(t), 1.25), 0.6 * math.sin(t), 0.1
        )

    late, blind, room, rejected = Tracker(detector), Tracker(detector), panels(), 0
    for t in np.arange(40) / 8:
        frame = shoot(room, [], CAMERA, pose(t), t, noise=2).frame
        assert not late.update(replace(frame, pose=pose(t - 0.1)))
        assert not blind.update(replace(frame, pose=None, ground=None))
        assert not late.doubts and not blind.doubts
        rejected += bool(blind.rejected)
    assert rejected > 15


@pytest.mark.slow
def test_a_poster_that_is_carried_stays_rejected(detector):
    tracker, picture = Tracker(detector), Texture(stock_portrait()[0])
    for t in np.arange(20) / 10:
        poster = Panel(picture, (3, 0.1 + 0.5 * t, 2.0), (0, -1.1, 0), (0, 0, -1.3))
        frame = shoot([*furniture(), poster], [], CAMERA, camera_pose(EYE), t).frame
        assert not tracker.update(replace(frame, ground=None))
    assert tracker.rejected and not tracker.doubts


@pytest.mark.parametrize("left", [-6, 300, 626], ids=["left", "middle", "right"])
def test_a_flat_sliver_at_the_side_of_the_image_is_a_piece_of_a_picture(detector, left):
    wall = np.full((CAMERA.height, CAMERA.width), 3.5, np.float32)
    space = detector.search_space(Frame(np.zeros(wall.shape, np.uint8), CAMERA, wall))
    sliver = Face((left, 100, 20, 26), 0.9, np.zeros((5, 2)), np.array([0, 0, 3.5]))
    assert is_piece_of_picture(space, sliver) == (left != 300)


@pytest.fixture(scope="module")
def pair():
    return shot([person(2.2, 0.6, 1.7, 0.15), person(3, -0.7, 1.1, 0.135)], tilt=0.15)


@pytest.mark.parametrize("factor", [0.25, 0.4, 0.55, 1.7, 2, 4])
@pytest.mark.parametrize("floor", ["stated", "fitted", "none"])
def test_depth_in_the_wrong_unit_is_suspended_and_its_factor_named(detector, pair, factor, floor):
    depth, tracker = pair.frame.depth * np.float32(factor), Tracker(detector)
    ground = {"stated": pair.frame.ground, "fitted": fit_ground(depth, CAMERA), "none": None}[floor]
    for step in range(15):
        faces = tracker.update(replace(pair.frame, depth=depth, ground=ground, stamp=step / 10))
    assert face_of(faces, pair, 0) and face_of(faces, pair, 1)
    assert_near(transform(pair.frame.pose, face_of(faces, pair).position), pair.people[0].face, 0.3)
    assert list(tracker.doubts) == ["depth"]
    named = float(tracker.doubts["depth"].partition("reads ")[2].split()[0])
    assert named == pytest.approx(factor, rel=0.04 if floor == "stated" else 0.12)
    for step in range(15, 35):
        tracker.update(replace(pair.frame, ground=None, stamp=step / 10))
    assert not tracker.doubts


@pytest.mark.parametrize("factor", [0.25, 3])
def test_the_floor_alone_names_the_factor(detector, factor):
    frame = shoot(empty_room(), [], CAMERA, camera_pose(EYE, tilt=0.15)).frame
    (tracker := Tracker(detector)).update(replace(frame, depth=frame.depth * factor))
    assert f"reads {factor} times" in tracker.doubts["depth"] and "floor" not in tracker.doubts


def test_faces_that_fit_the_depth_put_the_blame_on_a_very_wrong_height(detector, pair):
    tracker, ground = Tracker(detector), type(pair.frame.ground)(pair.frame.ground.up, 0.5)
    for step in range(20):
        tracker.update(replace(pair.frame, ground=ground, stamp=step / 10))
    assert list(tracker.doubts) == ["floor"]
