"""People through the nodes, over real DDS: arriving, being named, leaving and returning."""

import itertools
import json

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")
pytest.importorskip("hri_msgs", reason="hri_msgs is not installed; .ci/install builds it")

from scenes import SMALL, assert_near, changed, person, shot

from benchmarks.live_robot import TOPICS, LiveRobot
from face_detection_situated.geometry.poses import from_quaternion
from face_detection_situated.ros.messages import humans
from face_detection_situated.ros.messages.detections import DETECTIONS_3D
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.messages.people import people_from_message
from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.ros.nodes.ros_messages import STRING, make, message_type
from face_detection_situated.ros.stream.transforms import TF_MESSAGE
from face_detection_situated.simulation.rendering.robot_topics import IMAGE_TOPIC, robot_messages

HERE, THERE = (shot([person(x, y, 1.35)], SMALL).frame for x, y in ((1, 0.1), (1.2, -0.3)))
EMPTY = shot([], SMALL).frame
PERSONS = "/humans/persons"


@pytest.fixture
def robot():
    with LiveRobot() as robot:
        stamps = (1000 + step / 10 for step in itertools.count())
        robot.show = lambda frame: robot.publish(
            robot_messages(make, changed(frame, stamp=next(stamps)))
        )
        robot.wait = lambda frame, condition: robot.until(condition, lambda: robot.show(frame))
        robot.last = lambda topic: robot.heard[topic][-1] if robot.heard[topic] else None
        yield robot


def attended(robot):
    message = robot.last("/faces/attended")
    return next(iter(people_from_message(message)), None) if message else None


def ask(robot, frame, topic, name):
    """Send a request to the gallery, and return its outcome."""
    request = [(topic, message_type(STRING)(data=name))]
    robot.advertise(request)
    robot.until(robot.publishers[topic].get_subscription_count)
    robot.spin(0.3)
    robot.heard["/faces/gallery"].clear()
    robot.show(frame)
    robot.publish(request)
    return robot.wait(frame, lambda: robot.last("/faces/gallery")).data


@pytest.mark.parametrize("programs", [["faces"], ["face_detector", "face_publisher"]])
def test_a_person_arrives_is_named_leaves_and_returns(robot, fetched, tmp_path, programs):
    for program in programs:
        robot.start(program, [*TOPICS, "-p", "gallery:=default"])
    for topic in ("/faces/attended", "/faces/fixed", "/faces/people"):
        robot.listen(topic, DETECTIONS_3D)
    for topic in ("known", "tracked"):
        robot.listen(f"{PERSONS}/{topic}", humans.IDS)
    robot.listen("/faces/gallery", STRING)
    robot.listen("/tf", TF_MESSAGE)
    robot.wait(EMPTY, lambda: robot.last("/faces/attended"))
    assert ask(robot, EMPTY, "/faces/enroll", "Grace") == "error: nobody is in view"

    robot.wait(HERE, lambda: attended(robot) and robot.last("/faces/fixed").detections)
    first = attended(robot)
    assert first.name == "unknown" and first.looking and first.head_pose.turn < 20
    assert_near(first.position, (1, 0.1, 1.35), 0.06)
    assert_near(first.velocity, (0, 0, 0), 0.05)
    turn = robot.last("/faces/fixed").detections[0].results[0].pose.pose.orientation
    assert from_quaternion((0, 0, 0), (turn.x, turn.y, turn.z, turn.w))[0, 0] < -0.9
    gallery = tmp_path / "data" / "face_detection_situated" / "gallery.json"
    assert not gallery.exists()

    own = {name: f"{PERSONS}/{first.person}/{name}" for name in ("face_id", "name", "anonymous")}
    for name, topic in own.items():
        robot.listen(topic, "std_msgs/msg/Bool" if name == "anonymous" else STRING, LATCHED)

    def said():
        return [(message := robot.last(topic)) and message.data for topic in own.values()]

    robot.wait(HERE, lambda: said() == [first.id, "", True])
    assert ask(robot, HERE, "/faces/enroll", "Grace").startswith("Grace: ")
    robot.wait(HERE, lambda: said() == [first.id, "Grace", False])
    assert robot.last(f"{PERSONS}/tracked").ids == [first.person]
    assert f"person_{first.person}" in {
        t.child_frame_id for m in robot.heard["/tf"] for t in m.transforms
    }

    robot.wait(EMPTY, lambda: not robot.last("/faces/attended").detections)
    *_, held = (message for message in robot.heard["/faces/attended"] if message.detections)
    *_, seen = (message for message in robot.heard["/faces/people"] if message.detections)
    assert seconds(held) > seconds(held.detections[0]) == seconds(seen)
    assert not people_from_message(held) and held.detections[0].id == first.person
    robot.wait(EMPTY, lambda: not robot.last(f"{PERSONS}/tracked").ids)
    robot.wait(EMPTY, lambda: said() == ["", "Grace", False])
    assert robot.last(f"{PERSONS}/known").ids == [first.person]
    for _ in range(5):
        robot.show(EMPTY)
        robot.spin(0.05)

    robot.wait(THERE, lambda: attended(robot) and attended(robot).name == "Grace")
    again = attended(robot)
    assert again.person == first.person and again.id != first.id
    robot.wait(THERE, lambda: said() == [again.id, "Grace", False])

    assert "nobody called 'Ada'" in ask(robot, THERE, "/faces/forget", "Ada")
    assert ask(robot, THERE, "/faces/forget", "Grace") == "Grace: forgotten"
    robot.wait(THERE, lambda: attended(robot).name == "unknown")
    assert json.loads(gallery.read_text())["people"] == []


@pytest.mark.parametrize("how", ["asked", "found"])
def test_the_persons_are_left_to_a_person_manager(robot, how):
    tracked = f"{PERSONS}/tracked"
    robot.start("faces", [*TOPICS, "-p", f"publish_persons:={str(how == 'found').lower()}"])
    robot.listen("/humans/candidate_matches", humans.MATCH)
    robot.listen("/faces/attended", DETECTIONS_3D)
    if how == "found":
        robot.until(lambda: robot.node.count_publishers(tracked))
        robot.node.create_publisher(message_type(humans.IDS), tracked, 1)
    robot.wait(HERE, lambda: robot.last("/humans/candidate_matches") and attended(robot))
    match, face = robot.last("/humans/candidate_matches"), attended(robot)
    assert (match.id1, match.id1_type, match.id2, match.id2_type) == (face.id, 2, face.person, 1)
    robot.until(lambda: robot.node.count_publishers(tracked) == (how == "found"))


def test_a_camera_with_no_calibration_still_has_an_attended_person(robot):
    robot.start("faces", TOPICS)
    robot.listen("/faces/attended", DETECTIONS_3D)

    def show():
        sent = robot_messages(make, changed(HERE, stamp=5.0 + len(robot.heard["/faces/attended"])))
        robot.publish([(IMAGE_TOPIC, dict(sent)[IMAGE_TOPIC])])

    face = robot.until(lambda: attended(robot), show)
    assert face.looking and face.position is None
