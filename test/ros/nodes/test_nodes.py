"""The nodes as processes, over real DDS."""

import itertools
import signal
import subprocess

import numpy as np
import pytest

from face_detection_situated import Camera
from face_detection_situated.ros.messages.detections import faces_from_messages

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")
pytest.importorskip("vision_msgs", reason="vision_msgs is not installed; .ci/install builds it")

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy
from scenes import SMALL, assert_near, changed, person, shot

from benchmarks.live_robot import TOPICS, LiveRobot
from face_detection_situated import PlacePrior
from face_detection_situated.detection.drawing import EXPECTED_COLOUR, REJECTED_COLOUR
from face_detection_situated.geometry.poses import from_quaternion, transform
from face_detection_situated.ros.messages.detections import DETECTIONS_2D, DETECTIONS_3D
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.messages.images import IMAGE, decode_colour
from face_detection_situated.ros.nodes.face_detector import fill_compile_cache
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.ros.stream.transforms import TF_MESSAGE
from face_detection_situated.simulation.rendering.robot_topics import (
    DEPTH_TOPIC,
    IMAGE_TOPIC,
    robot_messages,
)

FRAME = shot([person(2, 0.2)], SMALL).frame
STAMPS = (1000 + step / 20 for step in itertools.count())


@pytest.fixture(scope="module", autouse=True)
def compiled():
    """A node that has to compile says so, among the lines that these tests count."""
    fill_compile_cache()


