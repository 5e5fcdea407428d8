"""`fds evaluate`."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from face_detection_situated.cli.arguments import (
    add_detector_options,
    chosen,
    detector_from,
    protect_files,
)
from face_detection_situated.detection.yunet import USUAL_THRESHOLD
from face_detection_situated.evaluation.benchmark import FULL_PEER, Finder, whole_frame_yunet
from face_detection_situated.evaluation.labelled import read_examples
from face_detection_situated.evaluation.plots import plot_recall
from face_detection_situated.evaluation.scoring import Tally
from face_detection_situated.formats.figure_file import check_plot_name
from face_detection_situated.formats.model_files import YUNET_FILES

LOWEST_SCORE = 0.05  # where the curves end


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add(
        "labels",
        type=Path,
        metavar="SET",
        help="A JSON or CSV file, or a folder with annotations.json.",
    )
    add("--plot", type=Path, metavar="FILE", help="Draw recall against false alarms.")
    add("--peer", metavar="YUNET", help="Also score whole-frame YuNet: yunet, or its file's path.")
    add(
        "--min-width", type=float, default=0, metavar="N", help="Ignore narrower labels, in pixels."
    )
    add("--json", action="store_true", help="Print JSON.")
    add_detector_options(parser)


def run(args: argparse.Namespace) -> None:
    """Print each detector's recall and false alarms, and plot them if asked."""
    examples, detector = read_examples(args.labels), detector_from(chosen(args))
    name = Path(detector.model).name
    finders: dict[str, Finder] = {name: detector.detect}
    curves: dict[str, Finder] = {}
    if args.peer:
        finders[FULL_PEER] = whole_frame_yunet(
            YUNET_FILES.named(args.peer), threshold=USUAL_THRESHOLD
        )
    if args.plot:
        check_plot_name(args.plot)
        protect_files(chosen(args) | {"images": [each.path for each in examples]}, own=[args.plot])
        curves[name] = detector_from(chosen(args) | {"min_score": LOWEST_SCORE}).detect
        if args.peer:
            curves[FULL_PEER] = whole_frame_yunet(YUNET_FILES.named(args.peer), threshold=0.3)
    tallies, plotted = ({key: Tally() for key in group} for group in (finders, curves))

    for example in tqdm(examples, unit=" images", leave=False, disable=None):
        frame = example.frame()
        labels = [replace(x, ignore=x.ignore or x.box[2] < args.min_width) for x in example.labels]
        for group, counts in ((finders, tallies), (curves, plotted)):
            for key, find in group.items():
                counts[key].add(find(frame), labels)

    if args.plot:
        plot_recall(plotted, args.plot, args.command)
    for key, tally in tallies.items():
        found, wrong = len(tally.hits), len(tally.false_alarms)
        recall = found / tally.faces if tally.faces else None
        figures = {"images": tally.frames, "faces": tally.faces, "found": found, "recall": recall}
        print(
            json.dumps({"detector": key, **figures, "false_alarms": wrong})
            if args.json
            else f"{key}: found {found} of {tally.faces} faces"
            + ("" if recall is None else f" ({recall:.1%})")
            + f", with {wrong} false alarms in {tally.frames} images"
        )
