"""`fds bag`."""

import argparse
import json
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from face_detection_situated import __version__
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import replacing
from face_detection_situated.cli import many_bags
from face_detection_situated.cli.arguments import (
    add_detector_options,
    add_options,
    chosen,
    detector_from,
    protect_files,
)
from face_detection_situated.cli.config_file import is_run_record
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.models import checksums
from face_detection_situated.formats.camera_file import read_camera
from face_detection_situated.formats.file_kinds import BAG_SUFFIXES, VIDEO_SUFFIXES, ends_in
from face_detection_situated.parts.naming import Namer
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.pipeline import read_places
from face_detection_situated.ros.bags import run as running
from face_detection_situated.ros.bags.checkup import Checkup
from face_detection_situated.ros.bags.jobs import BagJob
from face_detection_situated.ros.bags.outputs import bag_output
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.replay import Replay
from face_detection_situated.ros.bags.topics import Topics
from face_detection_situated.ros.stream.settings import FLOOR, StreamSettings
from face_detection_situated.runs import outputs
from face_detection_situated.search.settings import Settings

MAX_VIDEO_RATE = 120


def add_replay_options(parser: argparse.ArgumentParser, count: str | None = None) -> None:
    """Declare how to read a bag. `count` is argparse's "+" or "?"."""
    kinds = "A .bag, .mcap, .db3 or folder."
    parser.add_argument("bag", type=Path, nargs=count, metavar="PATH", help=kinds)
    parser.add_argument(
        "--camera", type=Path, metavar="FILE", help="A calibration to use in place of the bag's."
    )
    add_options(parser, "topics, found in the bag unless they are named", Topics)
    add_options(parser, "frames, units and timing", StreamSettings)


def replay_from(bag: Bag, values: Mapping[str, Any]) -> Replay:
    """Return the replay that these options describe."""
    return Replay(bag, Topics.pick(values), StreamSettings.pick(values), values["camera"])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="JSON lines. With no output they are printed.")
    add("--video", type=Path, metavar="FILE", help="An annotated .mp4, .mov, .mkv or .avi.")
    add("--out-bag", type=Path, metavar="FOLDER", help="A ROS 2 bag of the detections.")
    add("--visits", type=Path, metavar="FILE", help="A CSV table of who came, when and where.")
    add("--shade", action="store_true", help="Darken the video where it was not searched.")
    add("--frame", default="", metavar="NAME", help="Also give positions in this TF frame.")
    add("--quiet", action="store_true", help="Show no progress and no summary.")
    add(
        "--jobs",
        type=int,
        metavar="N",
        help="Bags to work on at once. With several bags, each output names a folder, and bags "
        "that are finished there are skipped. Default: 1.",
    )
    add_replay_options(parser, "+")
    add_detector_options(parser)
    add_options(parser, "naming people", GallerySettings)


def _output_frame(asked: str, replay: Replay) -> outputs.OutputFrame:
    """Return the frame of `--frame`. With `--camera-height`, the floor's needs no TF."""
    settings = replay.settings
    is_floor = asked in {FLOOR, settings.floor_frame} and not replay.has_tf
    if settings.camera_height and (is_floor or not asked):
        return outputs.OutputFrame(asked or FLOOR, settings.floor_pose)
    return outputs.OutputFrame(asked)


def run(args: argparse.Namespace) -> None:
    """Track the faces in one bag, or in each of many."""
    values = chosen(args)
    if args.frame:
        values["fixed_frame"] = values["frame"] = args.frame.lstrip("/")
    if args.shade and not args.video:
        raise InputError("--shade needs --video")
    if args.out and ends_in(args.out, VIDEO_SUFFIXES + BAG_SUFFIXES):
        raise InputError(f"--out writes JSON lines; for {args.out} use --video or --out-bag")
    detector, namer = detector_from(values), Namer.of(GallerySettings.pick(values))
    track = partial(_track, values, detector, namer)
    if many_bags.wanted(args):
        if values.get("place_file"):
            raise InputError("a place file learns from one bag at a time")
        detector.warm_up()  # once, and not in each bag's process
        many_bags.run(args, _terms(values, detector, namer), track)
    else:
        track(BagJob(args.bag[0], args.out, args.video, args.out_bag, args.visits))


