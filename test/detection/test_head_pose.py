from dataclasses import fields

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import SMALL, assert_near, changed, person, shot
from scipy.spatial.transform import Rotation

from face_detection_situated import Detector, Face, Frame, Tracker
from face_detection_situated.detection.face import HeadPose
from face_detection_situated.detection.head_pose import angles_of, orient, rotation_of
from face_detection_situated.evaluation.data import is_held_out
from face_detection_situated.evaluation.portraits import records
from face_detection_situated.formats.image_file import read_image
from face_detection_situated.geometry.poses import from_angles
from face_detection_situated.simulation.rendering.people import stock_portrait

PHOTO = cv2.resize(stock_portrait()[0][:450, 30:480], (150, 150), interpolation=cv2.INTER_AREA)


def rolled(image, degrees):
    return cv2.warpAffine(image, cv2.getRotationMatrix2D((74.5, 74.5), -degrees, 1), (150, 150))


def angle_between(first, second):
    return np.degrees(Rotation.from_matrix(first.T @ second).magnitude())


@given(st.floats(-89, 89), st.floats(-179, 179), st.floats(-179, 179))
def test_the_angles_have_the_order_of_aflw2000(yaw, pitch, roll):
    rotation = Rotation.from_euler("XYZ", (-pitch, yaw, roll), degrees=True).as_matrix()
    assert rotation_of(HeadPose(yaw, pitch, roll)) == pytest.approx(rotation, abs=1e-9)
    assert angles_of(rotation) == pytest.approx((yaw, pitch, roll), abs=1e-6)


@given(
    st.floats(-80, 80), st.floats(-80, 80), st.floats(-179, 179), st.floats(0, 1.3), st.floats(0, 7)
)
def test_the_orientation_is_the_pose_carried_to_the_faces_ray(yaw, pitch, roll, aside, bearing):
    seen, found = rotation_of(HeadPose(yaw, pitch, roll)), np.empty((3, 3))
    to_ray = Rotation.from_rotvec(aside * np.array([np.cos(bearing), np.sin(bearing), 0]))
    orient.py_func(seen, to_ray.apply((0, 0, 2.5)), found)
    right, down, back = (to_ray.as_matrix() @ seen).T
    assert found == pytest.approx(np.column_stack([-back, right, -down]), abs=1e-9)


@pytest.mark.parametrize("model", ["builtin", "convolutional"])
def test_every_model_gives_a_head_pose(model):
    face = max(Detector(model).detect(Frame(PHOTO)), key=lambda face: face.score)
    assert face.head_pose.turn < 20 and abs(face.head_pose.roll) < 10 and face.looking is None


@pytest.mark.parametrize("degrees", [-30, 25, 90, 180, -100])
def test_the_pose_turns_with_the_image(detector, degrees):
    upright, tracker = detector.detect(Frame(PHOTO))[0].head_pose, Tracker(detector)
    image = rolled(PHOTO, degrees)
    (face,) = [tracker.update(Frame(image, stamp=index / 5)) for index in range(12)][-1]
    turn = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    assert angle_between(rotation_of(face.head_pose), turn @ rotation_of(upright)) < 12
    assert face.looking


def test_a_camera_on_its_side_gives_the_roll_in_its_own_image(detector):
    (face,) = detector.detect(Frame(rolled(PHOTO, 90), up=(1, 0, 0)))
    assert face.head_pose.roll == pytest.approx(90, abs=10)


@pytest.mark.parametrize(("y", "roll"), [(0, 0), (0.7, 0), (-0.4, np.pi / 2)])
def test_the_orientation_points_at_the_camera_wherever_the_face_is(detector, y, roll):
    frame = shot([person(1.8, y, 1.3)], SMALL, roll=roll).frame
    face = detector.detect(frame)[0].moved(frame.pose)
    towards = frame.pose[:3, 3] - face.position
    assert face.orientation[:, 0] @ towards / np.linalg.norm(towards) > 0.95
    assert face.orientation[2, 2] > 0.95 and np.linalg.det(face.orientation) == pytest.approx(1)


def test_moving_a_face_keeps_every_field(detector):
    frame = changed(shot([person(2, 0)], SMALL).frame, depth=None)
    (face,) = Tracker(detector).update(frame)
    face.name, face.similarity, face.velocity = "Ada", 0.5, np.array([1.0, 0, 0])
    for field in fields(Face):
        assert np.array_equal(getattr(face.moved(np.eye(4)), field.name), getattr(face, field.name))
    assert_near(face.moved(from_angles((5, 5, 5), yaw=np.pi / 2)).velocity, (0, 1, 0), 1e-9)


def test_the_yaw_follows_the_classes_of_held_out_portraits(data, detector):
    yaws = {}
    for record in records("faces_mtfl"):
        path = data / "faces_mtfl" / record["file"]
        if is_held_out(path) and (faces := detector.detect(Frame(read_image(path)))):
            face = max(faces, key=lambda face: face.size)
            yaws.setdefault(record["faces"][0]["pose"], []).append(face.head_pose.yaw)
    classes = "right_profile", "right", "frontal", "left", "left_profile"
    medians = [np.median(yaws[name]) for name in classes]
    assert abs(medians[2]) < 4 and medians[3] > 15 > -15 > medians[1]
    assert medians == sorted(medians) and medians[-1] - medians[0] > 60
