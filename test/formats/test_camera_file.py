"""Calibrations as other tools write them, and those that cannot be right."""

import io
import tarfile
from dataclasses import replace

import cv2
import numpy as np
import pytest

from face_detection_situated import Camera, InputError, read_camera
from face_detection_situated.formats import calibration_archive
from face_detection_situated.formats.camera_file import camera_yaml
from face_detection_situated.geometry.camera_checks import for_images
from face_detection_situated.ros.messages.camera_info import camera_from_info
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.sensors import info_message

LEFT = Camera(640, 480, 500, 501, 320, 240, (-0.2, 0.05, 0.001, 0.002, 0))
RIGHT = replace(LEFT, fx=510, cx=330)
CAMCHAIN = """cam0:
  camera_model: pinhole
  intrinsics: [500, 501, 320, 240]
  distortion_model: radtan
  distortion_coeffs: [-0.2, 0.05, 0.001, 0.002]
  resolution: [640, 480]
  rostopic: /front/image_raw
cam1:
  T_cn_cnm1:
  - [1, 0, 0, -0.1]
  camera_model: pinhole
  intrinsics: [300, 300, 376, 240]
  distortion_model: equidistant
  distortion_coeffs: [0.01, 0.02, 0.03, 0.04]
  resolution: [752, 480]
  rostopic: /rear/image_raw
"""
FISHEYE = Camera(752, 480, 300, 300, 376, 240, (0.01, 0.02, 0.03, 0.04), model="equidistant")


def ost(camera, name):
    rows = "\n".join(" ".join(map(str, row)) for row in camera.matrix)
    return (
        f"# oST version 5.0 parameters\n[image]\nwidth\n640\nheight\n480\n[narrow_stereo/{name}]\n"
        f"camera matrix\n{rows}\ndistortion\n{' '.join(map(str, camera.distortion))}\n"
    )


STEREO = ost(LEFT, "left") + ost(RIGHT, "right")


def archive(path, files):
    with tarfile.open(path, "w:gz", compresslevel=1) as packed:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            packed.addfile(member, io.BytesIO(data.encode() if isinstance(data, str) else data))
    return path


def test_a_camchain_gives_the_first_the_named_or_the_topics_camera(tmp_path):
    (path := tmp_path / "camchain.yaml").write_text(CAMCHAIN)
    assert read_camera(path) == replace(LEFT, distortion=LEFT.distortion[:4])
    assert read_camera(f"{path}:cam1") == FISHEYE
    assert read_camera(path, topic="/rear/image_raw/compressed") == FISHEYE
    with pytest.raises(InputError, match=r"cam0, cam1.*:NAME"):
        read_camera(path, topic="/other/image_raw")
    with pytest.raises(InputError, match="no camera 'cam2'"):
        read_camera(f"{path}:cam2")


@pytest.mark.parametrize(("old", "new"), [("pinhole", "omni"), ("radtan", "fov")])
def test_kalibrs_other_models_are_refused_by_name(tmp_path, old, new):
    (path := tmp_path / "camchain.yaml").write_text(CAMCHAIN.replace(old, new))
    with pytest.raises(InputError, match=f"{new}.* is not supported"):
        read_camera(path)


@pytest.mark.parametrize(
    "files",
    [
        None,
        {"ost.txt": STEREO},
        {"a/right.yaml": camera_yaml(RIGHT), "a/left.yaml": camera_yaml(LEFT), "a/._ost.yaml": "?"},
    ],
)
def test_a_stereo_pair_gives_the_left_camera_unless_the_right_is_meant(tmp_path, files):
    (path := tmp_path / "ost.txt").write_text(STEREO)
    path = archive(tmp_path / "calibrationdata.tar.gz", files) if files else path
    assert read_camera(path) == read_camera(path, topic="/stereo/left/image_raw") == LEFT
    assert read_camera(f"{path}:right") == read_camera(path, topic="/stereo/right/image") == RIGHT


