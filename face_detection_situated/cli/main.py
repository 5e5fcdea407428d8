"""The `fds` command."""

import argparse
import atexit
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import cv2

from face_detection_situated import __version__
from face_detection_situated.base.compiled import announce_compiling
from face_detection_situated.base.errors import InputError

# Each is a module here with `add_arguments` and `run`. Only the one in use is imported.
COMMANDS = {
    "demo": "Make a small bag of a room with people, and find their faces.",
    "detect": "Find the faces in images, folders, a video or a webcam.",
    "bag": "Track the faces in a ROS 1 or ROS 2 bag.",
    "depth": "Measure depth from several views of one plain camera.",
    "calibrate": "Calibrate a camera's lens, or its place on the robot.",
    "board": "Write a calibration board to print.",
    "locate": "Locate one face by its eyes, nose and mouth, with no network.",
    "enroll": "Add a person to a gallery of known faces.",
    "gallery": "List the people in a gallery, or forget some.",
    "simulate": "Start Gazebo with a robot in a room with people.",
    "doctor": "Check a bag or a live robot, and say what to change.",
    "benchmark": "Time the detector beside whole-frame YuNet on your own bag.",
    "evaluate": "Score the detector on a labelled set of images.",
    "models": "List the models, or download YuNet and the recogniser.",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def build_parser(wanted: Sequence[str]) -> argparse.ArgumentParser:
    """Return the parser, with the options of the commands in `wanted`."""
    parser = _Parser(prog="fds", description="Face detection for robots.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in wanted:
            module = importlib.import_module(f"face_detection_situated.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run, command=f"fds {name}")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    args = build_parser(words[:1]).parse_args(words)
    if argv is None and not vars(args).get("quiet"):  # it lasts as long as the process does
        announce_compiling()
    cv2.setNumThreads(1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")  # a file's name is printed as its bytes
    atexit.register(gc.freeze)  # collecting Numba's objects on the way out takes 0.4 s
    # Unwind on SIGTERM too, so that no scratch file is left.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print("fds: error:", *str(error).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("fds: interrupted", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, before)
    return 0
