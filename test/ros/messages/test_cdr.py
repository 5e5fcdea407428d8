"""Our serialised messages, as rclpy and rosbags read them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore

from face_detection_situated import Face
from face_detection_situated.detection.face import HeadPose
from face_detection_situated.detection.head_pose import rotation_of
from face_detection_situated.ros.messages import detections, humans, markers, people
from face_detection_situated.ros.messages.cdr import deserialise, make, typestore
from face_detection_situated.ros.messages.images import IMAGE
from face_detection_situated.ros.messages.outputs import OUTPUTS
from face_detection_situated.ros.messages.sensors import header_message, picture_message
from face_detection_situated.ros.stream.transforms import TF_MESSAGE

LANDMARKS = np.array([(20, 30), (40, 30), (30, 40), (22, 50), (38, 50)], float)
COVARIANCE = np.array([(4, 1, 2), (1, 5, 3), (2, 3, 6)], float)
NAMES = st.text("abcdefgh\u00e9", min_size=1, max_size=9)


def faces_called(name):
    placed = Face((10, 20, 40, 44), 0.75, LANDMARKS, np.array([0.1, 0.2, 2]), COVARIANCE, name)
    placed.name, placed.similarity, placed.person, placed.looking = name, 0.5, "p1", True
    placed.velocity, placed.head_pose = np.array([1.0, 2, 3]), HeadPose(10, -20, 5)
    placed.orientation = rotation_of(placed.head_pose)
    return [placed, Face((1, 2, 3, 4), 0.5, LANDMARKS, id="b")]


def everything(frame, name):
    header, faces = header_message(make, 12.5, frame), faces_called(name)
    return [
        *((kind, build(header, faces)) for kind, build in OUTPUTS.values()),
        (markers.MARKERS, markers.markers_message(header, faces)),
        (TF_MESSAGE, humans.frames_message(header, faces, None, optical=True, persons=True)),
        (humans.MATCH, humans.match_message(faces[0])),
        (humans.IDS, humans.ids_message(header, [name, "b"])),
        (humans.REGION, humans.region_message(header, faces[0], (64, 48))),
        (humans.FACIAL_LANDMARKS, humans.facial_landmarks_message(header, faces[0], (64, 48))),
        (IMAGE, picture_message(header, np.ones((2, 3, 3), np.uint8))),
    ]


@given(NAMES, NAMES)
def test_every_message_is_what_a_general_serialiser_writes(frame, name):
    for kind, data in everything(frame, name):
        assert bytes(typestore().serialize_cdr(deserialise(data, kind), kind)) == data


def test_rclpy_reads_the_faces_back():
    serialization = pytest.importorskip("rclpy.serialization")
    from face_detection_situated.ros.nodes.ros_messages import message_type  # noqa: PLC0415

    boxes, positions, points, tracks, drawn, *_ = (
        serialization.deserialize_message(data, message_type(kind))
        for kind, data in everything("camera", "ada")
    )
    placed, unplaced = detections.faces_from_messages(boxes, points)
    assert (placed.box, placed.score, placed.id) == ((10, 20, 40, 44), 0.75, "ada")
    assert np.array_equal(placed.covariance, COVARIANCE) and np.array_equal(
        placed.landmarks, LANDMARKS
    )
    assert unplaced.position is None and boxes.header.stamp.nanosec == 5 * 10**8
    (only,) = positions.detections
    assert only.bbox.center.position.z == 2 and only.results[1].hypothesis.class_id == "ada"
    assert np.isnan(boxes.detections[1].results[0].pose.pose.position.x)
    ada, nobody = people.people_from_message(tracks)
    assert (ada.id, ada.person, ada.name, ada.looking) == ("ada", "p1", "ada", True)
    assert (*ada.velocity, *ada.head_pose) == (1, 2, 3, 10, -20, 5)
    assert ada.orientation == pytest.approx(rotation_of(ada.head_pose))
    assert nobody.position is nobody.velocity is nobody.name is None
    clear, ball, label, arrow = drawn.markers
    assert arrow.type == arrow.ARROW and arrow.pose.orientation == only.bbox.center.orientation
    assert (clear.action, ball.type, label.type) == (
        ball.DELETEALL,
        ball.SPHERE,
        ball.TEXT_VIEW_FACING,
    )
    assert label.text == "p1 ada" and label.pose.position.z == pytest.approx(2.2)


@pytest.mark.parametrize("release", [Stores.ROS2_HUMBLE, Stores.ROS2_KILTED])
def test_the_standard_messages_have_one_layout_in_every_release(release):
    sensors = "Image", "CompressedImage", "CameraInfo", "JointState", "LaserScan", "PointCloud2"
    others = markers.MARKERS, "nav_msgs/msg/Odometry", "geometry_msgs/msg/TransformStamped"
    store = get_typestore(release)
    for kind in (*(f"sensor_msgs/msg/{name}" for name in sensors), *others):
        assert store.hash_rihs01(kind) == typestore().hash_rihs01(kind)
