"""What colcon reads. The rest is in pyproject.toml."""

from pathlib import Path

from setuptools import find_namespace_packages, setup

NAME = "face_detection_situated"

setup(
    name=NAME,
    packages=find_namespace_packages(include=[NAME, f"{NAME}.*"], exclude=["*.__pycache__"]),
    package_data={NAME: ["py.typed", "simulation/gazebo/*.urdf", "*/weights/*.npz"]},
    python_requires=">=3.10",
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *(
            (f"share/{NAME}/{folder}", sorted(map(str, Path(folder).iterdir())))
            for folder in ("launch", "config")
        ),
    ],
    entry_points={
        "console_scripts": [
            f"fds = {NAME}.cli.main:main",
            f"camera_calibration = {NAME}.ros.nodes.camera_calibration.node:main",
            f"depth_capture = {NAME}.ros.nodes.depth_capture.node:main",
            f"face_detector = {NAME}.ros.nodes.face_detector:main",
            f"face_follower = {NAME}.ros.nodes.face_follower.node:main",
            f"face_publisher = {NAME}.ros.nodes.face_publisher.node:main",
            f"faces = {NAME}.ros.nodes.faces:main",
            f"faces_with_follower = {NAME}.ros.nodes.faces_with_follower:main",
        ]
    },
)
