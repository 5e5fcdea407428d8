"""The docs, the config files and the launch files against the code."""

import dataclasses
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")

from benchmarks.launch_files import PACKAGE, read_launch
from face_detection_situated import Settings, __version__
from face_detection_situated.base import startup
from face_detection_situated.base.files import parse_yaml
from face_detection_situated.detection.models import ModelChoice
from face_detection_situated.motion.following.settings import FollowerSettings
from face_detection_situated.motion.settings import CaptureSettings
from face_detection_situated.ros.nodes.camera_calibration import node as camera_calibration
from face_detection_situated.ros.nodes.face_publisher.settings import PublisherSettings
from face_detection_situated.ros.stream.settings import StreamSettings

ROOT = Path(__file__).parents[3]
GROUPS = {
    "face_detector": (ModelChoice, Settings, StreamSettings),
    "face_publisher": (PublisherSettings,),
    "depth_capture": (CaptureSettings,),
    "face_follower": (FollowerSettings,),
    "camera_calibration": camera_calibration.GROUPS,
}
NODES_OF = {name: [name] for name in GROUPS} | {"faces": ["face_detector", "face_publisher"]}
NODES_OF["faces_with_follower"] = [*NODES_OF["faces"], "face_follower"]
LAUNCH_FILES = sorted(path.name.partition(".")[0] for path in ROOT.glob("launch/*.launch.xml"))
DOCS = "".join(path.read_text() for path in (ROOT / "docs").rglob("*.md"))


def fields(node):
    return [field for group in GROUPS[node] for field in dataclasses.fields(group)]


@pytest.mark.parametrize(
    ("page", "heading", "nodes"),
    [
        ("reference/settings.md", "# Settings", list(GROUPS)[:3]),
        ("guide/following.md", "## Parameters", ["face_follower"]),
    ],
)
def test_the_docs_give_every_setting_with_its_default(page, heading, nodes):
    text = (ROOT / "docs" / page).read_text().partition(heading)[2]
    rows = re.findall(r"^\| `(\w+)` \| (.*?) ?\|", text, re.M)
    assert rows == [(f.name, str(f.default).lower()) for node in nodes for f in fields(node)]


@pytest.mark.parametrize("node", ["face_detector", "face_publisher"])
def test_a_config_file_shows_real_parameters_at_their_defaults(node):
    path = ROOT / f"config/{node}.yaml"
    values = parse_yaml(path.read_text(), path)[f"/**/{node}"]["ros__parameters"]
    assert values.items() <= {field.name: field.default for field in fields(node)}.items()


@pytest.mark.parametrize("follow", ["false", "true"])
@pytest.mark.parametrize("name", LAUNCH_FILES)
def test_a_launch_file_gives_real_nodes_valid_parameters_and_real_topics(name, follow):
    given = {"bag": "b", "image": "i", "camera_info": "c"} if name == "replay" else {}
    given["follow"] = follow
    ours = [
        each for each in read_launch(name, calibrate="true", **given) if each.package == PACKAGE
    ]
    assert ours
    sources = "".join(path.read_text() for path in (ROOT / PACKAGE / "ros/nodes").rglob("*.py"))
    for node, held in ((each, held) for each in ours for held in NODES_OF[each.executable]):
        assert f'"{node.executable} = ' in (ROOT / "setup.py").read_text()
        values = {key: parse_yaml(text, ROOT) for key, text in node.parameters.items()}
        for file in map(Path, node.files):
            sections = parse_yaml(file.read_text(), file)
            assert {key.removeprefix("/**/") for key in sections} <= GROUPS.keys()
            values |= sections.get(f"/**/{held}", {}).get("ros__parameters", {})
        known = {field.name for field in fields(held)}
        if node.executable == "faces_with_follower":  # a launch file sets it for the whole process
            known.add("autostart")
        assert values.keys() <= known | {"use_sim_time", "floor_frame"}
        for group in GROUPS[held]:
            group.pick(values)
        assert all(f'"{topic.lstrip("/")}"' in sources for topic in node.remaps)


