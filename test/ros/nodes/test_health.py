import pytest

rclpy = pytest.importorskip("rclpy")

from face_detection_situated import InputError
from face_detection_situated.ros.nodes import health as module


@pytest.fixture
def health():
    context = rclpy.Context()
    context.init()
    yield module.Health(rclpy.create_node("patient", context=context))
    context.shutdown()


def test_each_different_event_is_logged_once_and_a_bug_with_its_traceback(health, capfd):
    for size in (1, 2):
        health.survive("image", InputError(f"it has only {size} bytes"))
        health.publish({}, working=True)
        health.survive("image", InputError("it is empty"))
        with health.surviving("image"):
            raise KeyError("a bug")
    log = capfd.readouterr().err
    assert [log.count(text) for text in ("has only", "is empty", "Traceback")] == [1, 1, 1]
    assert 'raise KeyError("a bug")' in log


def test_a_condition_is_logged_once_it_has_lasted_and_again_when_it_ends(
    health, capfd, monkeypatch
):
    for second in range(12):
        monkeypatch.setattr(module.time, "monotonic", lambda now=second: now)
        health.note("image", "the camera is starting" if second < 3 else None)
        health.note("pose", f"TF is late by {second} ms" if second < 8 else None)
        health.publish({}, working=True)
    warning, ending = capfd.readouterr().err.splitlines()
    assert "WARN" in warning and "TF is late" in warning and "resolved: TF is late" in ending
