"""`fds simulate`."""

import argparse
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from face_detection_situated.errors import InputError
from face_detection_situated.simulation.world import ROBOT, write_world


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("--headless", action="store_true", help="Open no window, and need no display.")
    add("--speed", type=float, default=1, metavar="N", help="Of real time, at most. Default: 1.")
    add("--write", type=Path, metavar="FOLDER", help="Only write the world, into a new folder.")
    add("--urdf", action="store_true", help="Only print the robot's description.")


def run(args: argparse.Namespace) -> None:
    """Run Gazebo until it ends, or this command is told to stop."""
    if not 0.01 <= args.speed <= 100:
        raise InputError("--speed must be from 0.01 to 100")
    if args.urdf:
        print(ROBOT.read_text(encoding="utf-8"), end="")
    elif args.write:
        args.write.mkdir(parents=True)
        print(write_world(args.write, args.speed))
    elif not shutil.which("gz"):
        raise InputError("Gazebo is not installed: apt install ros-jazzy-ros-gz")
    else:
        with tempfile.TemporaryDirectory(prefix="fds-world-") as folder:
            window = ["-s", "--headless-rendering"] * args.headless
            _supervise(["gz", "sim", "-r", *window, str(write_world(Path(folder), args.speed))])


def _supervise(command: list[str]) -> None:
    environment = {"GZ_IP": "127.0.0.1"} | os.environ
    with subprocess.Popen(command, env=environment) as gazebo:
        try:
            if gazebo.wait():
                raise InputError(f"Gazebo ended with status {gazebo.returncode}")
        except KeyboardInterrupt:
            pass  # the usual way to end a simulation
        finally:
            gazebo.send_signal(signal.SIGINT)
            try:
                gazebo.wait(4)
            except subprocess.TimeoutExpired:
                gazebo.kill()
