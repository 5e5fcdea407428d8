from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import SMALL, write_bag

from face_detection_situated import Frame, InputError, RoomMap
from face_detection_situated.formats.pose_file import read_poses
from face_detection_situated.geometry.poses import to_quaternion
from face_detection_situated.simulation.rendering.captures import target_capture

CAMERA_FILE = """image_width: 320
image_height: 240
camera_matrix: [300, 0, 159.5, 0, 300, 119.5, 0, 0, 1]
distortion_coefficients: [0, 0, 0, 0, 0]
"""


@pytest.fixture(scope="module")
def taken():
    return target_capture("rotate", 0, SMALL)


def assert_written(folder, taken):
    depth = cv2.imread(str(folder / "d.png"), cv2.IMREAD_UNCHANGED)
    assert depth.dtype == np.uint16 and np.median(np.abs(depth / taken.truth / 1000 - 1)) < 0.03
    assert cv2.imread(str(folder / "d_colour.png")).shape == (240, 320, 3)
    header, body = (folder / "d.ply").read_bytes().split(b"end_header\n")
    points = np.frombuffer(body, "3<f4, 3u1")["f0"]
    assert f"vertex {len(points)}".encode() in header
    assert np.median(points[:, 2]) == pytest.approx(np.median(taken.truth), rel=0.1)


@pytest.mark.slow
def test_images_with_poses(fds, refused, tmp_path, taken):
    images = [tmp_path / f"{index}.png" for index in range(7)]
    for path, image in zip(images, taken.images, strict=True):
        cv2.imwrite(str(path), image)
    np.savetxt(tmp_path / "poses.txt", [[*p[:3, 3], *to_quaternion(p)] for p in taken.poses])
    (tmp_path / "camera.yaml").write_text(CAMERA_FILE)
    files = "--camera", tmp_path / "camera.yaml", "--poses", tmp_path / "poses.txt"
    assert fds("depth", *images, *files, "--out", tmp_path / "d.png")[0] == 0
    assert_written(tmp_path, taken)
    assert "overwrite" in refused("depth", *images, *files, "--out", images[0])
    assert "6 images" in refused("depth", *images[1:], *files)
    assert "--poses" in refused("depth", *images)


def test_a_bag_gives_its_still_frames_and_a_map(fds, refused, tmp_path, taken):
    order = [3, 3, 2, 1, *np.repeat(range(7), 3), 5, 4, 3]
    frames = [
        Frame(taken.images[k], SMALL, stamp=50 + step / 10, pose=taken.poses[k])
        for step, k in enumerate(order)
    ]
    bag, outputs = write_bag(tmp_path / "bag", frames), ("--out", tmp_path / "d.png")
    status, printed, _ = fds("depth", bag, *outputs, "--map", tmp_path / "room.ply")
    assert status == 0 and "From 7 views" in printed
    assert_written(tmp_path, taken)
    assert len(RoomMap.load(tmp_path / "room.ply")) > 1000
    assert "starts anew" in refused("bag", bag, "--map-file", tmp_path / "room.ply")
    assert "no transform" in refused("depth", bag, *outputs, "--fixed-frame", "map")


@pytest.mark.parametrize(
    "text",
    [
        "1 0 0 0 0 0 1\n2 0 0 0 0 0 1",
        "# timestamp tx ty tz qx qy qz qw\n10.5 1 0 0 0 0 0 1\n\n11.5 2 0 0 0 0 0 1\n",
        "My poses\r\nFile;X;Y;Z;QW;QX;QY;QZ\r\nB.PNG;2;0;0;1;0;0;0\r\n;;\r\nmy a.png;1;0;0;1;0;0;0",
        '"shots/b.png",2,0,0,0,0,0,1\n"shots/my a.png",1,0,0,0,0,0,1',
        "qw,x,note,y,z,qx,qy,qz,file\n1,2,near door,0,0,0,0,0,b.png\n1,1,,0,0,0,0,0,my a.png",
        "1 0 0 1 0 1 0 0 0 0 1 0\n1 0 0 2 0 1 0 0 0 0 1 0",
        "1 0 0 1\n0 1 0 0\n0 0 1 0\n0 0 0 1\n\n1 0 0 2\n0 1 0 0\n0 0 1 0\n0 0 0 1",
    ],
)
def test_pose_lists_as_users_write_them(tmp_path, text):
    (tmp_path / "poses").write_text(text)
    poses = read_poses(tmp_path / "poses", [Path("my a.png"), Path("b.png")])
    assert [pose[0, 3] for pose in poses] == [1, 2]
    assert all(np.array_equal(pose[:3, :3], np.eye(3)) for pose in poses)


@pytest.mark.parametrize(
    "text", ["0,5;0;0;0;0;0;1", "x;y;z;qx;qy;qz;qw\n0,5;0;0;0;0;0;1", "0,5\t0\t0\t0\t0\t0\t1"]
)
def test_a_decimal_comma_is_not_taken_for_a_stamp(tmp_path, text):
    (tmp_path / "poses").write_text(text)
    with pytest.raises(InputError, match="decimal point"):
        read_poses(tmp_path / "poses", [Path("a.png")])


@pytest.mark.parametrize(
    "header",
    [
        "x [m],y [m],z [m],qw,qx,qy,qz",
        "pos_x,pos_y,pos_z,quat_w,quat_x,quat_y,quat_z",
        "tx,ty,tz,rw,rx,ry,rz",
        "position.x,position.y,position.z,orientation.w,orientation.x,orientation.y,orientation.z",
        "#p_RS_R_x [m],p_RS_R_y [m],p_RS_R_z [m],q_RS_w [],q_RS_x [],q_RS_y [],q_RS_z []",
        "PosX;PosY;PosZ;RotW;RotX;RotY;RotZ",
        "x_m,y_m,z_m,w_quat,x_quat,y_quat,z_quat",
        "# columns: X (m) Y (m) Z (m) QW QX QY QZ",
    ],
)
def test_a_header_with_w_first_is_obeyed(tmp_path, header):
    separator = next((sign for sign in ",;" if sign in header), " ")
    (tmp_path / "poses").write_text(f"{header}\n{separator.join('1231000')}\n")
    (pose,) = read_poses(tmp_path / "poses", [Path("a.png")])
    assert np.array_equal(pose, [[1, 0, 0, 1], [0, 1, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    "header",
    [
        "x,y,z,w,x,y,z",
        "x,y,z,q0,q1,q2,q3",
        "x,y,z,real,i,j,k",
        "# xyz and a quaternion (wxyz)",
        "t,x,y,z,roll,pitch,yaw",
    ],
)
def test_a_header_that_is_not_understood_is_not_taken_for_a_title(tmp_path, header):
    (tmp_path / "poses").write_text(f"{header}\n1,2,3,1,0,0,0\n")
    with pytest.raises(InputError, match="line 1: these columns are not understood"):
        read_poses(tmp_path / "poses", [Path("a.png")])
