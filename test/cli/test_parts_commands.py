import csv
import json

import cv2
import pytest
from scenes import SMALL, person, shot, write_bag

from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.simulation.rendering.people import stock_portrait


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, fetched):
    monkeypatch.chdir(tmp_path)
    photo = cv2.resize(stock_portrait()[0], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    for name, image in {
        "one": photo,
        "none": photo * 0,
        "tiny": photo[:5, :5],
    }.items():
        cv2.imwrite(f"{name}.png", image)


@pytest.fixture
def answer(fds):
    def run(*arguments):
        status, printed, complaint = fds(*arguments, "--json")
        assert status == 0, complaint
        return json.loads(printed)

    return run


def test_locate_prints_the_parts_and_draws_why(fds, answer):
    face = answer("locate", "one.png", "--explain", "why.png", "--aligned", "face.png")["face"]
    assert face["left_eye"] == pytest.approx((111, 97), abs=4) and "name" not in face
    assert cv2.imread("why.png").shape[1] > 1200 and cv2.imread("face.png").shape == (128, 128, 3)
    rows = [row.split() for row in fds("locate", "one.png")[1].splitlines()]
    assert rows[3][0] == "nose"
    assert list(map(float, rows[3][1:])) == pytest.approx(
        [*face["nose"], face["evidence"]["nose"]], abs=0.06
    )


@pytest.mark.parametrize("image", ["none.png", "tiny.png"])
def test_no_face_is_an_answer_and_is_explained_too(fds, image):
    assert fds("locate", image, "--explain", "why.png") == (0, "no face\n", "")
    assert cv2.imread("why.png").any()


def test_locate_refuses_what_it_cannot_do(refused):
    assert "overwrite" in refused("locate", "one.png", "--explain", "one.png")
    assert "--camera" in refused("locate", "one.png", "--depth", "none.png")
    assert "no face" in refused("locate", "none.png", "--aligned", "face.png")
    assert "compromise" in refused("locate", "one.png", "--form", "neural")


@pytest.mark.parametrize("name", ["Grace Hopper", "../../Zoë/李"])
def test_a_person_is_enrolled_named_listed_and_forgotten(fds, answer, tmp_path, name):
    before = set(tmp_path.rglob("*.*"))
    assert "1 added" in fds("enroll", name, "one.png")[1]
    assert "0 added" in fds("enroll", f" {name.upper()} ", "one.png")[1]
    assert {path.name for path in set(tmp_path.rglob("*.*")) - before} == {"gallery.json"}
    assert answer("gallery") == answer("gallery", "list") == {name: 1}
    assert "name" not in answer("detect", "one.png")["faces"][0]
    naming = "--gallery", "default"
    assert answer("detect", "one.png", *naming, "--annotate", "a.png")["faces"][0]["name"] == name
    assert answer("locate", "one.png", *naming)["face"]["name"] == name
    assert name in fds("detect", "one.png", *naming)[1]
    assert answer("gallery", "forget", name.lower()) == {}
    assert answer("detect", "one.png", *naming)["faces"][0]["name"] == "unknown"


def test_a_failed_command_leaves_the_gallery_as_it_was(fds, answer, refused):
    where = "--gallery", "people.json"
    assert "fds enroll" in refused("detect", "one.png", *where)
    fds("enroll", "Grace", "one.png", *where)
    assert "lost.png" in refused("enroll", "Ada", "one.png", "lost.png", *where)
    assert "none.png: no face" in refused("enroll", "Ada", "none.png", *where)
    assert "stranger" in refused("enroll", "Unknown", "one.png", *where)
    assert "printable" in refused("enroll", "\x1b[2J", "one.png", *where)
    assert "'Ada'" in refused("gallery", "forget", *where, "Grace", "Ada")
    assert "UTF-8" in refused("enroll", "Ada", "one.png", "--gallery", "none.png")
    assert answer("gallery", *where, "list") == {"Grace": 1}


def test_a_bags_tracks_are_named_in_every_output(fds, refused, tmp_path):
    frames = [shot([person(1, 0, 1.35)], SMALL, stamp=9 + i / 10).frame for i in range(3)]
    write_bag(tmp_path / "bag", frames)
    fds("enroll", "Grace", "one.png", "--gallery", "people.json")
    naming = "bag", "bag", "--gallery", "people.json"
    assert fds(*naming, "--out", "faces.jsonl", "--out-bag", "found")[0] == 0
    lines = map(json.loads, (tmp_path / "faces.jsonl").read_text().splitlines())
    assert [face["name"] for line in lines for face in line["faces"]] == ["Grace"] * 3
    with Bag(tmp_path / "found") as bag:
        results = bag.first("/faces/detections").detections[0].results
    assert [result.hypothesis.class_id for result in results] == ["face", "Grace"]
    assert "overwrite" in refused(*naming, "--out", "people.json")


def test_a_photo_without_a_face_is_skipped_and_named(fds, answer, tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("one", "none"):
        (tmp_path / f"{name}.png").rename(tmp_path / "photos" / f"{name}.PNG")
    (tmp_path / "photos" / "notes.txt").write_text("not a photo")
    status, _, complaint = fds("enroll", "Grace", "photos")
    assert status == 0 and "skipped photos/none.PNG: no face" in complaint
    assert answer("gallery") == {"Grace": 1}


@pytest.mark.parametrize("source", ["bag", "clip.avi"])
def test_a_person_is_enrolled_from_a_recording(fds, answer, tmp_path, source):
    frames = [shot([person(1, i / 20, 1.35)], SMALL, stamp=9 + i).frame for i in range(3)]
    write_bag(tmp_path / "bag", frames)
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    for frame in frames:
        video.write(frame.image)
    video.release()
    assert "3 added" in fds("enroll", "Grace", source)[1]
    assert answer("detect", "one.png", "--gallery", "default")["faces"][0]["name"] == "Grace"


def test_without_the_network_nobody_is_named_unless_the_other_recogniser_is_asked_for(
    fds, answer, refused, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    assert "fds models fetch" in refused("enroll", "Grace", "one.png")
    other = "--recognizer", "correlation"
    assert fds("enroll", "Grace", "one.png", *other)[0] == 0
    naming = "detect", "one.png", "--gallery", "default"
    assert "fds models fetch" in refused(*naming)
    assert answer(*naming, *other)["faces"][0]["name"] == "Grace"


def test_a_bag_ends_with_people_and_a_table_of_visits(fds, tmp_path):
    stamps = [9 + i / 10 for i in range(5)] + [40 + i / 10 for i in range(3)]
    write_bag(tmp_path / "bag", [shot([person(1, 0, 1.35)], SMALL, stamp=t).frame for t in stamps])
    fds("enroll", "=Zoë, 1", "one.png")
    asked = "--gallery", "default", "--visits", "visits.csv", "--frame", "odom"
    status, _, said = fds("bag", "bag", *asked)
    assert status == 0 and "1 person (=Zoë, 1) on 2 visits in 8 frames" in said
    with (tmp_path / "visits.csv").open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert first["person"] == second["person"] and first["name"] == "'=Zoë, 1"
    numbers = [
        float(first[key]) for key in ("start", "end", "x", "z", "nearest", "looking_seconds")
    ]
    assert numbers == pytest.approx([9, 9.4, 1, 1.35, 1, 0.4], abs=0.04)
    assert (first["frame"], float(second["start"])) == ("odom", 40)
