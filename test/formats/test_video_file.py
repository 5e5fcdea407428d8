import resource
import signal
from fractions import Fraction

import cv2
import numpy as np
import pytest
from clips import RATE, write_clip

from face_detection_situated import InputError
from face_detection_situated.formats.video_file import VideoFile
from face_detection_situated.formats.video_writer import writing_video

PICTURE = np.zeros((48, 64, 3), np.uint8)
PICTURE[:16, :32] = 40, 120, 220
NOISE = list(np.random.default_rng(0).integers(0, 255, (30, 48, 64, 3), np.uint8))
KINDS = [
    ("a.mp4", "libx264"),
    ("a.MOV", "mpeg4"),
    ("a.mkv", "libx264"),
    ("a.avi", "mjpeg"),
    ("a.avi", "libx264"),
    ("a.webm", "libvpx"),
    ("a.ts", "libx264"),
    ("a.h264", "libx264"),
]


def assert_same(image, expected):
    assert image.shape == expected.shape and cv2.absdiff(image, expected).mean() < 4


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_every_frame_comes_in_order_with_its_time(tmp_path, name, codec):
    images = [PICTURE // 2 + 10 * index for index in range(12)]
    video = VideoFile(write_clip(tmp_path / name, images, codec=codec))
    frames = list(video.frames())
    for frame, image in zip(frames, images, strict=True):
        assert_same(frame.image, image)
    assert [frame.stamp for frame in frames] == pytest.approx(np.arange(12) / RATE)
    assert not video.problem
    assert [frame.index for frame in video.sample(4)] == [0, 3, 6, 9]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phones_video_is_shown_as_a_player_shows_it(tmp_path, turns, mirrored):
    def tag(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    path = write_clip(tmp_path / "a.mp4", [PICTURE] * 4, prepare=tag)
    shown = np.rot90(PICTURE, turns)[:, :: -1 if mirrored else 1]
    assert_same(list(VideoFile(path).frames())[-1].image, shown)
    assert_same(next(VideoFile(path, upright=False).frames()).image, PICTURE)


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    def entitle(stream):
        stream.metadata["title"] = "cafe"

    path = write_clip(tmp_path / "a.mkv", [PICTURE], prepare=entitle)
    assert b"cafe" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    assert_same(next(VideoFile(path).frames()).image, PICTURE)


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    path = write_clip(tmp_path / "a.mp4", [PICTURE], prepare=widen)
    assert_same(next(VideoFile(path).frames()).image, cv2.resize(PICTURE, (96, 48)))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_is_read_and_written(tmp_path, name):
    times = [0, 0.03, 0.07, 0.5, 0.53, 2]
    video = VideoFile(write_clip(tmp_path / name, [PICTURE] * 6, times))
    with writing_video(tmp_path / f"copy-{name}", video.rate) as copy:
        for frame in video.frames():
            copy.write(frame.image, 100 + frame.stamp)
    for each in (video, VideoFile(tmp_path / f"copy-{name}")):
        assert [frame.stamp for frame in each.frames()] == times and not each.problem


def test_joined_recordings_keep_advancing(tmp_path):
    path = write_clip(tmp_path / "a.ts", NOISE)
    path.write_bytes(2 * path.read_bytes())
    assert [f.stamp for f in VideoFile(path).frames()] == pytest.approx(np.arange(60) / RATE)


@pytest.mark.parametrize(("name", "codec"), [KINDS[0], *KINDS[2:4], KINDS[5]])
def test_a_file_that_was_cut_short_gives_what_it_holds_and_says_so(tmp_path, name, codec):
    options = {"movflags": "faststart"} if name == "a.mp4" else {}
    path = write_clip(tmp_path / name, NOISE, codec=codec, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    video = VideoFile(path)
    assert 5 < len(list(video.frames())) < 25 and "cut short" in video.problem


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_outlasts_the_pictures_is_no_cut(tmp_path, name):
    video = VideoFile(write_clip(tmp_path / name, [PICTURE] * 5, sound=3))
    assert len(list(video.frames())) == 5 and not video.problem


def test_damage_in_the_middle_is_passed_and_reported(tmp_path):
    path = write_clip(tmp_path / "a.mp4", NOISE)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    path.write_bytes(data)
    video = VideoFile(path)
    assert list(video.frames())[-1].stamp == 2.9 and "damaged" in video.problem


def test_what_is_no_video_is_refused_with_the_cause(tmp_path):
    whole = write_clip(tmp_path / "whole.mp4", NOISE).read_bytes()
    for name, data, cause in [
        ("cut.mp4", whole[: len(whole) // 2], "index at its end"),
        ("empty.mkv", b"", "not an image or a video"),
        ("notes.txt", b"some words\n" * 500, "not an image or a video"),
    ]:
        (tmp_path / name).write_bytes(data)
        with pytest.raises(InputError, match=cause):
            VideoFile(tmp_path / name)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_another_reader_plays_what_is_written(tmp_path, suffix):
    with writing_video(path := tmp_path / f"a{suffix}", 12.5) as video:
        for _ in range(5):
            video.write(np.pad(PICTURE, ((0, 1), (0, 1), (0, 0))))
    capture = cv2.VideoCapture(str(path))
    assert capture.get(cv2.CAP_PROP_FRAME_COUNT) == 5 and capture.get(cv2.CAP_PROP_FPS) == 12.5
    assert_same(capture.read()[1], PICTURE)


def test_a_full_disk_is_an_error_and_spoils_nothing(tmp_path):
    (path := tmp_path / "a.mp4").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot write"), writing_video(path, 10) as video:
            for image in NOISE:
                video.write(image)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"
