import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from face_detection_situated import Camera, Ground, InputError, read_camera
from face_detection_situated.formats.pose_file import read_pose
from face_detection_situated.geometry import poses

LENSES = [
    Camera(640, 480, 500, 510, 322, 236),
    Camera(640, 480, 420, 420, 322, 236, (-0.3, 0.1, 0.001, -0.002, 0)),
    Camera(
        640, 480, 370, 367, 320, 203, (0.19, -0.02, 0, 0, 0, 0.2, 0, 0), model="rational_polynomial"
    ),
    Camera(640, 480, 300, 300, 320, 240, (0.02, -0.01, 0, 0), model="equidistant"),
]
ANGLES = st.floats(-3.1, 3.1)


@given(st.sampled_from(LENSES), st.floats(0, 639), st.floats(0, 479))
def test_a_ray_projects_back_to_its_pixel(camera, x, y):
    assert camera.project(camera.rays([x, y]))[0] == pytest.approx((x, y), abs=1e-3)


@given(ANGLES, ANGLES, ANGLES)
def test_a_pose_survives_a_quaternion_and_has_an_inverse(roll, pitch, yaw):
    pose = poses.from_angles((1, -2, 3), roll, pitch, yaw)
    assert poses.from_quaternion(pose[:3, 3], poses.to_quaternion(pose)) == pytest.approx(
        pose, abs=1e-4
    )
    assert poses.inverse(pose) @ pose == pytest.approx(np.eye(4), abs=1e-9)


def test_a_camera_tilted_down_has_the_floor_ahead():
    ground = Ground.from_pose(poses.camera_pose((0, 0, 1), tilt=np.pi / 6))
    assert ground.height_of([0, 0, 2]) == pytest.approx(0)


@pytest.mark.parametrize("position", [(2, 1, 0.5), (0, 0, 3)])
def test_a_pose_can_face_the_origin_from_anywhere(position):
    pose = poses.as_pose(poses.facing_origin(position, (0, 0, 1)))
    assert pose[:3, 0] == pytest.approx(-np.array(position) / np.linalg.norm(position), abs=1e-3)
    assert pose[2, 2] >= -1e-6


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Camera(640, 480, 0, 0, 0, 0), "focal length"),
        (lambda: Camera(640, 480, 500, 500, np.nan, 0), "not finite"),
        (lambda: Camera(0, 480, 500, 500, 0, 0), "empty"),
        (lambda: Camera(640, 480, 500, 500, 0, 0, model="omni"), "omni"),
        (lambda: Camera(640, 480, 500, 500, 0, 0, [0.1] * 5, model="equidistant"), "at most 4"),
        (lambda: Ground((0, 0, 0), 1), "non-zero"),
        (lambda: Ground((0, -1, 0), -1), "height"),
        (lambda: poses.as_pose(np.eye(3)), "4 x 4"),
        (lambda: poses.as_pose(np.diag([1, 1, -1, 1])), "rotation"),
    ],
)
def test_nonsense_is_refused_by_name(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


def test_drivers_calibration_files_load(data):
    cameras = {path.name: read_camera(path) for path in (data / "camera_info").iterdir()}
    assert len(cameras) == 8
    assert (cameras["oak_rgb.yaml"].width, cameras["oak_rgb.yaml"].fy) == (1280, 1007.59267)
    assert cameras["image_common_calib5.ini"].cy == 203.59245
    assert cameras["image_common_calib8.ini"].model == "rational_polynomial"
    opencv = read_camera(data / "chessboard" / "left_intrinsics.yml")
    assert opencv.fx == pytest.approx(535.9157)


@pytest.mark.parametrize(
    "text",
    [
        "Image_Width: 64\r\nimage height: 48\r\n\r\n"
        "CAMERA_MATRIX: {data: [50,0,32,0,51,24,0,0,1]}\r\n"
        "distortion_coefficients: {data: [1e-1, 0, 0, 0, 0]}",
        "\ufeffwidth: 64\nheight: 48\nk: [[50,0,32],[0,51,24],[0,0,1]]\nd: [0.1,0,0,0,0]\n---\n",
    ],
)
def test_a_typed_or_echoed_calibration_loads(tmp_path, text):
    (tmp_path / "camera").write_text(text, encoding="utf-8")
    assert read_camera(tmp_path / "camera") == Camera(64, 48, 50, 51, 32, 24, (0.1, 0, 0, 0, 0))


@pytest.mark.parametrize(
    "text",
    [
        "0 0 1 2\n-1 0 0 0\n0 -1 0 1.5\n0 0 0 1\n",
        "Camera 2 pose\n\n0;0;1;2\r\n-1;0;0;0\r\n0;-1;0;1.5\r\n",
        "[[0, 0, 1, 2], [-1, 0, 0, 0], [0, -1, 0, 1.5], [0, 0, 0, 1]]",
        "x,y,z,qx,qy,qz,qw\n2,0,1.5,-0.5,0.5,-0.5,0.5  # the head",
    ],
)
def test_a_pose_file_may_be_typed_in_many_ways(tmp_path, text):
    (tmp_path / "pose").write_text(text)
    assert read_pose(tmp_path / "pose") == pytest.approx(poses.camera_pose((2, 0, 1.5)))


def test_decimal_commas_in_a_pose_are_named(tmp_path):
    (tmp_path / "pose").write_text("2;0;1,5;-0,5;0,5;-0,5;0,5")
    with pytest.raises(InputError, match="decimal points"):
        read_pose(tmp_path / "pose")
