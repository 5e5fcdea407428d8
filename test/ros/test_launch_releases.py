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


@pytest.mark.parametrize(
    ("release", "name"), [("humble", OLD), ("jazzy", OLD), ("kilted", NEW), ("rolling", NEW)]
)
def test_the_profile_goes_under_the_releases_name_alone(monkeypatch, release, name):
    monkeypatch.setenv("ROS_DISTRO", release)
    (nodes,) = read_launch("detect")
    assert nodes.environment.keys() & {OLD, NEW} == {name}
    assert nodes.environment[name].endswith("config/fastdds_large_images.xml")


@pytest.mark.parametrize(("release", "name"), [("jazzy", OLD), ("kilted", OLD), ("kilted", NEW)])
def test_a_users_profile_is_kept(monkeypatch, release, name):
    monkeypatch.setenv("ROS_DISTRO", release)
    monkeypatch.setenv(name, "own.xml")
    (nodes,) = read_launch("detect")
    assert {nodes.environment.get(each, "own.xml") for each in (OLD, NEW)} == {"own.xml"}


@pytest.mark.parametrize("name", ["robot", "realsense", "replay", "simulation"])
def test_whatever_sends_images_gets_the_profile(monkeypatch, name):
    monkeypatch.delenv(OLD, raising=False)
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    for process in read_launch(name, bag="b", image="/image", camera_info="/info"):
        assert process.environment[OLD].endswith("config/fastdds_large_images.xml")
