import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import assert_near, person, shot

from face_detection_situated.detection.drawing import EXPECTED_COLOUR

CALIBRATED = "detect", "image.png", "--camera", "camera.yaml"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = shot([person(2, 0.5)], tilt=0.1).frame
    cv2.imwrite("image.png", frame.image)
    cv2.imwrite("small.png", frame.image[::2, ::2])
    cv2.imwrite("wide.png", frame.image[:360])
    cv2.imwrite("depth.png", (frame.depth * 1000).astype(np.uint16))
    np.savetxt("pose.txt", frame.pose)
    (tmp_path / "camera.yaml").write_text(
        "image_width: 640\nimage_height: 480\ndistortion_coefficients: {data: []}\n"
        "camera_matrix: {data: [480, 0, 319.5, 0, 480, 239.5, 0, 0, 1]}\n"
    )


def test_json_with_depth_and_a_pose(fds):
    _, printed, _ = fds(*CALIBRATED, "--depth", "depth.png", "--pose", "pose.txt", "--json")
    (face,) = json.loads(printed)["faces"]
    assert_near(face["frame_position"], (2, 0.5, 1.55), 0.03)


def test_a_table_and_pictures_for_several_images(fds, tmp_path):
    status, printed, _ = fds("detect", "image.png", "small.png", "--annotate", "drawn")
    assert status == 0
    assert [line.split()[-1] for line in printed.splitlines()] == [
        "image",
        "image.png",
        "small.png",
    ]
    assert len(list((tmp_path / "drawn").iterdir())) == 2


def test_shading_darkens_only_what_is_not_searched(fds):
    fds(*CALIBRATED, "--camera-height", "1.25", "--annotate", "a.png", "--shade")
    before, after = cv2.imread("image.png"), cv2.imread("a.png")
    assert (after == EXPECTED_COLOUR).all(axis=2).sum() > 100
    assert after[-10:].mean() < 0.6 * before[-10:].mean()
    assert after[230:240].mean() == pytest.approx(before[230:240].mean(), abs=2)


@pytest.mark.parametrize(
    "text",
    [
        "min_face_pixels: 100",
        "min_face_pixels: '100'",
        "# big faces\r\n\r\nMin-Face-Pixels: 1e2\r\n",
        '{"min_face_pixels": 100.0}',
        "/**/face_detector:\n  ros__parameters:\n    min_face_pixels: 100\n    use_sim_time: true",
    ],
)
def test_a_settings_file_is_read_and_an_option_overrides_it(fds, tmp_path, text):
    (tmp_path / "settings.yaml").write_text(text)
    command = "detect", "image.png", "--config", "settings.yaml"
    assert "no faces" in fds(*command)[1]
    assert "no faces" not in fds(*command, "--min-face-pixels", 12)[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_rnage: 4", "did you mean max_range"),
        ("max_range: 4,5", "max_range must be a number"),
        ("max_range: [4", "not valid YAML"),
        ("- 4", "name: value"),
    ],
)
def test_a_wrong_settings_file_is_named(refused, tmp_path, text, cause):
    (tmp_path / "settings.yaml").write_text(text)
    assert cause in refused("detect", "image.png", "--config", "settings.yaml")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.png", "cannot read missing.png"),
        ("pose.txt", "not an image"),
        ("wide.png --camera camera.yaml", "640x480 but the images are 640x360"),
        ("image.png --camera pose.txt", "not a camera_info"),
        ("image.png --depth depth.png", "add --camera"),
        ("image.png --camera camera.yaml --depth small.png", "not a depth image"),
        ("image.png small.png --camera camera.yaml --depth depth.png", "2 images but 1"),
        ("image.png --camera camera.yaml --pose pose.txt --camera-height 1", "not both"),
        ("image.png --camera-height 1", "--camera or --fov"),
        ("image.png --fov 1.2", "from 5 to 150 degrees"),
        ("image.png --fov 200", "fov must be"),
        ("image.png --visits v.csv", "one video or a webcam"),
        ("image.png --show", "needs a video"),
        ("image.png 0", "only input"),
        ("image.png --camera-tilt 10", "need camera_height"),
        ("image.png --model pose.txt", "not a YuNet"),
        ("image.png --annotate image.png", "would overwrite"),
        ("image.png --annotate a.doc", ".png or .jpg"),
        ("image.png --max-range far", "--max-range"),
    ],
)
def test_bad_input_gets_one_line(refused, tmp_path, arguments, cause):
    before = sorted(tmp_path.iterdir())
    assert cause in refused("detect", *arguments.split())
    assert sorted(tmp_path.iterdir()) == before


CAMERAS = """
/**:
  ros__parameters: {min_face_pixels: 100}
/front/face_detector:
  ros__parameters: {min_face_pixels: 12}
rear:
  face_detector:
    ros__parameters: {max_range: 5}
"""


def test_two_cameras_in_one_file_are_never_merged(fds, refused, tmp_path):
    (tmp_path / "two.yaml").write_text(CAMERAS)
    command = "detect", "image.png", "--config", "two.yaml"
    assert "--namespace: /front, /rear" in refused(*command)
    assert "no section for /left" in refused(*command, "--namespace", "left")
    assert "no faces" not in fds(*command, "--namespace", "front")[1]
    assert "no faces" in fds(*command, "--namespace", "/rear")[1]


def test_a_calibration_is_scaled_to_a_smaller_image_with_one_note(fds):
    images = "image.png", "small.png", "small.png"
    _, printed, complaints = fds("detect", *images, "--camera", "camera.yaml", "--json")
    full, small, _ = (json.loads(line)["faces"][0]["position"] for line in printed.splitlines())
    assert small == pytest.approx(full, abs=0.15) and complaints.count("scaled to 320x240") == 1


def test_a_folder_is_independent_photos_and_a_bad_one_stops_no_other(fds):
    Path("in").mkdir()
    for name in ("10.png", "9.PNG", "9.jpeg", ".hidden.png"):
        shutil.copy("image.png", f"in/{name}")
    Path("in/notes.txt").write_text("no photo")
    Path("in/1.jpg").write_text("broken")
    for _ in range(2):  # what the first run drew is no input of the second
        status, printed, said = fds("detect", "in", "--json", "--annotate", "in")
        bad, *lines = map(json.loads, printed.splitlines())
        assert status == 1 and "not an image" in bad["error"] and "1 of 4 files failed" in said
        assert [line["image"] for line in lines] == ["in/9.jpeg", "in/9.PNG", "in/10.png"]
        assert [[face["id"] for face in line["faces"]] for line in lines] == [[None]] * 3
        assert "3 faces in 3 images; 1 other" in said
    drawn = {path.name for path in Path("in").glob("*_faces.jpg")}
    assert drawn == {"9_faces.jpg", "9-2_faces.jpg", "10_faces.jpg"}


def test_a_calibration_turns_with_a_photo_that_exif_turns(fds):
    exif = Image.Exif()
    exif[274] = 6
    Image.open("image.png").rotate(90, expand=True).save("phone.png", exif=exif)
    Path("sensor.yaml").write_text(
        "image_width: 480\nimage_height: 640\ndistortion_coefficients: {data: []}\n"
        "camera_matrix: {data: [480, 0, 239.5, 0, 480, 319.5, 0, 0, 1]}\n"
    )
    expected = json.loads(fds(*CALIBRATED, "--json")[1])["faces"]
    for camera in ("sensor.yaml", "camera.yaml"):
        found = json.loads(fds("detect", "phone.png", "--camera", camera, "--json")[1])["faces"]
        assert found == expected != []
