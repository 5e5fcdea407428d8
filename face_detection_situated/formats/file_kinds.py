"""Telling images, videos and bags apart, and listing a folder's."""

import re
from collections.abc import Sequence
from pathlib import Path

import cv2

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import plain_name

IMAGE_SUFFIXES = (
    *(".bmp", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm"),
    *(".tif", ".tiff", ".webp"),
)
VIDEO_SUFFIXES = (
    *(".3gp", ".avi", ".flv", ".h264", ".h265", ".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
)
STORAGE_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".mcap.zst", ".db3.zst")  # ROS 2's
BAG_SUFFIXES = (".bag", *STORAGE_SUFFIXES)
BAG_METADATA = "metadata.yaml"


def ends_in(path: Path, suffixes: tuple[str, ...]) -> bool:
    """Return whether a name has one of these suffixes, in any letter case."""
    return path.name.lower().endswith(suffixes)


def is_bag(path: Path) -> bool:
    """Return whether a path is a bag's folder, or one of its files."""
    if path.is_dir():
        return any(ends_in(file, STORAGE_SUFFIXES) for file in path.iterdir())
    return ends_in(path, BAG_SUFFIXES) or path.name == BAG_METADATA


def is_video(path: Path) -> bool:
    """Return whether to read a file as video. One with an unknown suffix is, unless an image."""
    if ends_in(path, VIDEO_SUFFIXES):
        return True
    if ends_in(path, IMAGE_SUFFIXES) or not path.is_file():
        return False
    with plain_name(path) as name:
        return not cv2.haveImageReader(name)


def by_number(name: str) -> str:
    """Return a key that sorts 9.png before 10.png."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower())


def visible_in(folder: Path) -> list[Path]:
    """Return what a folder shows, in the order of its numbers."""
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(visible, key=lambda path: (by_number(path.name), path.name))


def files_in(paths: Sequence[Path], *, videos: bool = False) -> list[Path]:
    """Return the paths, with each folder's images in its place, and its `videos` if asked."""
    suffixes = IMAGE_SUFFIXES + VIDEO_SUFFIXES * videos
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"cannot read {path}: it does not exist")
        if not path.is_dir() or is_bag(path):
            files.append(path)
        elif own := [file for file in visible_in(path) if ends_in(file, suffixes)]:
            files += own
        else:
            what = "photo or video" if videos else "images"
            raise InputError(f"{path} holds no {what}; they end in {', '.join(suffixes)}")
    return files
