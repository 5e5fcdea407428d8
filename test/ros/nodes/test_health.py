import pytest

rclpy = pytest.importorskip("rclpy")

from face_detection_situated.ros.nodes.health import Health


def test_each_different_problem_is_logged_once_and_a_bug_with_its_traceback(capfd):
    context = rclpy.Context()
    context.init()
    health = Health(rclpy.create_node("patient", context=context))
    for age in (0.1, 0.2):
        health.note("image", f"it is late by {age} s")
        health.publish({}, working=True)
        health.note("image", "it is empty")
        with health.surviving("image"):
            raise KeyError("a bug")
        health.publish({}, working=True)
    context.shutdown()
    log = capfd.readouterr().err
    assert [log.count(text) for text in ("is late", "is empty", "Traceback")] == [1, 1, 1]
    assert 'raise KeyError("a bug")' in log
