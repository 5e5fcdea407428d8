"""`fds doctor`."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from face_detection_situated.base.errors import InputError
from face_detection_situated.cli.arguments import (
    add_detector_options,
    chosen,
    detector_from,
    with_camera_file,
)
from face_detection_situated.cli.bag import add_replay_options, replay_from
from face_detection_situated.ros.bags.checkup import examine
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.topics import Topics
from face_detection_situated.ros.messages.unpacking import CARRIERS
from face_detection_situated.ros.stream.checks import Finding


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


def _listen(path: Path, values: dict[str, Any]) -> tuple[list[Finding], dict[str, Any]]:
    if not 0 < values["seconds"] <= 60:
        raise InputError("--seconds must be from 0 to 60")
    try:
        from face_detection_situated.ros.nodes.sampler import sample  # noqa: PLC0415 - needs ROS
    except ImportError as error:
        raise InputError(
            "a live system needs ROS 2: source its setup.bash, or name a bag"
        ) from error
    asked = [values.get(name, "").strip("/") for name in Topics.names()]
    return sample(path, values["seconds"], asked, values["namespace"])


def _examine(bag: Bag, values: dict[str, Any]) -> list[Finding]:
    return examine(replay_from(bag, values), detector_from(values))


def _examine_live(values: dict[str, Any]) -> list[Finding]:
    """Check a short recording, under a running detector's settings but for those given here."""
    with tempfile.TemporaryDirectory(prefix="fds-doctor-") as folder:
        findings, settings = _listen(Path(folder, "live"), values)
        with Bag(Path(folder, "live")) as bag:
            if not any(kind in CARRIERS["image"] for kind in bag.types.values()):
                remedy = "start the camera's driver, and check ROS_DOMAIN_ID"
                return [*findings, Finding("topics", "no image arrived", remedy)]
            try:
                return findings + _examine(bag, with_camera_file(settings | values))
            except InputError as error:  # what the nodes have said is still worth printing
                return [*findings, Finding("camera", "it could not be checked", str(error))]


def run(args: argparse.Namespace) -> None:
    """Print each check, and what to change for each problem."""
    values = chosen(args)
    if args.bag:
        with Bag(args.bag) as bag:
            findings = _examine(bag, values)
    else:
        findings = _examine_live(values)
    problems = [finding for finding in findings if finding.remedy]
    for finding in sorted(findings, key=problems.__contains__):
        print(f"{'FIX' if finding.remedy else 'ok':<4}{finding.subject:<13}{finding.text}")
        if finding.remedy:
            print(f"{'':<17}-> {finding.remedy}")
    if problems:
        raise InputError(f"{len(problems)} of the checks found a problem")
