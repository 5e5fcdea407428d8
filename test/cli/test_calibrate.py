import json
import re
import shutil
from functools import cache

import cv2
import numpy as np
import pytest
from ruamel.yaml import YAML
from scenes import write_bag

from benchmarks.calibration_scenes import CAMERA, DRIVE, FLOOR_BOARD, LOOKS, Robot, head_messages
from face_detection_situated import Camera, read_camera
from face_detection_situated.calibration import Board, write_camera
from face_detection_situated.geometry.poses import camera_pose
from face_detection_situated.ros.bags.writer import writing_bag
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.simulation.rendering import rooms
from face_detection_situated.simulation.rendering.boards import held_views
from face_detection_situated.simulation.rendering.shots import shoot

pytestmark = pytest.mark.slow

MOUNT = ["--method", "mount", "--size", FLOOR_BOARD.size, "--square", FLOOR_BOARD.square]


@cache
def images():
    return held_views(Board(), CAMERA, 7, seed=1001)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "views").mkdir()
    for index, image in enumerate(images()):
        cv2.imwrite(str(tmp_path / "views" / f"view{index}.JPG"), image)
    return tmp_path / "views"


def record_bag(path, stops, pictures):
    with writing_bag(path) as bag:
        for index, (stop, image) in enumerate(zip(stops, pictures, strict=True)):
            for topic, message in head_messages(make, stop, image, 100 + index):
                bag.write(topic, 100 + index, message)
    return path


def test_a_folder_gives_a_standard_file_and_the_old_one_is_kept(fds, folder, tmp_path):
    out, plot = tmp_path / "camera.yaml", tmp_path / "residuals.png"
    out.write_text("the first")
    (tmp_path / "camera.yaml.1.bak").write_text("older still")
    (folder / "notes.txt").write_text("not an image")
    (folder / "broken.png").write_text("not one either")
    options = ["--size", "9x6", "--square", 0.025, "--out", out, "--residuals", plot]
    status, printed, said = fds("calibrate", folder, *options, "--camera-name", "007")
    assert status == 0
    assert re.search(r"fx  5\d\d\.\d+ \+/- 0\.\d+", printed) and "on views left out" in printed
    assert "broken.png" in said and "camera.yaml.2.bak" in said
    assert [p.read_text() for p in sorted(tmp_path.glob("*.bak"))] == ["older still", "the first"]
    assert read_camera(out).fx == pytest.approx(CAMERA.fx, rel=0.003)
    fields = YAML(typ="safe").load(out)
    assert (fields["camera_name"], fields["distortion_model"]) == ("007", "plumb_bob")
    matrices = {
        k: (v["rows"], v["cols"], len(v["data"])) for k, v in fields.items() if type(v) is dict
    }
    assert matrices == {
        "camera_matrix": (3, 3, 9),
        "distortion_coefficients": (1, 5, 5),
        "rectification_matrix": (3, 3, 9),
        "projection_matrix": (3, 4, 12),
    }
    assert cv2.imread(str(plot)).std() > 10


