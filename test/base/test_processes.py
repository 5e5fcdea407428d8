"""No child outlives its command. Each child holds a pipe, which closes when the last has ended."""

import os
import signal
import subprocess
import sys

import pytest

from face_detection_situated.base import processes

PATIENCE = 60
STUBBORN = "#!/bin/sh\ntrap '' INT TERM\necho started\nexec sleep 600\n"
WORKERS = """
import os, signal, time
from face_detection_situated.cli.many_bags import _in_processes
def track(job):
    try:
        os.write(1, b"started\\n")
        time.sleep(600)
    finally:
        os.write(1, b"unwound\\n")
list(_in_processes(track, [1, 2], 2))
"""


@pytest.fixture
def fake_gazebo(tmp_path, monkeypatch):
    (tmp_path / "gz").write_text(STUBBORN)
    (tmp_path / "gz").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return tmp_path / "gz"


def started(command, children):
    parent = processes.start(command, stdout=subprocess.PIPE, bufsize=0)
    assert [parent.stdout.readline() for _ in range(children)] == [b"started\n"] * children
    return parent


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)]
)
@pytest.mark.slow
def test_gazebos_server_and_window_end_with_the_command(fake_gazebo, number, status):
    parent = started([sys.executable, "-m", "face_detection_situated", "simulate"], 2)
    parent.send_signal(number)
    assert parent.communicate(timeout=PATIENCE)[0] == b"" and parent.returncode == status


def test_a_failure_of_gazebo_is_reported(fake_gazebo, refused):
    fake_gazebo.write_text("#!/bin/sh\nexit 3\n")
    assert "Gazebo ended with status 3" in refused("simulate", "--headless")


def test_the_workers_on_many_bags_unwind_when_their_parent_is_killed():
    parent = started([sys.executable, "-c", WORKERS], 2)
    parent.kill()
    assert parent.communicate(timeout=PATIENCE)[0] == b"unwound\n" * 2


def test_a_child_that_is_suspended_or_ignores_ctrl_c_is_still_asked_to_end():
    child = started(["sh", "-c", "trap '' INT; echo started; exec sleep 600"], 1)
    child.send_signal(signal.SIGSTOP)
    processes.stop([child], PATIENCE)
    assert child.returncode == -signal.SIGTERM
