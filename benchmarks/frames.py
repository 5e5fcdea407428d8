"""Single frames with no history: `python -m benchmarks.frames [--plot FILE]`."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
from matplotlib.figure import Figure

from benchmarks import composed
from benchmarks.other_peers import other_peers
from face_detection_situated import Detector, Frame
from face_detection_situated.evaluation.benchmark import (
    FULL_PEER,
    PEER_NAMES,
    Benchmark,
    Finder,
    peers,
    whole_frame_yunet,
)
from face_detection_situated.evaluation.data import DATA, YUNET
from face_detection_situated.evaluation.labelled import Example, read_examples
from face_detection_situated.evaluation.scoring import Tally
from face_detection_situated.formats.figure_file import write_figure

REPEATS = 3
LEAST_PLOTTED = 0.85  # recall
RUNTIMES = {
    "YuNet": ("tab:orange", "Whole-frame YuNet, ONNX Runtime"),
    "OpenVINO": ("tab:blue", "The same scales, OpenVINO at 16 bits"),
}


def ours() -> dict[str, Finder]:
    """Return both models."""
    return {"builtin": Detector().detect, "yunet": Detector(YUNET).detect}


def compare(
    title: str, frames: Iterable[composed.Labelled], finders: dict[str, Finder], repeats: int = 1
) -> Benchmark:
    """Warm every contender up, run the benchmark and print it."""
    frames, result = list(frames), Benchmark(finders | peers(YUNET))
    for frame in {frame.camera: frame for frame, _ in frames}.values():
        for find in [*result.contenders.values()] * 2:
            find(frame)
    for frame, labels in frames * repeats:
        result.run(frame, labels)
    print(f"\n### {title} ({len(frames)} frames)\n\n{result.table(repeats)}")
    return result


def given(change: Callable[[Frame], Frame]) -> dict[str, Finder]:
    """Return both models, seeing each frame only as `change` leaves it."""
    return {name: lambda frame, find=find: find(change(frame)) for name, find in ours().items()}


def floor_only(frame: Frame) -> Frame:
    """Return what a plain camera on a robot knows."""
    return Frame(frame.image, frame.camera, None, frame.ground)


def by_scene(examples: list[Example]) -> None:
    """Print how many faces each detector finds in each scene."""
    finders, tallies = ours() | {FULL_PEER: whole_frame_yunet(YUNET)}, defaultdict(Tally)
    for example in examples:
        for name, find in finders.items():
            tallies[example.record["scene"], name].add(find(example.frame()), example.labels)
    print("\n| Scene | Faces |", " | ".join(finders), "|\n" + "| --- " * 5 + "|")
    for scene in dict.fromkeys(scene for scene, _ in tallies):
        found = " | ".join(str(len(tallies[scene, name].hits)) for name in finders)
        print(f"| {scene} | {tallies[scene, FULL_PEER].faces} | {found} |")


def plot(result: Benchmark, path: Path) -> None:
    """Draw recall against CPU time."""
    points = {
        name: (r.milliseconds, 100 * r.found / r.tally.faces)
        for name, r in result.results.items()
        if r.found > LEAST_PLOTTED * r.tally.faces
    }
    figure = Figure(figsize=(7.5, 4.4))
    axes = figure.subplots()
    for prefix, (colour, label) in RUNTIMES.items():
        if scales := [point for name, point in points.items() if name.startswith(prefix)]:
            axes.plot(*zip(*scales, strict=True), "o-", color=colour, label=label)
    for name, point in points.items():
        where = {"xytext": (0, 7), "textcoords": "offset points", "ha": "center", "fontsize": 9}
        if name in PEER_NAMES:
            axes.annotate(name.removeprefix("YuNet "), point, color=RUNTIMES["YuNet"][0], **where)
        elif not name.startswith(tuple(RUNTIMES)):
            is_ours = name in {"builtin", "yunet"}
            axes.plot(*point, "D", color="tab:green" if is_ours else "grey")
            axes.annotate(f"ours, {name}" if is_ours else name, point, **where)
    axes.set(xscale="log", xlabel="CPU time a 640x480 frame (ms)", ylabel="Faces found (%)")
    axes.xaxis.set_minor_formatter("{x:g}")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.12, 0.1)
    axes.grid(alpha=0.3, which="both")
    axes.legend(loc="lower right")
    write_figure(path, figure, dpi=120, bbox_inches="tight")


def main() -> None:
    """Print every table for single frames."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="Also time other detectors, and draw them all.")
    path = parser.parse_args().plot
    cv2.setNumThreads(1)
    people = read_examples(DATA / "rgbd_people")
    real = [(e.frame(), e.labels) for e in people + read_examples(DATA / "rgbd_rooms")]
    compare("Real RGB-D frames", real, ours(), REPEATS)
    by_scene(people)
    compare("The same, with no constraint", real, given(lambda frame: Frame(frame.image)), REPEATS)
    with_floor = [(frame, labels) for frame, labels in real if frame.ground]
    compare("Real frames, only the floor known", with_floor, given(floor_only), REPEATS)
    for width, height, eye in (
        (640, 480, 0.4),
        (640, 480, 1.25),
        (1280, 720, 1.25),
        (1920, 1080, 1.25),
    ):
        frames = composed.stills(composed.camera(width, height), eye, 60)
        compare(f"Composed {width}x{height} RGB-D, camera at {eye} m", frames, ours())
    if path:
        plot(compare("Other detectors", real, ours() | other_peers()), path)


if __name__ == "__main__":
    main()