@pytest.mark.parametrize("name", LAUNCH_FILES)
def test_a_launch_files_arguments_are_used_and_documented(name):
    text = (ROOT / f"launch/{name}.launch.xml").read_text()
    root = ET.fromstring(text)
    included = [
        ROOT / "launch" / each.get("file").rpartition("/")[2] for each in root.iter("include")
    ]
    used = re.findall(r"\$\(var (\w+)\)", text + "".join(path.read_text() for path in included))
    declared = {arg.get("name") for arg in root.findall("arg")}
    assert declared <= set(used) & set(re.findall(r"`(\w+)`", DOCS))
    assert f"{name}.launch.xml" in DOCS


@pytest.mark.parametrize("name", sorted(set(LAUNCH_FILES) - {"simulation", "replay"}))
def test_no_launch_file_for_a_real_robot_names_a_velocity_topic(name):
    assert {each.parameters.get("velocity_topic", '""') for each in read_launch(name)} == {'""'}


@pytest.mark.parametrize("name", LAUNCH_FILES)
def test_only_the_simulated_head_starts_by_itself_and_only_with_follow(name):
    given = {"bag": "b", "image": "i", "camera_info": "c"}
    assert not [each for each in read_launch(name, **given) if "follower" in each.executable]
    modes = {each.parameters.get("autostart") for each in read_launch(name, follow="true", **given)}
    assert modes - {None, '"none"'} == ({'"search"'} if name == "simulation" else set())


def test_a_replay_uses_simulated_time_and_plays_only_named_topics():
    root = ET.parse(ROOT / "launch/replay.launch.xml").getroot()
    assert root.find("include/arg").attrib == {"name": "use_sim_time", "value": "true"}
    assert re.search(r"--clock .* --topics /tf /tf_static i c", replay()[-1].executable)
    assert "--topics /one/tf /one/tf_static i" in replay(tf="/one/tf")[-1].executable


def replay(**arguments):
    return read_launch("replay", bag="b", image="i", camera_info="c", **arguments)


@pytest.mark.parametrize(
    ("shell", "given", "domain"),
    [
        (None, {}, "77"),
        ("", {}, "77"),
        ("5", {}, "77"),
        ("77", {}, "78"),
        ("5", {"domain": "9"}, "9"),
    ],
)
def test_a_replay_has_a_domain_of_its_own_and_says_how_to_join_it(
    monkeypatch, shell, given, domain
):
    monkeypatch.delenv("ROS_DOMAIN_ID")
    if shell is not None:
        monkeypatch.setenv("ROS_DOMAIN_ID", shell)
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "OFF")
    monkeypatch.setenv("ROS_DISCOVERY_SERVER", "127.0.0.1")
    started = replay(**given)
    assert [each.environment["ROS_DOMAIN_ID"] for each in started] == [domain] * 2
    for each in started:
        assert each.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
        assert "ROS_DISCOVERY_SERVER" not in each.environment
    assert f"export ROS_DOMAIN_ID={domain} " in started[0].logged[0]


@pytest.mark.parametrize(("delay", "played"), [("0", "0.001"), ("0.0", "0.001"), ("2.5", "2.5")])
def test_the_player_never_gets_a_delay_of_zero(delay, played):
    command = replay(delay=delay)[-1].command()
    assert command[command.index("--delay") + 1] == played


@pytest.mark.parametrize("name", ["stretch", "tiago"])
def test_a_robots_launch_file_recommends_a_mux_and_no_topic_of_the_base(name):
    text = (ROOT / f"launch/{name}.launch.xml").read_text()
    assert "twist_mux" in text and "velocity_topic:=" not in text


def test_the_documented_velocity_chain_connects():
    text = re.search(r"```yaml\n(twist_mux:.*?)```", DOCS, re.S)[1]
    mux, monitor = (node["ros__parameters"] for node in parse_yaml(text, ROOT).values())
    assert f"velocity_topic:=/{mux['topics']['capture']['topic']} " in DOCS
    assert mux["use_stamped"] is monitor["enable_stamped_cmd_vel"] is True
    assert monitor["cmd_vel_in_topic"] == "cmd_vel_out"
    assert monitor["cmd_vel_out_topic"] == "diff_drive_controller/cmd_vel"


def test_every_node_is_guarded_while_it_starts():
    nodes = re.findall(r'"(\w+) = {NAME}\.(?!cli)', (ROOT / "setup.py").read_text())
    assert sorted(nodes) == sorted(startup.NODES)


def test_the_version_is_the_same_everywhere():
    assert ET.parse(ROOT / "package.xml").findtext("version") == __version__
    assert f'version = "{__version__}"' in (ROOT / "pyproject.toml").read_text()
