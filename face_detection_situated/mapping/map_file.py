"""Point clouds as binary PLY files, and a room map as one of them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Floats
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import read_bytes, write_bytes

VERSION = 1
MAX_POINTS = 200_000
MAP_POINT = np.dtype([(name, "<f4") for name in ("x", "y", "z", "sigma", "intensity")])
_TITLE = "face_detection_situated room map"


def _header(kind: np.dtype[Any], count: int, comments: Sequence[str]) -> bytes:
    lines = ["ply", "format binary_little_endian 1.0", *(f"comment {text}" for text in comments)]
    lines.append(f"element vertex {count}")
    for name in kind.names or ():
        lines.append(f"property {'float' if kind[name].kind == 'f' else 'uchar'} {name}")
    return "\n".join([*lines, "end_header\n"]).encode()


def ply(vertices: NDArray[Any], comments: Sequence[str] = ()) -> bytes:
    """Return the file for a record array of little-endian floats and bytes."""
    return _header(vertices.dtype, len(vertices), comments) + vertices.tobytes()


def _comments(frame: str) -> list[str]:
    return [f"{_TITLE} {VERSION}", f"frame {quote(frame)}"]


def write_map(path: Path, points: Floats, frame: str) -> None:
    """Write rows of x, y, z, sigma and intensity, with the name of their frame."""
    write_bytes(path, ply(points.astype("<f4").ravel().view(MAP_POINT), _comments(frame)))


def read_map(path: Path) -> tuple[Floats, str]:
    """Undo `write_map`."""
    data = read_bytes(path, 1 << 23)
    start = data[:4096].decode("latin-1")
    if not (version := re.search(rf"comment {_TITLE} (\d+)\n", start)):
        raise InputError(f"{path} is not a room map")
    if int(version[1]) != VERSION:
        raise InputError(f"{path} is a room map of version {version[1]}; this reads {VERSION}")
    if found := re.search(r"comment frame (.*)\nelement vertex (\d+)\n", start):
        frame, count = unquote(found[1]), int(found[2])
        header = _header(MAP_POINT, count, _comments(frame))
        if data.startswith(header) and len(data) == len(header) + count * MAP_POINT.itemsize:
            return np.frombuffer(data, "<f4", offset=len(header)).reshape(-1, 5), frame
    raise InputError(f"the room map {path} is cut short or damaged")


def is_odometry(frame: str) -> bool:
    """Return whether a frame's origin is wherever the robot was when it was last switched on."""
    return "odom" in frame.lower()