@pytest.fixture
def robot():
    with LiveRobot() as robot:
        robot.listen("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        robot.listen("/faces/detections", DETECTIONS_2D)
        yield robot


def play(robot, frame=FRAME, **options):
    stamp = next(STAMPS)
    robot.publish(robot_messages(make, changed(frame, stamp=stamp), **options))
    return stamp


def next_faces(robot, **options):
    robot.spin(0.3)
    heard = robot.heard["/faces/detections"]
    heard.clear()
    return robot.until(lambda: heard[2:], lambda: play(robot, **options))[-1].detections


def diagnosed(robot, text, meanwhile=list):
    robot.heard["/diagnostics"].clear()

    def reports():
        statuses = [report.status[0] for report in robot.heard["/diagnostics"]]
        own = [status for status in statuses if status.name == "/face_detector"]
        return [s for s in own if (s.message == text if text == "ok" else text in s.message)]

    return robot.until(reports, meanwhile)[-1]


def xyz(point):
    return point.x, point.y, point.z


def test_real_frames_become_positions_in_the_fixed_frame(robot, real_people):
    examples = [e for e in real_people if e.record.get("sequence") == "confusao"][9:27]
    ground = examples[0].frame().ground
    right = np.cross([0, 0, 1], ground.up)
    right /= np.linalg.norm(right)
    pose = np.eye(4)
    pose[:3] = np.column_stack(
        [[right, np.cross(ground.up, right), ground.up], (4, -2, ground.height)]
    )
    frames = [changed(example.frame(), pose=pose) for example in examples]

    processes = robot.launch("detect", image=IMAGE_TOPIC, depth=DEPTH_TOPIC)
    robot.listen("/faces/fixed", DETECTIONS_3D)
    fixed = robot.heard["/faces/fixed"]
    robot.until(lambda: fixed[5:], lambda: play(robot, frames[0]))
    errors, faces = [], 0
    for example, frame in zip(examples, frames, strict=True):
        stamp = play(robot, frame)
        (message,) = robot.until(lambda at=stamp: [m for m in fixed if abs(seconds(m) - at) < 1e-3])
        assert message.header.frame_id == "odom"
        found = np.reshape([xyz(d.bbox.center.position) for d in message.detections], (-1, 3))
        for x, y, w, h in (label.box for label in example.labels if not label.ignore):
            patch = frame.depth[
                int(y + h / 3) : int(y + 2 * h / 3), int(x + w / 3) : int(x + 2 * w / 3)
            ]
            if np.isnan(patch).all():
                continue
            z = np.nanmedian(patch)
            ray = frame.camera.rays((x + w / 2, y + h / 2))[0]
            truth = transform(pose, ray * z / ray[2])
            errors.append(np.linalg.norm(found - truth, axis=1).min(initial=9))
            faces += 1
    assert faces > 30 and np.median(errors) < 0.03 and np.mean(np.array(errors) < 0.15) > 0.8
    for process in processes:
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0


@pytest.mark.parametrize("programs", [["faces"], ["face_detector", "face_publisher"]])
def test_markers_frames_and_images_come_only_when_wanted(robot, programs):
    for program in programs:
        robot.start(program, TOPICS)
    robot.listen("/tf", TF_MESSAGE)
    robot.listen("/faces/markers", "visualization_msgs/msg/MarkerArray")
    markers = robot.until(lambda: robot.heard["/faces/markers"][5:], lambda: play(robot))[
        -1
    ].markers
    assert_near(xyz(markers[1].pose.position), (2, 0.2, 1.55), 0.03)
    stamped = [t for m in robot.heard["/tf"] for t in m.transforms if "face" in t.child_frame_id][
        -1
    ]
    assert stamped.child_frame_id == "face_" + markers[2].text.removeprefix("p")
    rotation = stamped.transform.rotation
    pose = FRAME.pose @ from_quaternion(
        xyz(stamped.transform.translation), (*xyz(rotation), rotation.w)
    )
    assert pose[0, 0] < -0.95 and pose[2, 2] > 0.95

    images = robot.publishers[IMAGE_TOPIC]
    assert images.get_subscription_count() == 1
    viewer = robot.listen("/faces/image", IMAGE)
    poster = shot([person(2, 0.2), person(4, -1.2, 1.3, 0.45)], SMALL).frame

    def shows(colour):
        pictures = map(decode_colour, robot.heard["/faces/image"][-1:])
        return any((picture == colour).all(axis=2).sum() > 50 for picture in pictures)

    robot.until(
        lambda: shows(EXPECTED_COLOUR) and shows(REJECTED_COLOUR), lambda: play(robot, poster)
    )
    values = diagnosed(robot, "", lambda: play(robot, poster)).values
    assert {value.key: value.value for value in values}["rejected_faces"] == "1"
    robot.node.destroy_subscription(viewer)
    robot.until(lambda: images.get_subscription_count() == 1)


def test_diagnostics_name_what_is_missing_and_bad_messages_are_survived(robot):
    robot.start("face_detector", TOPICS)
    status = diagnosed(robot, f"{IMAGE_TOPIC} is silent")
    assert status.level == status.ERROR and DEPTH_TOPIC in status.message

    robot.reliability = ReliabilityPolicy.BEST_EFFORT
    unposed = changed(FRAME, pose=None)
    assert len(next_faces(robot, frame=unposed)) == 1
    diagnosed(
        robot, "no transform from 'camera_optical_frame' to 'odom'", lambda: play(robot, unposed)
    )

    bad = dict(robot_messages(make, changed(FRAME, stamp=next(STAMPS))))[IMAGE_TOPIC]
    bad.encoding = "cmyk"
    diagnosed(robot, "cmyk", lambda: robot.publish([(IMAGE_TOPIC, bad)]))
    assert len(next_faces(robot)) == 1
    status = diagnosed(robot, "ok", lambda: play(robot))
    assert (
        status.level == status.OK and float({v.key: v.value for v in status.values}["rate_hz"]) > 0
    )


def test_a_node_that_falls_behind_takes_the_newest_frame_and_counts_the_rest(robot):
    process = robot.start("face_detector", TOPICS)
    plain = changed(FRAME, depth=None, pose=None)
    next_faces(robot, frame=plain)
    robot.spin(0.5)
    heard = robot.heard["/faces/detections"]
    heard.clear()
    process.send_signal(signal.SIGSTOP)
    stamps = [play(robot, plain) for _ in range(30)]
    process.send_signal(signal.SIGCONT)
    robot.until(lambda: heard and seconds(heard[-1]) == pytest.approx(stamps[-1], abs=1e-3))
    robot.spin(1.1)
    values = {v.key: v.value for v in diagnosed(robot, "").values}
    assert len(heard) < 30 and int(values["dropped"]) >= 30 - len(heard)


def test_parameters_and_the_lifecycle_on_compressed_topics(robot):
    topics = [
        "-r",
        f"image:={IMAGE_TOPIC}/compressed",
        "-r",
        f"depth:={DEPTH_TOPIC}/compressedDepth",
    ]
    robot.start("faces", [*topics, "-p", "max_range:=5"])

    def change(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return robot.call(
            SetParameters, "/face_detector/set_parameters", parameters=parameters
        ).results[0]

    def transition(which):
        return robot.call(
            ChangeState, "/face_detector/change_state", transition=Transition(id=which)
        )

    next_faces(robot, compressed=True)
    (face,) = next_faces(robot, compressed=True)
    assert_near(xyz(face.results[0].pose.pose.position), (-0.2, -0.3, 2), 0.03)
    (described,) = robot.call(
        DescribeParameters, "/face_detector/describe_parameters", names=["min_score"]
    ).descriptors
    assert described.description and described.floating_point_range[0].to_value == 1
    assert "max_face_height" in change("min_face_height", 3.0).reason
    assert "does not exist" in change("model", "missing.onnx").reason
    assert not change("min_score", 7.0).successful
    assert change("min_face_pixels", 100).successful
    assert len(next_faces(robot, compressed=True)) == 0

    assert robot.call(GetState, "/face_detector/get_state").current_state.label == "active"
    assert transition(Transition.TRANSITION_DEACTIVATE).success
    robot.until(lambda: not robot.publishers[f"{IMAGE_TOPIC}/compressed"].get_subscription_count())
    assert change("min_face_pixels", 12.0).successful
    assert transition(Transition.TRANSITION_ACTIVATE).success
    assert len(next_faces(robot, compressed=True)) == 1


@pytest.mark.parametrize("setting", ["min_face_height:=3.0", "min_score:=7.0", "use_depth:=maybe"])
def test_a_wrong_parameter_ends_the_node_with_one_line(robot, setting):
    process = robot.start("face_detector", ["-p", setting], stderr=subprocess.PIPE)
    complaint = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 1
    assert complaint.count("\n") == 1 and setting.partition(":")[0] in complaint


def test_a_window_model_runs_in_the_node_and_the_place_is_saved_at_its_end(robot, tmp_path):
    settings = ["model:=mixture", "fixed_frame:=base_footprint", f"place_file:={tmp_path}/p.json"]
    process = robot.start("face_detector", TOPICS + [word for s in settings for word in ("-p", s)])
    assert next_faces(robot) and next_faces(robot)
    process.terminate()
    assert process.wait(20) == 0
    assert PlacePrior.load(tmp_path / "p.json").familiarity([(2, 0.2, 1.55)]) > 0.5


def test_a_healthy_start_warns_only_of_a_mistyped_parameter(robot):
    settings = ["-p", "max_rnage:=4.0", "-p", "crop_width:=64", "-p", "use_sim_time:=true"]
    process = robot.start("faces", TOPICS + settings, stderr=subprocess.PIPE)
    assert next_faces(robot)
    status = diagnosed(robot, "ok", lambda: play(robot))
    assert status.level == status.OK and seconds(robot.heard["/diagnostics"][-1]) < 10_000
    assert not robot.node.count_subscribers("/clock")
    process.terminate()
    lines = process.communicate(timeout=20)[1].decode().splitlines()
    assert lines and all(
        "'max_rnage', so it is ignored; did you mean max_range?" in x for x in lines
    )


def test_tf_may_be_in_a_namespace_and_a_large_jpeg_gives_its_own_pixels(robot):
    camera = Camera(1920, 1080, 1400, 1400, 959.5, 539.5)
    taken = shot([person(2, 0.2)], camera)
    robot.launch("detect", image=f"{IMAGE_TOPIC}/compressed", tf="/one/tf", tf_static="/tf_static")
    robot.listen("/faces/fixed", DETECTIONS_3D)
    robot.listen("/faces/image", IMAGE)
    robot.listen("/one/tf", TF_MESSAGE)

    def send():
        frame = changed(taken.frame, stamp=next(STAMPS), depth=None)
        messages = robot_messages(make, frame, compressed=True)
        robot.publish((topic.replace("/tf", "/one/tf"), each) for topic, each in messages)

    def answered():
        frames = {t.child_frame_id[:5] for m in robot.heard["/one/tf"] for t in m.transforms}
        return "face_" in frames and all(
            robot.heard[f"/faces/{t}"] for t in ("fixed", "image", "detections")
        )

    robot.until(answered, send)
    assert_near(
        xyz(robot.heard["/faces/fixed"][-1].detections[0].bbox.center.position),
        (2, 0.2, 1.55),
        0.25,
    )
    (face,) = faces_from_messages(robot.heard["/faces/detections"][-1])
    x, y, width, height = taken.true_boxes[0][0]
    assert_near((*face.centre, face.box[2]), (x + width / 2, y + height / 2, width), 12)
    assert robot.heard["/faces/image"][-1].width == 1920
