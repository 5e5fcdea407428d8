"""Calibration files: ROS's `camera_info` YAML and INI, and OpenCV's YAML."""

import itertools
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import (
    MAX_TEXT_BYTES,
    parse_yaml,
    read_bytes,
    read_text,
    refuse_unwritable,
    write_bytes,
)
from face_detection_situated.geometry.camera import Camera

# Each field's name in a calibration file, in a printed CameraInfo message, and in an INI file.
_NAMES = {
    "width": ("image_width", "width"),
    "height": ("image_height", "height"),
    "matrix": ("camera_matrix", "k"),
    "distortion": ("distortion_coefficients", "d", "distortion"),
    "projection": ("projection_matrix", "p", "projection"),
}


def read_camera(path: str | Path, *, rectified: bool = False) -> Camera:
    """Return the camera in a calibration file, or with `rectified` that of its rectified images."""
    path = Path(path)
    # A calibration is often pasted from a web page or a chat, or indented by hand.
    text = re.sub(r"(?m)^\s*```.*", "", read_text(path)).replace("\xa0", " ").expandtabs(2)
    if re.search(r"^\s*\[image\]", text, re.MULTILINE | re.IGNORECASE):
        fields = _ini_fields(text)
    else:
        fields = parse_yaml(re.sub(r"^%YAML.*|!!opencv-matrix|---\s*\Z", "", text), path)
    try:
        if not isinstance(fields, Mapping):
            raise InputError("it is not a camera_info YAML or INI file")
        fields = {re.sub(r"[\s-]+", "_", str(k).strip().lower()): v for k, v in fields.items()}
        return _rectified(_camera(fields), fields) if rectified else _camera(fields)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def camera_yaml(camera: Camera, name: str = "camera") -> str:
    """Return a camera as `camera_info` YAML. Its rectified image keeps the camera's matrix."""

    def matrix(key: str, values: ArrayLike) -> str:
        grid = np.atleast_2d(values)
        # YAML 1.1 reads 1e-05 as text, so there are no exponents.
        data = ", ".join(np.format_float_positional(value, trim="0") for value in grid.flat)
        return f"{key}:\n  rows: {len(grid)}\n  cols: {grid.shape[1]}\n  data: [{data}]\n"

    count = max(len(camera.distortion), 8 if camera.model == "rational_polynomial" else 5)
    return (
        f"image_width: {camera.width}\nimage_height: {camera.height}\n"
        f"camera_name: {json.dumps(name)}\n"
        + matrix("camera_matrix", camera.matrix)
        + f"distortion_model: {camera.model}\n"
        + matrix("distortion_coefficients", camera.coefficients[:count])
        + matrix("rectification_matrix", np.eye(3))
        + matrix("projection_matrix", np.column_stack([camera.matrix, np.zeros(3)]))
    )


def write_keeping(path: Path, text: str) -> Path | None:
    """Write a file. One with other contents is first kept as NAME.1.bak or so; return that."""
    refuse_unwritable(path)
    data, kept = text.encode(), None
    if path.is_file() and (old := read_bytes(path, 64 * MAX_TEXT_BYTES)) != data:
        names = (path.with_name(f"{path.name}.{number}.bak") for number in itertools.count(1))
        kept = next(name for name in names if not (name.exists() or name.is_symlink()))
        write_bytes(kept, old, like=path)
    write_bytes(path, data)
    return kept


def write_camera(path: str | Path, camera: Camera, name: str = "camera") -> Path | None:
    """Write `camera_info` YAML; return where the file that was there is kept, if there was one."""
    return write_keeping(Path(path), camera_yaml(camera, name))


def _ini_fields(text: str) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    values: list[str] = []
    for line in text.splitlines():
        content = re.split("[#;]", line)[0].strip()
        if re.match(r"[-+.\d]", content):
            values += content.split()
        elif content:
            values = fields.setdefault(content, [])
    return fields


def _numbers(fields: Mapping[str, Any], field: str, count: int | None) -> list[float]:
    name = next((name for name in _NAMES[field] if name in fields), None)
    if name is None:
        raise InputError(f"it has no {_NAMES[field][0]}")
    value = fields[name]
    if isinstance(value, Mapping):
        value = next((value[key] for key in value if str(key).lower() == "data"), None)
    rows = value if isinstance(value, list) else [value]
    try:
        numbers = [float(x) for row in rows[:16] for x in (row if isinstance(row, list) else [row])]
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers written with a decimal point") from error
    if count is not None and len(numbers) != count:
        raise InputError(f"{name} must hold {count} numbers, not {len(numbers)}")
    return numbers


def _camera(fields: Mapping[str, Any]) -> Camera:
    (width,), (height,) = _numbers(fields, "width", 1), _numbers(fields, "height", 1)
    fx, _, cx, _, fy, cy, *last_row = _numbers(fields, "matrix", 9)
    if fx == 0:
        raise InputError("the camera is not calibrated: its focal length is 0")
    if last_row != [0, 0, 1]:
        raise InputError("camera_matrix must end in the row 0 0 1")
    if not (width.is_integer() and height.is_integer()):
        raise InputError(f"the image size {width:g}x{height:g} is not in whole pixels")
    distortion = _numbers(fields, "distortion", None)
    model = fields.get("distortion_model") or (
        "rational_polynomial" if len(distortion) > 5 else "plumb_bob"
    )
    if not isinstance(model, str):
        raise InputError("distortion_model must be a name")
    return Camera(int(width), int(height), fx, fy, cx, cy, distortion, model=model.strip().lower())


def _rectified(raw: Camera, fields: Mapping[str, Any]) -> Camera:
    """Return the pinhole of the projection matrix, or of the camera matrix if there is none."""
    if fields.keys() & _NAMES["projection"]:
        fx, _, cx, _, _, fy, cy, *_ = _numbers(fields, "projection", 12)
        if fx:
            return Camera(raw.width, raw.height, fx, fy, cx, cy)
    return Camera(raw.width, raw.height, raw.fx, raw.fy, raw.cx, raw.cy)