def _terms(values: Mapping[str, Any], detector: Detector, namer: Namer | None) -> list[Any]:
    """Return everything beside a bag itself on which its outputs depend."""
    groups = Settings, StreamSettings, Topics
    return [
        __version__,
        checksums(detector.model),
        [asdict(group.pick(values)) for group in groups],
        values["camera"]
        and [asdict(read_camera(values["camera"], rectified=r)) for r in (False, True)],
        namer and namer.record,
        [values["frame"], values["shade"]],
    ]


def _write_record(
    stack: ExitStack, values: Mapping[str, Any], job: BagJob, record: dict[str, Any]
) -> None:
    """Have the record of a run appear when `stack` closes, if that destroys nothing."""
    earlier, text = job.recorded(), json.dumps(record, indent=2) + "\n"
    if earlier == json.loads(text):
        return  # which lets --config repeat a run in place
    # With several bags the user has named only folders, so each file is a side file.
    unnamed = [job.record, job.out, job.video, job.visits] if job.one_of_many else [job.record]
    if is_run_record(earlier):
        protect_files(values, named=[job.record])
    else:
        protect_files(values, own=unnamed)
    stack.enter_context(replacing(job.record)).write_text(text, encoding="utf-8")


def _track(values: Mapping[str, Any], detector: Detector, namer: Namer | None, job: BagJob) -> None:
    """Write one bag's outputs, with a record of the run beside the first."""
    with Bag(job.bag) as bag, ExitStack() as stack:
        replay = replay_from(bag, values)
        place, checkup = _output_frame(values["frame"], replay), Checkup(replay)
        if place.stated is not None and values["frame"]:  # so TF is not asked for it
            replay.settings = replace(replay.settings, fixed_frame="")
        place_file = replay.settings.place_file
        detector.prior = read_places(place_file, replay.settings.fixed_frame)
        pipeline = running.pipeline_for(replay, detector, namer)
        places = Path(place_file).expanduser() if place_file else None
        protect_files({**values, "bag": bag.path}, named=[job.out, job.video, job.visits, places])
        if job.outputs:  # entered first, so it appears last: it says that the job is done
            record = running.run_record(replay, detector) | job.receipt
            _write_record(stack, values, job, record | ({"gallery": namer.record} if namer else {}))
        sinks = [] if job.outputs else [outputs.lines_to(sys.stdout, place)]
        if job.out:
            sinks.append(stack.enter_context(outputs.lines_output(job.out, place)))
        if job.out_bag:
            sinks.append(stack.enter_context(bag_output(job.out_bag, replay.settings)))
        if job.video:
            rate = round(min((len(replay) - 1) / max(bag.duration, 1e-3), MAX_VIDEO_RATE), 2)
            video = outputs.video_output(job.video, rate, detector if values["shade"] else None)
            sinks.append(stack.enter_context(video))
        table = job.visits and stack.enter_context(replacing(job.visits))
        quiet = values["quiet"] or job.one_of_many
        totals = running.run(replay, pipeline, [*sinks, checkup], place, quiet=quiet)
        if not totals.posed:
            causes = [cause for name, cause in replay.problems if name in {"pose", "camera"}]
            cause = causes[0] if causes else "TF lacks it; leave out --frame for the floor's"
            raise InputError(f"no image can be placed in the frame {place.name!r}: {cause}")
        if table:
            totals.write_visits(table)

    if places:
        pipeline.save_places(places)
    prefix = f"{job.bag}: " if job.one_of_many else ""
    for finding in checkup.findings(totals, len(replay), passing=True):
        if finding.remedy:
            sys.stderr.write(f"fds: warning: {prefix}{finding}\n")
    if not values["quiet"]:
        used = ", ".join(f"{role} {topic}" for role, topic in replay.roles.items())
        sys.stderr.write(f"{prefix}{totals.closing_line()}; {used}\n")
