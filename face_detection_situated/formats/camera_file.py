"""Calibration files: ROS's YAML, INI and archive, Kalibr's camchain, and OpenCV's YAML."""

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
from face_detection_situated.formats.calibration_archive import archived, is_archive
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.camera_checks import stated_camera

# Each field's name in a calibration file, in a printed CameraInfo message, and in an INI file.
_NAMES = {
    "width": ("image_width", "width"),
    "height": ("image_height", "height"),
    "matrix": ("camera_matrix", "k"),
    "distortion": ("distortion_coefficients", "d", "distortion"),
    "projection": ("projection_matrix", "p", "projection"),
}
_KALIBR_MODELS = {
    "radtan": "plumb_bob",
    "none": "plumb_bob",
    "equidistant": "equidistant",
    "equi": "equidistant",
}
# What the calibrator's archive may hold, best first. Its INI cannot name a fisheye's model.
_ARCHIVED = (("ost.yaml",), ("left.yaml", "right.yaml"), ("ost.txt",))

Fields = Mapping[str, Any]


def read_camera(path: str | Path, *, rectified: bool = False, topic: str = "") -> Camera:
    """Return the camera in a calibration file, or with `rectified` that of its rectified images.

    Of a file with several, `FILE:NAME` names one. Otherwise it is that of the images' `topic`, or
    the first.
    """
    path, name = Path(path), ""
    if ":" in path.name and not path.exists():
        file, _, name = path.name.rpartition(":")
        path = path.parent / file
    cameras = _archived(path) if is_archive(path) else _cameras(read_text(path), path)
    try:
        fields = _chosen(cameras, name, topic)
        return _camera(_from_kalibr(fields) if "intrinsics" in fields else fields, rectified)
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


def _cameras(text: str, path: Path) -> dict[str, Fields]:
    """Return the fields of each camera in a file, by the camera's name."""
    # A calibration is often pasted from a web page or a chat, or indented by hand.
    text = "\n".join(text.splitlines())
    text = re.sub(r"(?m)^\s*```.*", "", text).replace("\xa0", " ").expandtabs(2)
    if sections := re.split(r"(?mi)^\s*\[image\]", text)[1:]:
        return {
            _ini_name(section, number): _normalised(_ini_fields(section))
            for number, section in enumerate(sections)
        }
    document = parse_yaml(re.sub(r"^%YAML.*|!!opencv-matrix|---\s*\Z", "", text), path)
    if not isinstance(document, Mapping):
        raise InputError(f"{path}: it is not a camera_info YAML or INI file, or a camchain")
    fields = _normalised(document)
    chain = {
        name: _normalised(value)
        for name, value in sorted(fields.items())
        if re.fullmatch(r"cam\d+", name) and isinstance(value, Mapping)
    }
    return chain or {"": fields}


def _archived(path: Path) -> dict[str, Fields]:
    known = {name for names in _ARCHIVED for name in names}
    files = {n.lower(): data for n, data in archived(path, known.__contains__, MAX_TEXT_BYTES)}
    names = next((names for names in _ARCHIVED if files.keys() >= set(names)), None)
    if names is None:
        raise InputError(f"{path} holds no ost.yaml, left.yaml and right.yaml, or ost.txt")
    return {
        own or Path(name).stem: fields
        for name in names
        for own, fields in _cameras(files[name].decode("utf-8-sig", "replace"), path / name).items()
    }


def _chosen(cameras: dict[str, Fields], name: str, topic: str) -> Fields:
    choices = ", ".join(cameras)
    if name:
        if name.lower() not in cameras:
            raise InputError(f"it has no camera {name!r}; it holds {choices or 'only one'}")
        return cameras[name.lower()]
    if len(cameras) == 1 or not topic:
        return next(iter(cameras.values()))
    topic = f"/{topic.strip('/')}/"
    words = re.findall(r"[a-z]+\d*", topic.lower())
    named = [
        fields
        for fields in cameras.values()
        if topic.startswith(f"/{str(fields.get('rostopic')).strip('/')}/")
    ] or [fields for own, fields in cameras.items() if own in words]
    if len(named) != 1:
        raise InputError(
            f"it holds the cameras {choices}; say which took {topic[:-1]} by adding :NAME to the "
            "file's name"
        )
    return named[0]


def _normalised(fields: Mapping[Any, Any]) -> Fields:
    return {re.sub(r"[\s-]+", "_", str(k).strip().lower()): v for k, v in fields.items()}


def _ini_name(section: str, number: int) -> str:
    """Return "left" for the camera [narrow_stereo/left]."""
    heading = re.search(r"(?m)^\s*\[(?:.*/)?(.*)\]", section)
    return heading[1].strip().lower() if heading else str(number)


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


def _from_kalibr(fields: Fields) -> Fields:
    """Return one camera of a camchain under ROS's names."""
    projection = str(fields.get("camera_model", "pinhole")).strip().lower()
    model = str(fields.get("distortion_model")).strip().lower()
    if projection != "pinhole" or model not in _KALIBR_MODELS:
        raise InputError(
            f"the model {projection}-{model} is not supported; calibrate with pinhole-radtan or "
            "pinhole-equi"
        )
    fx, fy, cx, cy = _numbers(fields, "intrinsics", 4)
    width, height = _numbers(fields, "resolution", 2)
    return {
        "width": width,
        "height": height,
        "k": [fx, 0, cx, 0, fy, cy, 0, 0, 1],
        "d": [] if model == "none" else _numbers(fields, "distortion_coeffs", 4),
        "distortion_model": _KALIBR_MODELS[model],
    }


def _numbers(fields: Fields, field: str, count: int | None) -> list[float]:
    names = _NAMES.get(field, (field,))
    name = next((name for name in names if name in fields), None)
    if name is None:
        raise InputError(f"it has no {names[0]}")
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


def _camera(fields: Fields, rectified: bool) -> Camera:
    (width,), (height,) = _numbers(fields, "width", 1), _numbers(fields, "height", 1)
    matrix = _numbers(fields, "matrix", 9)
    if matrix[0] and matrix[6:] != [0, 0, 1]:
        raise InputError("camera_matrix must end in the row 0 0 1")
    if not (width.is_integer() and height.is_integer()):
        raise InputError(f"the image size {width:g}x{height:g} is not in whole pixels")
    distortion = _numbers(fields, "distortion", None)
    model = fields.get("distortion_model") or (
        "rational_polynomial" if len(distortion) > 5 else "plumb_bob"
    )
    if not isinstance(model, str):
        raise InputError("distortion_model must be a name")
    needed = (rectified or matrix[0] == 1) and fields.keys() & _NAMES["projection"]
    projection = _numbers(fields, "projection", 12) if needed else []
    size, model = (int(width), int(height)), model.strip().lower()
    return stated_camera(size, matrix, projection, distortion, model, rectified=rectified)