def test_a_video_and_a_bag_serve_as_well(fds, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "v.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (640, 480))
    for image in images():
        video.write(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
    video.release()
    for path in (tmp_path / "v.avi", record_bag(tmp_path / "bag", LOOKS[:7], images())):
        result = json.loads(fds("calibrate", path, "--json")[1])
        assert result["views"] == 7
        assert result["estimates"]["fx"]["value"] == pytest.approx(CAMERA.fx, rel=0.003)


def test_a_bag_with_tf_gives_the_joint_as_it_was_built(fds, refused, tmp_path):
    random = np.random.default_rng(1002)
    robot, stops = Robot.built_badly(random), LOOKS + DRIVE
    bag = record_bag(tmp_path / "bag", stops, robot.photographs(stops, random))
    status, printed, _ = fds("calibrate", bag, *MOUNT, "--out", tmp_path / "mount.txt")
    assert status == 0
    assert (tmp_path / "mount.txt").read_text() == printed
    assert "--frame-id tilt_link --child-frame-id camera_link" in printed
    xyz, rpy = (t.split() for t in re.search(r'<origin xyz="(.*)" rpy="(.*)"/>', printed).groups())
    assert list(map(float, xyz)) == pytest.approx(robot.xyz, abs=0.002)
    assert list(map(float, rpy)) == pytest.approx(robot.rpy, abs=0.004)
    turn = re.search(r"pan joint's origin to the left by (\S+) rad", printed)[1]
    assert float(turn) == pytest.approx(robot.pan_zero, abs=0.004)
    assert re.search(r"TF is \d\.\d cm and \d\.\d\d degrees off", printed)
    assert "camera_link" in refused("calibrate", bag, *MOUNT, "--mount-frame", "pan_link")


def test_depth_files_give_a_mount(fds, tmp_path):
    frame = shoot(rooms.room((-1, 5), (-3, 3)), [], CAMERA, camera_pose((0, 0, 0.9), 0, 0.4)).frame
    cv2.imwrite(str(tmp_path / "image.png"), frame.image)
    cv2.imwrite(str(tmp_path / "depth.png"), np.round(1000 * frame.depth).astype(np.uint16))
    write_camera(tmp_path / "camera.yaml", CAMERA)
    options = ["--camera", tmp_path / "camera.yaml", "--depth", tmp_path / "depth.png", "--json"]
    result = json.loads(fds("calibrate", tmp_path / "image.png", *MOUNT, *options)[1])
    assert result["xyz"] == pytest.approx((0, 0, 0.9), abs=0.005)
    assert result["estimates"]["pitch"]["value"] == pytest.approx(0.4, abs=0.003)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--size", "10x7"], "set size to 9x6"),
        (["--model", "omni"], "model must be one of"),
        (["--method", "mount"], "add --camera"),
        (["--drive", "."], "needs --method rectangle"),
        (["--residuals", "plot.txt"], "end its name"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(refused, folder, tmp_path, options, cause):
    assert cause in refused("calibrate", folder, "--out", tmp_path / "camera.yaml", *options)
    assert not (tmp_path / "camera.yaml").exists()


def test_bad_paths_are_named(refused, folder, tmp_path):
    assert "does not exist" in refused("calibrate", tmp_path / "nowhere")
    assert "holds no images" in refused("calibrate", tmp_path)
    assert "would overwrite" in refused("calibrate", folder, "--out", folder / "view0.JPG")
    shutil.copy(__file__, tmp_path / "text.mp4")
    assert "not an image or a video" in refused("calibrate", tmp_path / "text.mp4")


def test_a_stereo_pairs_folder_is_not_taken_for_one_camera(refused, data):
    assert "different cameras" in refused("calibrate", data / "chessboard")


def test_a_calibration_that_was_pasted_from_a_web_page_loads(tmp_path):
    path = tmp_path / "camera.yaml"
    write_camera(path, CAMERA)
    text = path.read_text().replace("\n  ", "\n\t").replace(": ", ":\xa0")
    path.write_text(f"```yaml\n{text}```\n", encoding="utf-8")
    assert read_camera(path) == CAMERA


def test_any_camera_survives_being_written(tmp_path, data):
    cameras = [read_camera(path) for path in (data / "camera_info").iterdir()]
    cameras.append(Camera(64, 48, 50, 50, 32, 24, (1e-7, 0, 0, 0), model="equidistant"))
    for camera in cameras:
        write_camera(tmp_path / "camera.yaml", camera)
        assert read_camera(tmp_path / "camera.yaml") == camera


def test_a_later_file_of_a_split_bag_has_the_first_ones_static_tf(fds, tmp_path):
    frame = shoot(
        rooms.room((-1, 5), (-3, 3)), [], CAMERA, camera_pose((0, 0, 0.9), 0, 0.4), 5.0
    ).frame
    for part in range(2):

        def edit(topic, message, later=part):
            return [] if later and topic == "/tf_static" else [(topic, message)]

        whole = write_bag(tmp_path / f"{part}", [frame], edit)
        shutil.copy(next(whole.glob("*.mcap")), tmp_path / f"run_{part}.mcap")
    _, printed, complaints = fds("calibrate", tmp_path / "run_1.mcap", *MOUNT)
    assert "TF has 0.9" in printed and "no transform" not in complaints
