import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from scenes import SMALL, person, shot, write_bag

from face_detection_situated.cli.main import main
from face_detection_situated.ros.bags import run as running

pytestmark = pytest.mark.slow

FRAMES = [shot([person(2, 0.2)], SMALL, stamp=100 + i / 10).frame for i in range(3)]


@pytest.fixture
def many(tmp_path, monkeypatch, capfd):
    """Run `fds bag`; return its status and what all its processes complained of."""
    monkeypatch.chdir(tmp_path)
    for name, count in (("a", 3), ("b", 2), ("later/a", 1)):
        Path(name).parent.mkdir(exist_ok=True)
        write_bag(Path(name), FRAMES[:count])
    return lambda words: (main(["bag", *words.split()]), capfd.readouterr().err)


def lengths():
    return {p.stem: len(p.read_text().splitlines()) for p in Path("out").glob("*.jsonl")}


def test_each_bag_gives_what_it_gives_alone_and_a_bad_one_stops_nothing(many):
    Path("bad.mcap").write_bytes(b"not a bag")
    status, said = many("bad.mcap a missing b a/metadata.yaml --out out --video out --jobs 2")
    assert status == 1 and "2 of 4 bags failed" in said
    assert "bad.mcap: cannot read" in said and "missing does not exist" in said
    assert lengths() == {"a": 3, "b": 2} and len(list(Path("out").iterdir())) == 6
    assert many("a --out alone.jsonl --jobs 2")[0] == 0
    assert Path("alone.jsonl").read_bytes() == Path("out/a.jsonl").read_bytes()


def test_a_rerun_does_only_what_is_missing_or_has_changed(many):
    assert "2 done, 0 skipped" in many("a b --out out")[1]
    written = Path("out/a.jsonl").stat().st_ino
    assert "0 done, 2 skipped" in many("b a --out out --jobs 2")[1]
    Path("out/b.jsonl").unlink()
    assert "1 done, 1 skipped" in many("a b --out out")[1]
    shutil.rmtree("b")
    write_bag(Path("b"), FRAMES[:1])
    assert "1 done, 1 skipped" in many("a b --out out")[1]
    assert lengths() == {"a": 3, "b": 1} and Path("out/a.jsonl").stat().st_ino == written
    assert "2 done" in many("a b --out out --min-face-pixels 200")[1]
    assert json.loads(Path("out/b.jsonl").read_text())["faces"] == []


@pytest.mark.parametrize("first", ["a --jobs 1", "a later/a"])
def test_bags_of_one_name_never_share_an_output(many, first):
    many(f"{first} --out out")
    assert many("later/a --out out --jobs 1")[0] == 0
    assert lengths()["a"] == 3 and sorted(lengths().values()) == [1, 3]
    assert "2 skipped" in many("later/a a --out out")[1]


def test_a_bag_that_kills_its_process_is_tried_again_next_time(many, monkeypatch):
    real = running.run

    def fatal(replay, *arguments, **options):
        if replay.bag.path.name == "a":
            os.kill(os.getpid(), signal.SIGKILL)
        return real(replay, *arguments, **options)

    monkeypatch.setattr(running, "run", fatal)
    status, said = many("a b --out out")
    assert status == 1 and "a: its process was ended" in said and lengths() == {"b": 2}
    monkeypatch.setattr(running, "run", real)
    assert "1 done, 1 skipped" in many("a b --out out")[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a b", "--out FOLDER"),
        ("a b --out faces.jsonl", "names a folder"),
        ("a --jobs 0", "--jobs"),
    ],
)
def test_unclear_requests_are_refused(many, words, cause):
    status, said = many(words)
    assert status == 1 and cause in said and said.count("\n") == 1
