import os

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
if os.environ.get("ROS_DISTRO") == "humble":  # which has no discovery range
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
os.environ.pop("ROS_STATIC_PEERS", None)

import cv2
import pytest
from hypothesis import settings

from face_detection_situated import Detector
from face_detection_situated.cli.main import main
from face_detection_situated.evaluation.data import DATA, RECOGNIZER, YUNET
from face_detection_situated.evaluation.labelled import read_examples
from face_detection_situated.formats.model_files import INTEL_FILES
from face_detection_situated.parts.intel_network import IntelRecognizer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
cv2.setNumThreads(1)


def pytest_collection_modifyitems(items):
    """A test that starts nodes as processes is slow."""
    for item in items:
        if vars(item.module).keys() & {"LiveRobot", "KinematicRobot"} or "scenario" in item.nodeid:
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_sessionfinish(session):
    """With FDS_NO_SKIPS set, as in CI, a skipped test fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("FDS_NO_SKIPS") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
    return (yield)


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"the test data is not at {DATA}; set FDS_DATA")
    return DATA


@pytest.fixture(scope="session")
def yunet():
    if not YUNET.is_file():
        pytest.skip(f"YuNet is not at {YUNET}; set FDS_DATA")
    return YUNET


@pytest.fixture(scope="session")
def network():
    """The path of Intel's recogniser."""
    if not RECOGNIZER.is_file():
        pytest.skip(f"the recogniser is not at {RECOGNIZER}; set FDS_DATA")
    return RECOGNIZER


@pytest.fixture(scope="session")
def recognizer(network):
    return IntelRecognizer(network)


@pytest.fixture
def fetched(network, tmp_path, monkeypatch):
    """A cache as `fds models fetch` leaves it, and an empty data folder."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for path in INTEL_FILES.paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(network.with_name(path.name))


@pytest.fixture(scope="session")
def real_people(data):
    return read_examples(data / "rgbd_people")


@pytest.fixture
def detector():
    return Detector()


@pytest.fixture
def fds(capsys):
    """Run a command; return its status, what it printed, and its complaints."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def refused(fds):
    """Run a command that must fail with one line; return the line."""

    def run(*arguments):
        status, _, complaint = fds(*arguments)
        assert status != 0
        assert complaint.count("\n") == 1
        return complaint

    return run
