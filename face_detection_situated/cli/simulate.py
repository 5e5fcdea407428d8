"""`fds simulate`."""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path

from face_detection_situated.base import processes
from face_detection_situated.base.errors import InputError
from face_detection_situated.simulation.gazebo.world import ROBOT, write_world

POLL_PERIOD = 0.1  # seconds
GRACE = 4.0  # seconds for Gazebo to end; `ros2 launch` allows this command 5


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
            _supervise(write_world(Path(folder), args.speed), headless=args.headless)


def _supervise(world: Path, *, headless: bool) -> None:
    """Run the server, and the window if it is wanted, until either ends."""
    # A plain `gz sim` forks both, and they would outlive it if it were killed.
    server = ["gz", "sim", "-r", "-s", str(world)]
    commands = [[*server, "--headless-rendering"]] if headless else [server, ["gz", "sim", "-g"]]
    environment = {"GZ_IP": "127.0.0.1"} | os.environ
    running = []
    try:
        for command in commands:
            running.append(processes.start(command, env=environment))
        while all(process.poll() is None for process in running):
            time.sleep(POLL_PERIOD)
        for process in running:
            if process.returncode:
                raise InputError(f"Gazebo ended with status {process.returncode}")
    except KeyboardInterrupt:
        pass  # the usual way to end a simulation
    finally:
        processes.stop(running, GRACE)
