"""Real clips through the tracker: `python -m benchmarks.clips [NAME...]`."""

import argparse
import json
import statistics
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from benchmarks.composed import Labelled
from face_detection_situated import Camera, Detector, Frame, Ground, Tracker
from face_detection_situated.evaluation.benchmark import FULL_PEER, Benchmark, peers
from face_detection_situated.evaluation.data import DATA, YUNET
from face_detection_situated.evaluation.labelled import Label
from face_detection_situated.formats.depth_file import read_depth
from face_detection_situated.formats.image_file import read_image
from face_detection_situated.geometry.poses import Pose, facing_origin

FOLDER = DATA / "videos"
MIN_LABEL_WIDTH = 16  # pixels; the clips' narrower faces have no label
OURS = "builtin"

Record = dict[str, Any]


def records() -> dict[str, Record]:
    """Return each clip's annotations, by its name."""
    return {each["name"]: each for each in json.loads((FOLDER / "annotations.json").read_text())}


def read_clip(record: Record) -> Iterator[Labelled]:
    """Yield a clip's labelled frames, with all that it records of the camera and the room."""
    video = cv2.VideoCapture(str(FOLDER / record["file"])) if "file" in record else None
    ground = Ground(**record["ground"]) if "ground" in record else None
    for index, faces in enumerate(record["faces"]):
        stem = FOLDER / record.get("folder", "") / f"{index:04}"
        image = video.read()[1] if video else read_image(stem.with_suffix(".jpg"))
        camera = depth = None
        if "fx" in record:
            camera = Camera(*image.shape[1::-1], *(record[key] for key in ("fx", "fy", "cx", "cy")))
            depth = read_depth(stem.with_name(f"{stem.name}_depth.png"), 1 / record["depth_scale"])
        pose = record["poses"][index] if "poses" in record else None
        labels = [Label(tuple(box), bool(ignore)) for *box, _, ignore in faces]
        yield Frame(image, camera, depth, ground, index / record["fps"], pose=pose), labels


def pose_over(ground: Ground) -> Pose:
    """Return a pose for a fixed camera over this floor."""
    pose = np.eye(4)
    pose[:3, :3] = facing_origin(np.cross(ground.up, (1, 0, 0)), ground.up)[:3, :3].T
    pose[2, 3] = ground.height
    return pose


def measure(record: Record) -> Benchmark:
    """Run a new tracker and the peers over one clip. Its first frame and its sweeps count."""
    detector, stateless = Detector(), peers(YUNET)
    detector.warm_up()
    first, _ = next(read_clip(record))
    for find in (Tracker(detector).update, *stateless.values()):
        find(first)
    benchmark = Benchmark({OURS: Tracker(detector).update} | stateless, MIN_LABEL_WIDTH)
    for frame, labels in read_clip(record):
        benchmark.run(frame, labels)
    return benchmark


def main() -> None:
    """Print a row for each clip, and one for all."""
    clips = records()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Some of: {', '.join(clips)}.")
    cv2.setNumThreads(1)
    print(
        "| Clip | Frames | Faces | Found (YuNet) | False alarms (YuNet) | ms a frame "
        "| 99th percentile, in full-size frames | Against full size | Against tuned |\n"
        + "| --- " * 9
        + "|"
    )
    counts, ratios = [], []
    for name in parser.parse_args().names or clips:
        benchmark = measure(clips[name])
        ours, full = benchmark.results[OURS], benchmark.results[FULL_PEER]
        tuned = benchmark.tuned_peer(OURS)
        found, false = (ours.found, full.found), (ours.false_alarms, full.false_alarms)
        counts.append((ours.tally.frames, ours.tally.faces, *found, *false))
        ratios.append([benchmark.speed_up(OURS, peer) for peer in (FULL_PEER, tuned)])
        slowest = 1e3 * np.percentile(ours.seconds, 99) / full.milliseconds
        times = f"{ours.milliseconds:.2f} | {slowest:.2f}"
        print(_row(f"`{name}`", counts[-1], times, ratios[-1], tuned.replace("YuNet", " at")))
    totals = tuple(map(sum, zip(*counts, strict=True)))
    print(_row("All", totals, "|", [*map(statistics.geometric_mean, zip(*ratios, strict=True))]))


def _row(name: str, counts: tuple[int, ...], time: str, ratios: list[float], peer: str = "") -> str:
    cells = "{} | {} | {} ({}) | {} ({})".format(*counts)
    return f"| {name} | {cells} | {time} | {ratios[0]:.1f}x | {ratios[1]:.1f}x{peer} |"


if __name__ == "__main__":
    main()
