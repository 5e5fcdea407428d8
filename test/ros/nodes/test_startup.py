"""Ctrl-C while a node starts. The process interrupts itself at a chosen point, so none is timed."""

import signal
import subprocess
import sys
from importlib.metadata import entry_points

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")

from face_detection_situated.base import processes
from face_detection_situated.base.compiled import COMPILING
from face_detection_situated.base.startup import NODES

pytestmark = pytest.mark.slow

PACKAGE = "face_detection_situated"
ON_IMPORT = """
import signal, sys
sys.addaudithook(
    lambda event, args: event == "import" and args[0] == "numpy"
    and signal.raise_signal(signal.SIGINT)
)
"""
# The child interrupts its parent, and holds a pipe open for as long as it lives.
ON_CHILD = """
import os, signal, sys, time
if sys.orig_argv[1] == "-c":
    held = open(f"/proc/{os.getppid()}/fd/1", "w")
    os.kill(os.getppid(), signal.SIGINT)
    time.sleep(600)
"""
ON_CONSTRUCTION = """
import signal, rclpy.node
rclpy.node.Node.create_publisher = lambda *_, **__: signal.raise_signal(signal.SIGINT)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(hook, *arguments):
        (tmp_path / "sitecustomize.py").write_text(
            f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{hook}"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
        command = [sys.executable, *arguments]
        ended = subprocess.run(command, capture_output=True, timeout=60, check=False)
        return ended.returncode, ended.stderr

    return run


@pytest.mark.parametrize("node", NODES)
def test_during_the_imports(run, tmp_path, node):
    module = entry_points(group="console_scripts")[node].module
    (tmp_path / node).write_text(f"from {module} import main\nmain()\n")
    assert run(ON_IMPORT, tmp_path / node, "--ros-args") == (0, b"")
    assert run(ON_IMPORT, "-u", "-m", f"{PACKAGE}.ros.nodes.{node}", "--ros-args") == (0, b"")


def test_during_the_child_that_fills_the_cache(run):
    assert run(ON_CHILD, "-m", f"{PACKAGE}.ros.nodes.face_detector") == (0, b"")


@pytest.mark.parametrize("program", ["ros.nodes.faces", "__main__"])
def test_a_cold_cache_is_announced_before_the_wait(program, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((64, 64), np.uint8))
    arguments = ["detect", str(tmp_path / "a.png")] * (program == "__main__")
    command = [sys.executable, "-m", f"{PACKAGE}.{program}", *arguments]
    process = processes.start(command, stderr=subprocess.PIPE)
    try:
        assert process.stderr.readline().decode() == f"{COMPILING}\n"
    finally:
        processes.stop([process], grace=0)


def test_during_construction(run):
    assert run(ON_CONSTRUCTION, "-m", f"{PACKAGE}.ros.nodes.face_publisher") == (0, b"")


def test_a_program_that_only_imports_the_package_keeps_its_keyboard_interrupt(run):
    status, complaint = run(ON_IMPORT, "-c", f"import {PACKAGE}.ros.nodes.face_detector")
    assert status == -signal.SIGINT and b"KeyboardInterrupt" in complaint
