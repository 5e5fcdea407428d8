import json

import cv2
import pytest


@pytest.mark.slow
def test_the_demo_finds_its_people_and_not_the_poster(fds, tmp_path):
    assert fds("demo", "--out", tmp_path, "--frames", 2)[0] == 0
    assert fds("demo", "--out", tmp_path)[0] == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["faces found"] >= 0.95 * summary["faces in view"] > 30
    assert summary["false alarms"] == 0 and summary["median position error (cm)"] < 3
    assert 10 < summary["share of the image searched (%)"] < 50
    assert cv2.VideoCapture(str(tmp_path / "demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 60
    replayed = fds("bag", tmp_path / "demo_bag", "--frame", "odom")[1]
    assert replayed == (tmp_path / "faces.jsonl").read_text()


def test_the_demo_leaves_other_peoples_folders_alone(refused, tmp_path):
    (tmp_path / "demo.mp4").write_text("mine")
    assert "holds other files" in refused("demo", "--out", tmp_path)
    assert (tmp_path / "demo.mp4").read_text() == "mine"
