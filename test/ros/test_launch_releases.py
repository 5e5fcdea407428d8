"""What the launch files set for one ROS release and not for another."""

import pytest

from benchmarks.launch_files import read_launch

OLD, NEW = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
BAG = {"bag": "b", "image": "i", "camera_info": "c"}


@pytest.fixture(autouse=True)
def plain_shell(monkeypatch):
    for name in (OLD, NEW, "ROS_LOCALHOST_ONLY"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("name", ["replay", "simulation"])
@pytest.mark.parametrize(("release", "value"), [("humble", "1"), ("jazzy", None), ("kilted", None)])
def test_humble_alone_gets_the_older_variable_for_loopback(monkeypatch, name, release, value):
    monkeypatch.setenv("ROS_DISTRO", release)
    started = read_launch(name, **BAG)
    assert {each.environment.get("ROS_LOCALHOST_ONLY") for each in started} == {value}


@pytest.mark.parametrize(("reach", "value"), [("LOCALHOST", "1"), ("SUBNET", "0")])
def test_a_replay_on_humble_says_how_to_join_it(monkeypatch, reach, value):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    nodes, player = read_launch("replay", discovery_range=reach, **BAG)
    assert player.environment["ROS_LOCALHOST_ONLY"] == value
    assert nodes.logged[0].endswith(f" ROS_LOCALHOST_ONLY={value}")


def test_the_profile_goes_under_both_names():
    (nodes,) = read_launch("detect")
    assert nodes.environment[OLD] == nodes.environment[NEW]
    assert nodes.environment[NEW].endswith("config/fastdds_large_images.xml")


@pytest.mark.parametrize("name", [OLD, NEW])
def test_a_users_profile_is_kept_under_either_name(monkeypatch, name):
    monkeypatch.setenv(name, "own.xml")
    (nodes,) = read_launch("detect")
    assert nodes.environment[name] == nodes.environment[NEW] == "own.xml"
