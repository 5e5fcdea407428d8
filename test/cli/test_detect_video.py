"""`fds detect` on videos and webcams. A stand-in for OpenCV's capture plays the webcam."""

import contextlib
import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from clips import write_clip
from PIL import ImageGrab
from scenes import SMALL, assert_near, person, shot, write_bag

from face_detection_situated.base import processes
from face_detection_situated.cli.main import main
from face_detection_situated.detection.drawing import EXPECTED_COLOUR
from face_detection_situated.formats import webcam
from face_detection_situated.formats.camera_file import write_camera
from face_detection_situated.formats.video_file import VideoFile
from face_detection_situated.runs.window import Window

FRAMES = [shot([person(1.5, i / 20, 1.4)], SMALL, stamp=9 + i / 10).frame for i in range(8)]
IMAGES = [frame.image for frame in FRAMES]
FOV = "--fov", 56.1


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", IMAGES)


@pytest.fixture(autouse=True)
def here(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DISPLAY", raising=False)
    shutil.copy(clip, "clip.mp4")


def parsed(printed):
    return [json.loads(line) for line in printed.splitlines()]


def drawn_frames(name):
    images = [frame.image for frame in VideoFile(Path(name)).frames()]
    assert (np.abs(images[-1] - np.array(EXPECTED_COLOUR)).max(axis=2) < 50).sum() > 30
    return len(images)


def test_a_video_is_tracked_and_gives_what_a_bag_gives(fds):
    status, printed, said = fds("detect", "clip.mp4", *FOV, "--json", "--visits", "v.csv")
    lines, of_bag = parsed(printed), parsed(fds("bag", write_bag(Path("bag"), FRAMES))[1])
    assert status == 0 and "1 person in 8 frames" in said
    assert [line["stamp"] for line in lines] == pytest.approx(np.arange(8) / 10)
    (face,), (expected,) = lines[-1]["faces"], of_bag[-1]["faces"]
    assert list(lines[-1]) == list(of_bag[-1]) and list(face) == list(expected)
    assert {line["faces"][0]["id"] for line in lines} == {face["id"]}
    assert_near(face["position"], expected["position"], 0.2)
    assert face["velocity"][0] == pytest.approx(-0.5, abs=0.15)
    with Path("v.csv").open(encoding="utf-8-sig") as file:
        (visit,) = csv.DictReader(file)
    assert (visit["person"], visit["seconds"]) == (face["person"], "0.7")
    assert fds("detect", "clip.mp4", *FOV, "--json")[1] == printed


def test_with_no_options_it_lists_the_visits_and_says_how_to_see_them(fds):
    _, printed, said = fds("detect", shutil.copy("clip.mp4", "12:30 no suffix"))
    assert printed.splitlines()[1].split()[1:3] == ["0.0", "0.7"] and "--annotate" in said


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.avi"])
def test_an_annotated_video_replaces_only_its_own_kind(fds, refused, name):
    for _ in range(2):
        assert fds("detect", "clip.mp4", "--annotate", name)[0] == 0
    assert drawn_frames(name) == 8
    assert "did not make" in refused("detect", name, "--annotate", "clip.mp4")


def test_each_of_several_videos_is_tracked_apart(fds):
    cv2.imwrite("photo.png", IMAGES[0])
    shutil.copy("clip.mp4", "other.mov")
    lines = parsed(fds("detect", "clip.mp4", "photo.png", "other.mov", "--json", "--video", "d")[1])
    assert [line.get("video") for line in lines] == ["clip.mp4"] * 8 + [None] + ["other.mov"] * 8
    assert lines[0]["faces"][0]["person"] != lines[-1]["faces"][0]["person"]
    assert drawn_frames("d/other_faces.mp4") == 8 and Path("d/photo_faces.jpg").exists()


def test_a_phones_video_takes_its_sensors_calibration(fds):
    sideways = [np.rot90(image) for image in IMAGES]
    write_clip("phone.mp4", sideways, prepare=lambda stream: stream.set_display_rotation(-90))
    write_camera("sensor.yaml", SMALL.turned(3))
    options = "--camera", "sensor.yaml", "--camera-height", 1.25, "--json"
    (face,) = parsed(fds("detect", "phone.mp4", *options)[1])[0]["faces"]
    assert_near(face["frame_position"], (1.5, 0, 1.4), 0.2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("clip.mp4 --annotate a.gif", ".mp4"),
        ("clip.mp4 --visits clip.mp4", "would overwrite"),
        ("clip.mp4 --fov 60 --depth clip.mp4", "is for images"),
        ("clip.mp4 --show --annotate a.mp4", "window"),
        (".", "holds no images"),
        ("999", "there is no webcam /dev/video999"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(refused, arguments, cause):
    assert cause in refused("detect", *arguments.split())
    assert list(Path().iterdir()) == [Path("clip.mp4")]


def test_a_bag_is_sent_to_its_own_command(refused):
    assert "use `fds bag`" in refused("detect", write_bag(Path("bag"), FRAMES[:1]))


@pytest.fixture
def plug_in(monkeypatch, tmp_path):
    """Make a webcam 0 that calls a function before its sixth image, and fails after its eighth."""

    def plug_in(event):
        class Capture:
            def __init__(self, *_):
                self.images = enumerate(IMAGES)
                self.isOpened, self.get, self.release = lambda: True, lambda _: 10.0, list

            def read(self):
                index, image = next(self.images, (0, None))
                if index == 5:
                    event()
                return image is not None, image

        monkeypatch.setattr(webcam.cv2, "VideoCapture", Capture)
        monkeypatch.setattr(webcam, "DEVICE", str(tmp_path / "video"))
        Path("video0").touch()

    return plug_in


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_on_a_webcam_leaves_a_whole_video_and_the_visits(fds, plug_in, number):
    plug_in(lambda: signal.raise_signal(number))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    status, printed, said = fds("detect", 0, "--json", "--annotate", "a.mp4", "--visits", "v.csv")
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert status == 0 and "1 person in 6 frames" in said
    assert drawn_frames("a.mp4") == len(parsed(printed)) == 6
    assert len(Path("v.csv").read_text().splitlines()) == 2


def test_a_webcams_video_outlives_the_reader_of_its_lines(plug_in):
    reader, writer = os.pipe()
    plug_in(lambda: os.close(reader))
    with os.fdopen(writer, "w") as pipe, contextlib.redirect_stdout(pipe):
        assert main(["detect", "0", "--json", "--annotate", "a.mp4"]) == 141
    assert drawn_frames("a.mp4") == 6


def test_a_webcam_that_is_unplugged_is_an_error_but_its_video_is_kept(fds, plug_in):
    plug_in(list)
    status, _, said = fds("detect", "video0", "--annotate", "a.mp4")
    assert status == 1 and "stopped after 8 frames" in said and drawn_frames("a.mp4") == 8


@pytest.mark.slow
def test_a_window_shows_the_faces_until_q_is_pressed(monkeypatch):
    pytest.importorskip("tkinter")
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "400x300x24"]
    server = processes.start(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    # Tk ends a process whose display goes away, so the command has its own.
    monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
    try:
        script = f"import runpy; runpy.run_path({__file__!r})['watch_and_quit']()"
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=":")
        said = subprocess.check_output([sys.executable, "-c", script], stderr=subprocess.STDOUT)
    finally:
        processes.stop([server], grace=5)
    assert b"1 person in 4 frames" in said and drawn_frames("a.mp4") == 8
    screen = cv2.imread("screen.png")
    assert (screen == EXPECTED_COLOUR).all(axis=2).sum() > 50
    assert cv2.absdiff(screen[:240, :320], IMAGES[3]).mean() < 8


def watch_and_quit():
    """Run the command, and at the fourth frame photograph the screen and press Q."""
    show = Window.show

    def watched(window, image, stamp):
        show(window, image, stamp)
        if stamp == 0.3:
            window._root.focus_force()
            window._root.update()
            ImageGrab.grab().save("screen.png")
            window._root.event_generate("q")

    Window.show = watched
    assert main(["detect", "clip.mp4", "--show", "--annotate", "a.mp4"]) == 0
    assert main(["detect", "clip.mp4", "--show"]) == 0
