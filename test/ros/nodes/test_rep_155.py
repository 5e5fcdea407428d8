"""`face_publisher`'s REP-155 interface and its gallery, over real DDS."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from face_detection_situated.ros.messages.cdr import deserialise

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")
pytest.importorskip("hri_msgs", reason="hri_msgs is not installed; .ci/install builds it")

from scenes import SMALL, assert_near, changed, person, shot

from benchmarks.live_robot import LiveRobot
from face_detection_situated import Detector
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, from_quaternion
from face_detection_situated.parts.enrolment import enrol, views_in
from face_detection_situated.parts.gallery import editing_gallery
from face_detection_situated.parts.normalisation import Layout, normalise
from face_detection_situated.ros.messages import humans
from face_detection_situated.ros.messages.detections import DETECTIONS_2D
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.messages.images import decode_colour
from face_detection_situated.ros.messages.sensors import header_message
from face_detection_situated.ros.nodes.face_publisher.humans import TOPICS
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.ros.stream.transforms import TF_MESSAGE
from face_detection_situated.simulation.rendering.robot_topics import (
    IMAGE_TOPIC,
    INFO_TOPIC,
    OPTICAL_FRAME,
    robot_messages,
)

FRAME = shot([person(1, 0.1, 1.35)], SMALL).frame
STAMPS = (1000 + step / 10 for step in itertools.count())
TRACKED = "/humans/faces/tracked"


@pytest.fixture
def robot():
    with LiveRobot() as robot:
        yield robot


@pytest.fixture(scope="module")
def face():
    return replace(Detector().detect(FRAME)[0], id="abc1")


def play(robot, faces, **options):
    """Publish a frame, and what a detector would say of it."""
    stamp = next(STAMPS)
    robot.publish(robot_messages(make, changed(FRAME, stamp=stamp, depth=None), **options))
    header = header_message(make, stamp, OPTICAL_FRAME)
    robot.publish_faces(header, faces)


def pose_of(stamped):
    t, q = stamped.transform.translation, stamped.transform.rotation
    return from_quaternion((t.x, t.y, t.z), (q.x, q.y, q.z, q.w))


def frames(robot):
    return {t.child_frame_id: t for message in robot.heard["/tf"] for t in message.transforms}


def test_a_face_has_its_topics_and_frames_until_it_is_lost(robot, face):
    robot.start("face_publisher", ["-r", f"image:={IMAGE_TOPIC}", "-p", "crop_width:=96"])
    names = [f"/humans/faces/abc1/{topic}" for topic in TOPICS]
    for topic, kind in [
        *zip(names, TOPICS.values(), strict=True),
        (TRACKED, humans.IDS),
        ("/tf", TF_MESSAGE),
    ]:
        robot.listen(topic, kind)
    odd = replace(face, id="23 bd", landmarks=face.landmarks * np.nan)
    robot.until(
        lambda: all(robot.heard[name][2:] for name in names), lambda: play(robot, [odd, face])
    )
    roi, points, cropped, aligned = (robot.heard[name][-1] for name in names)
    assert robot.heard[TRACKED][-1].ids == ["abc1"]
    x, y, _, height = face.box
    assert (roi.xmin, roi.ymax, roi.c) == pytest.approx((x / 320, (y + height) / 240, face.score))
    assert roi.header.frame_id == OPTICAL_FRAME and seconds(roi) >= 1000
    assert (points.width, points.height) == (320, 240)
    slots = [
        (points.landmarks[s].x * 320, points.landmarks[s].y * 240) for s in (68, 69, 30, 48, 54)
    ]
    assert_near(slots, face.landmarks, 0.01)
    assert sum(point.c > 0 for point in points.landmarks) == 5 and points.RIGHT_PUPIL == 68
    picture = decode_colour(cropped)
    assert picture.shape == (128, 96, 3) and picture[64].any(axis=1).all() and not picture[0].any()
    assert np.array_equal(
        decode_colour(aligned), normalise(FRAME.image, face.landmarks, Layout(96, 128))
    )

    head, gaze = frames(robot)["face_abc1"], frames(robot)["gaze_abc1"]
    assert (head.header.frame_id, gaze.header.frame_id) == (OPTICAL_FRAME, "face_abc1")
    assert_near(SMALL.project(pose_of(head)[:3, 3]), face.landmarks[:2].mean(axis=0), 1.5)
    placed = FRAME.pose @ pose_of(head)
    assert placed[0, 0] < -0.9 and placed[2, 2] > 0.9
    assert_near(pose_of(gaze)[:3, 2:], [(1, 0), (0, 0), (0, 0)], 1e-6)
    assert_near(pose_of(gaze)[:3, 1], (0, 0, -1), 1e-6)

    def advertised():
        return sum(robot.node.count_publishers(name) for name in names)

    robot.spin(0.3)
    robot.heard[TRACKED].clear()
    assert robot.until(lambda: robot.heard[TRACKED], lambda: play(robot, []))[0].ids == ["abc1"]
    robot.until(
        lambda: not robot.heard[TRACKED][-1].ids and not advertised(), lambda: play(robot, [])
    )
    robot.heard["/tf"].clear()
    robot.until(lambda: robot.heard["/tf"][5:], lambda: play(robot, []))
    assert "face_abc1" not in frames(robot)

    robot.until(
        lambda: advertised() == 4 and robot.heard[TRACKED][-1].ids, lambda: play(robot, [face])
    )
    robot.until(lambda: not advertised() and not robot.heard[TRACKED][-1].ids)  # the detector died


def test_two_cameras_in_two_namespaces_do_not_clash(robot):
    sides = "left", "right"
    for side in sides:
        for node in ("face_detector", "face_publisher"):
            robot.start(node, ["-r", f"__ns:=/{side}"])
        robot.listen(f"/{side}{TRACKED}", humans.IDS)
    robot.listen("/tf", TF_MESSAGE)

    def play_both():
        sent = dict(robot_messages(make, changed(FRAME, stamp=next(STAMPS))))
        robot.publish([("/tf", sent["/tf"])])
        for side in sides:
            robot.publish(
                [(f"/{side}/camera_info", sent[INFO_TOPIC]), (f"/{side}/image", sent[IMAGE_TOPIC])]
            )

    def ids():
        return [{i for m in robot.heard[f"/{side}{TRACKED}"] for i in m.ids} for side in sides]

    robot.until(
        lambda: all(ids()) and all(f"gaze_{min(own)}" in frames(robot) for own in ids()), play_both
    )
    left, right = ids()
    assert len(left) == len(right) == 1 and left != right
    assert not robot.node.count_publishers(TRACKED)


def test_names_follow_the_gallery_file_on_compressed_images(
    robot, face, tmp_path, fetched, recognizer
):
    path = tmp_path / "people.json"
    enrol(path, "Grace", views_in(FRAME.image, Detector(), recognizer), recognizer)
    robot.start(
        "face_publisher", ["-r", f"image:={IMAGE_TOPIC}/compressed", "-p", f"gallery:={path}"]
    )
    robot.listen("/faces/named", DETECTIONS_2D)
    robot.listen("/faces/markers", "visualization_msgs/msg/MarkerArray")
    robot.listen("/humans/faces/abc1/landmarks", humans.FACIAL_LANDMARKS)

    def called(name):
        heard = robot.heard
        topics = "/faces/named", "/faces/markers", "/humans/faces/abc1/landmarks"
        if not all(heard[topic] for topic in topics):
            return False
        named, markers, points = (heard[topic][-1] for topic in topics)
        said = named.detections[0].results[1].hypothesis.class_id, markers.markers[2].text
        return said == (name, f"abc1 {name}") and points.width == 320

    robot.until(lambda: called("Grace"), lambda: play(robot, [face], compressed=True))
    with editing_gallery(path) as people:
        people.clear()
    robot.until(lambda: called("unknown"), lambda: play(robot, [face], compressed=True))


def test_the_frames_are_the_same_from_a_camera_frame_with_x_forward(face):
    header = header_message(make, 1, "camera")
    for seen in (face, replace(face, landmarks=np.zeros((0, 2)), orientation=None)):
        optical, body = (
            deserialise(
                humans.frames_message(header, [one], None, optical=is_optical, persons=False),
                TF_MESSAGE,
            ).transforms[0]
            for one, is_optical in ((seen, True), (seen.moved(OPTICAL_TO_BODY), False))
        )
        assert_near(pose_of(body), OPTICAL_TO_BODY @ pose_of(optical), 1e-6)
