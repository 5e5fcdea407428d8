"""Generate the message packages that have no wheels, into the running virtual environment."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from face_detection_situated.ros.messages.camera_types import CAMERA_DEFINITIONS
from face_detection_situated.ros.messages.definitions import DEFINITIONS as RECORDED

# The part of the action that the head adapter uses.
DEFINITIONS = {
    **RECORDED,
    **CAMERA_DEFINITIONS,
    "control_msgs/action/FollowJointTrajectory": (
        "trajectory_msgs/JointTrajectory trajectory\n---\n"
        "int32 error_code\nstring error_string\n---"
    ),
}
PREFIX = Path(sys.prefix)
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.20)
project({name})
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)
find_package(trajectory_msgs REQUIRED)
rosidl_generate_interfaces({name} {files}
  DEPENDENCIES geometry_msgs sensor_msgs std_msgs trajectory_msgs)
ament_package()
"""
MANIFEST = """<package format="3"><name>{name}</name><version>0.0.0</version>
<description>For tests.</description><maintainer email="tests@example.com">tests</maintainer>
<license>Apache-2.0</license><member_of_group>rosidl_interface_packages</member_of_group></package>
"""


def forget_build_machine() -> None:
    """Drop the include folders of the machine that built the wheels from their CMake files."""

    def existing(match: re.Match[str]) -> str:
        kept = [p for p in match[2].split(";") if not p.startswith("/") or Path(p).exists()]
        return f'{match[1]}"{";".join(kept)}"'

    for path in (PREFIX / "share").rglob("*.cmake"):
        text = path.read_text()
        fixed = re.sub(r'(INTERFACE_INCLUDE_DIRECTORIES )"([^"]*)"', existing, text)
        if fixed != text:
            path.unlink()  # it may be a hard link into an installer's cache
            path.write_text(fixed)


def build(name: str, source: Path) -> None:
    """Build and install one message package."""
    files = []
    for kind, text in DEFINITIONS.items():
        if kind.startswith(f"{name}/"):
            _, folder, stem = kind.split("/")
            (source / folder).mkdir(exist_ok=True)
            files.append(f"{folder}/{stem}.{folder}")
            (source / files[-1]).write_text(text + "\n")
    (source / "CMakeLists.txt").write_text(CMAKE_LISTS.format(name=name, files=" ".join(files)))
    (source / "package.xml").write_text(MANIFEST.format(name=name))
    options = [
        f"-DCMAKE_INSTALL_PREFIX={PREFIX}",
        f"-DCMAKE_PREFIX_PATH={PREFIX}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DBUILD_TESTING=OFF",
        "-DCMAKE_BUILD_TYPE=Release",
    ]
    environment = os.environ | {"AMENT_PREFIX_PATH": str(PREFIX)}
    for arguments in (["-B", "build", *options], ["--build", "build", "-j2", "-t", "install"]):
        command = ["cmake", *arguments]
        subprocess.run(command, cwd=source, env=environment, stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    if sys.prefix == sys.base_prefix:
        sys.exit("run this with a virtual environment's Python")
    forget_build_machine()
    missing = [kind for kind in DEFINITIONS if not (PREFIX / "share" / f"{kind}.idl").exists()]
    for package in sorted({kind.partition("/")[0] for kind in missing}):
        with tempfile.TemporaryDirectory() as folder:
            build(package, Path(folder))