def test_an_archive_gives_its_yaml_which_names_the_model(tmp_path):
    files = {"ost.txt": ost(LEFT, "left"), "ost.yaml": camera_yaml(FISHEYE)}
    camera = read_camera(archive(tmp_path / "calibrationdata.tar.gz", files))
    assert (camera.model, camera.fx) == ("equidistant", 300)
    assert [file.name for file in tmp_path.iterdir()] == ["calibrationdata.tar.gz"]


def test_a_bad_archive_is_refused_with_its_cause(tmp_path, monkeypatch):
    path = tmp_path / "a.tar.gz"
    for files, cause in [({"a.png": "?"}, "no ost.yaml"), ({"ost.yaml": " " * 2**21}, "1 MB")]:
        with pytest.raises(InputError, match=cause):
            read_camera(archive(path, files))
    archive(path, {"a.png": np.random.default_rng(0).bytes(50_000), "ost.txt": STEREO})
    with monkeypatch.context() as patch, pytest.raises(InputError, match="over the limit"):
        patch.setattr(calibration_archive, "MAX_BYTES", 40_000)
        read_camera(path)
    path.write_bytes(path.read_bytes()[:30_000])
    with pytest.raises(InputError, match="not a whole"):
        read_camera(path)


@pytest.mark.slow
def test_the_archives_left_views_are_calibrated_again(fds, data, tmp_path):
    files = {
        f"{side}-{number:04}.png": cv2.imencode(".png", cv2.imread(str(view), 0))[1].tobytes()
        for side in ("left", "right")
        for number, view in enumerate(sorted((data / "chessboard").glob(f"{side}*.jpg"))[:8])
    }
    path, out = archive(tmp_path / "calibrationdata.tar.gz", files), tmp_path / "camera.yaml"
    assert "from 8 views" in fds("calibrate", path, "--size", "9x6", "--out", out)[1]
    assert read_camera(out).fx == pytest.approx(534, abs=3)


INFO = info_message(make, None, LEFT)


def test_an_identity_matrix_gives_way_to_the_projection():
    assert camera_from_info(replace(INFO, k=np.eye(3).ravel())) == replace(LEFT, distortion=())


def test_a_camera_info_without_a_size_takes_the_images():
    assert camera_from_info(replace(INFO, width=0, height=0), size=(640, 480)) == LEFT


@pytest.mark.parametrize(
    ("pinhole", "cause"),
    [
        ((1, 1, 0, 0), "focal length is 1 px"),
        ((0.8, 1.07, 0.5, 0.5), "focal length is 0.8 px"),
        ((3.6, 3.6, 320, 240), "focal length is 3.6 px"),
        ((5e5, 5e5, 320, 240), "focal length is 500000 px"),
        ((500, 1, 320, 240), "500 and 1 px"),
        ((1400, 1400, 960, 540), "optical centre"),
        ((250, 250, 160, 120), "optical centre"),
        ((500, 500, 0, 0), "optical centre"),
    ],
)
def test_a_matrix_that_cannot_be_this_images_is_no_calibration(tmp_path, pinhole, cause):
    wrong = Camera(640, 480, *pinhole)
    (tmp_path / "camera.yaml").write_text(camera_yaml(wrong))
    with pytest.raises(InputError, match=f"not calibrated.*{cause}"):
        read_camera(tmp_path / "camera.yaml")
    with pytest.raises(InputError, match=f"not calibrated.*{cause}"):
        camera_from_info(info_message(make, None, wrong), rectified=True)


def test_only_the_same_shape_is_scaled():
    assert for_images(LEFT, 640, 480) == (LEFT, "")
    camera, note = for_images(LEFT, 320, 240)
    assert (camera.fx, camera.cx, camera.distortion) == (250, 159.75, LEFT.distortion)
    assert "scaled to 320x240" in note
    with pytest.raises(InputError, match="another shape"):
        for_images(LEFT, 640, 360)


def test_a_crop_and_a_stereo_pairs_projection_may_be_far_off_centre():
    cropped = replace(LEFT, cy=-20)
    assert camera_from_info(info_message(make, None, cropped)) == cropped
    shifted = replace(INFO, p=info_message(make, None, replace(LEFT, cx=700, cy=400)).p)
    assert camera_from_info(shifted, rectified=True).cx == 700
