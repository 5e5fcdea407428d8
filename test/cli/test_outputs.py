"""No command destroys a file that is not its own."""

import json
import os
import shutil
import stat
from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import SMALL, person, shot, write_bag

from face_detection_situated import RoomMap
from face_detection_situated.formats.camera_file import write_camera
from face_detection_situated.geometry.poses import to_quaternion
from face_detection_situated.simulation.rendering.captures import target_capture

DEPTH = "depth 0.png 1.png 2.png --camera camera.yaml --poses poses.txt"


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("given"), shot([person(2, 0)], SMALL, stamp=5.0).frame
    write_bag(folder / "bag", [frame])
    write_camera(folder / "camera.yaml", SMALL)
    taken = target_capture("translate", 0, SMALL)
    for name, image in {
        "photo": frame.image,
        "mine": frame.image,
        **dict(enumerate(taken.images[::3])),
    }.items():
        cv2.imwrite(str(folder / f"{name}.png"), image)
    np.savetxt(folder / "poses.txt", [[*p[:3, 3], *to_quaternion(p)] for p in taken.poses[::3]])
    RoomMap([[1, 2, 1, 0.01, 9]], frame="map").save(folder / "room.ply")
    (folder / "labels.csv").write_text("file,x,y,w,h\nphoto.png,1,1,20,20\n")
    (folder / "c.yaml").write_text("max_range: 4\n")
    (folder / "notes.run.json").write_text("my notes")
    (folder / "locked.jsonl").write_text("kept")
    (folder / "locked.jsonl").chmod(0o444)
    (folder / "link.yaml").symlink_to("c.yaml")
    (folder / "demo").mkdir()
    (folder / "demo/CREDIT.txt").write_text("my credits")
    (folder / "demo/bag.jsonl").write_text("my lines")
    return folder


@pytest.fixture(autouse=True)
def here(given, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(given, tmp_path / "here", symlinks=True))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "detect --annotate mine.png photo.png",
        "detect photo.png --annotate ./photo.png",
        "locate photo.png --explain mine.png",
        "evaluate labels.csv --plot mine.png",
        "board --out mine.png",
        "calibrate 0.png --residuals mine.png",
        "calibrate 0.png --method mount --camera camera.yaml --out camera.yaml",
        f"{DEPTH} --out room.png",
        f"{DEPTH} --out mine.png",
        f"{DEPTH} --map poses.txt",
        "bag bag --config c.yaml --out c.yaml",
        "bag bag --config c.yaml --out link.yaml",
        "bag bag --camera camera.yaml --out camera.yaml",
        "bag bag --map-file room.ply --out room.ply",
        "bag bag/bag.mcap --out bag/metadata.yaml",
        "bag bag --out locked.jsonl",
        "bag bag --out notes",
        "bag bag --out demo --jobs 1",
        "demo --frames 1 --out demo",
    ],
)
def test_a_users_file_is_refused_and_nothing_changes(fds, command):
    before = contents()
    status, _, complaint = fds(*command.split())
    assert status == 1 and contents() == before
    assert "--jobs" in command or any(
        w in complaint for w in ("overwrite", "read-only", "other files")
    )


@pytest.mark.parametrize(
    "command",
    [
        "detect photo.png --annotate new.jpg",
        "locate photo.png --explain new.png",
        "evaluate labels.csv --plot new.svg",
        "board --out new.pdf",
        f"{DEPTH} --out new.png",
        "bag bag --out new.jsonl --video new.avi",
    ],
)
@pytest.mark.slow
def test_a_command_replaces_its_own_output_and_keeps_the_mode(fds, command):
    assert fds(*command.split())[0] == 0
    made = {path: path.stat().st_ino for path in Path().glob("new*") if path.suffix != ".json"}
    for path in made:
        path.chmod(0o600)
    assert fds(*command.split())[0] == 0
    assert made and all(path.stat().st_ino != number for path, number in made.items())
    assert {stat.S_IMODE(path.stat().st_mode) for path in made} == {0o600}


def test_one_command_leaves_anothers_picture_alone(fds, refused):
    fds("board", "--out", "board.png")
    assert "did not make" in refused("detect", "photo.png", "--annotate", "board.png")


def test_a_runs_record_repeats_it_in_place_but_is_not_changed(fds, refused):
    fds("bag", "bag", "--out", "a.jsonl", "--max-range", 4)
    again = "bag", "bag", "--out", "a.jsonl", "--config", "a.jsonl.run.json"
    assert fds(*again)[0] == 0
    assert "overwrite" in refused(*again, "--max-range", 5)


def test_the_backup_of_a_private_calibration_is_private():
    Path("camera.yaml").chmod(0o600)
    assert stat.S_IMODE(write_camera("camera.yaml", SMALL, "other").stat().st_mode) == 0o600


def test_names_that_are_not_utf_8_work(fds, refused):
    folder = Path(os.fsdecode(b"caf\xe9"))
    shutil.copytree("bag", folder / "bag")
    photo = shutil.copy("photo.png", folder / f"{folder}.png")
    printed = fds("detect", photo, "--annotate", folder, "--json")[1]
    assert json.loads(printed)["image"] == str(photo) and (folder / f"{folder}_faces.jpg").exists()
    video = folder / f"{folder}.avi"
    assert (
        fds("bag", folder / "bag", "--video", video, "--out", folder / "a.jsonl", "--quiet")[0] == 0
    )
    assert "none of the 1 images" in refused("calibrate", video)
