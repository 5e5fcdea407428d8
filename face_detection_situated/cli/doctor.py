"""`fds doctor`."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from face_detection_situated.base.errors import InputError
from face_detection_situated.cli.arguments import add_detector_options, chosen, detector_from
from face_detection_situated.cli.bag import add_replay_options, replay_from
from face_detection_situated.ros.bags.checkup import Finding, examine
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.topics import Topics
from face_detection_situated.ros.messages.unpacking import CARRIERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add(
        "--seconds",
        type=float,
        default=4,
        metavar="N",
        help="With no bag, how long to listen. Default: 4.",
    )
    add_replay_options(parser, "?")
    add_detector_options(parser)


def _listen(path: Path, values: dict[str, Any]) -> list[Finding]:
    if not 0 < values["seconds"] <= 60:
        raise InputError("--seconds must be from 0 to 60")
    try:
        from face_detection_situated.ros.nodes.sampler import sample  # noqa: PLC0415 - needs ROS
    except ImportError as error:
        raise InputError(
            "a live system needs ROS 2: source its setup.bash, or name a bag"
        ) from error
    return sample(path, values["seconds"], [values.get(n, "").strip("/") for n in Topics.names()])


def run(args: argparse.Namespace) -> None:
    """Print each check, and what to change for each problem."""
    values = chosen(args)
    with tempfile.TemporaryDirectory(prefix="fds-doctor-") as folder:
        path = args.bag or Path(folder, "live")
        findings = [] if args.bag else _listen(path, values)
        with Bag(path) as bag:
            if args.bag or any(kind in CARRIERS["image"] for kind in bag.types.values()):
                findings += examine(replay_from(bag, values), detector_from(values))
            else:
                remedy = "start the camera's driver, and check ROS_DOMAIN_ID"
                findings.append(Finding("topics", "no image arrived", remedy))
    problems = [finding for finding in findings if finding.remedy]
    for finding in sorted(findings, key=problems.__contains__):
        print(f"{'FIX' if finding.remedy else 'ok':<4}{finding.subject:<13}{finding.text}")
        if finding.remedy:
            print(f"{'':<17}-> {finding.remedy}")
    if problems:
        raise InputError(f"{len(problems)} of the checks found a problem")
