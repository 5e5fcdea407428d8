"""Labelled sets of images: an `annotations.json`, or a CSV table of boxes."""

import csv
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import read_text
from face_detection_situated.formats.depth_file import read_depth
from face_detection_situated.formats.image_file import read_image
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.search.frame import Frame

Box = tuple[float, float, float, float]

MAX_LABEL_BYTES = 64 << 20
_COLUMNS = {
    "file": ("file", "filename", "file name", "image", "path"),
    "x": ("x", "left"),
    "y": ("y", "top"),
    "width": ("w", "width"),
    "height": ("h", "height"),
}
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"", "0", "false", "no", "n"}


@dataclass(frozen=True)
class Label:
    """A true face. An ignored one is neither a miss nor a false alarm."""

    box: Box
    ignore: bool = False

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, self.box)) or min(self.box[2:]) < 0:
            raise ValueError(f"{list(self.box)} is not x, y, width, height")


@dataclass(frozen=True)
class Example:
    """One image's path, its labels, and the rest of its record."""

    path: Path
    labels: list[Label]
    record: Mapping[str, Any] = field(default_factory=dict)
    root: Path = Path()

    def frame(self) -> Frame:
        """Read the image, with the camera, registered depth and floor that its record gives."""
        image, record = read_image(self.path), self.record
        camera = depth = ground = None
        try:
            if "fx" in record:
                fx, fy, cx, cy = (record[name] for name in ("fx", "fy", "cx", "cy"))
                camera = Camera(
                    image.shape[1], image.shape[0], fx, fy, cx, cy, record.get("distortion") or ()
                )
            if record.get("depth_file") and record.get("registered", True):
                scale = record.get("depth_scale")
                depth = read_depth(self.root / record["depth_file"], 1 / scale if scale else 0)
            if record.get("ground"):
                ground = Ground(record["ground"]["up"], record["ground"]["height"])
            return Frame(image, camera, depth, ground)
        except (KeyError, TypeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"the record of {self.path} is wrong: {cause}") from error


def read_examples(path: Path) -> list[Example]:
    """Return the labelled images of a file, or of a folder's `annotations.json`."""
    path = path / "annotations.json" if path.is_dir() else path
    text = read_text(path, MAX_LABEL_BYTES)
    read = _from_json if text.lstrip().startswith(("[", "{")) else _from_table
    try:
        examples = read(text, path.parent)
    except (ValueError, RecursionError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error
    if not examples:
        raise InputError(f"{path} lists no labelled image")
    return examples


def box_from_landmarks(points: Mapping[str, Any]) -> Box:
    """Return a box centred on the landmarks, 1.7 by 2.2 times their largest separation."""
    xy = np.array(list(points.values()), float).reshape(len(points), 2)
    size = float(np.linalg.norm(xy[:, None] - xy, axis=2).max())
    x, y = xy.mean(axis=0).tolist()
    return x - 0.85 * size, y - 1.1 * size, 1.7 * size, 2.2 * size


def _flag(value: Any) -> bool:
    word = str(value or "").strip().lower()
    if word not in _YES | _NO:
        raise ValueError(f"ignore must be true or false, not {value!r}")
    return word in _YES


def _from_json(text: str, root: Path) -> list[Example]:
    records = json.loads(text, object_hook=lambda d: {k.strip().lower(): v for k, v in d.items()})
    if not isinstance(records, list):
        raise ValueError("it must be a list with one record for each image")
    examples = []
    for index, record in enumerate(records, 1):
        try:
            labels = []
            for face in record.get("faces") or ():
                x, y, w, h = map(float, face.get("box") or box_from_landmarks(face["landmarks"]))
                labels.append(Label((x, y, w, h), _flag(face.get("ignore") or face.get("invalid"))))
            if record.get("faces") is not None:
                examples.append(Example(root / record["file"].strip(), labels, record, root))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"record {index} needs a `file`, and `faces` that each have a `box` ({error})"
            ) from error
    return examples


def _header(lines: list[str]) -> tuple[int, str, dict[str, int]]:
    """Return the header's line index, the separator, and each column's place."""
    for index, line in enumerate(lines[:20]):
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [re.sub(r"[\s_-]+", " ", cell).strip().lower() for cell in cells]
            places = {
                column: next((names.index(name) for name in aliases if name in names), -1)
                for column, aliases in (_COLUMNS | {"ignore": ("ignore",)}).items()
            }
            if all(places[column] >= 0 for column in _COLUMNS):
                return index, separator, places
    raise ValueError("it has no header with the columns file, x, y, width and height")


def _from_table(text: str, root: Path) -> list[Example]:
    lines = text.splitlines(keepends=True)
    header, separator, places = _header(lines)
    examples: dict[str, Example] = {}
    marks: set[str] = set()
    rows = csv.reader(lines[header + 1 :], delimiter=separator, skipinitialspace=True)
    for number, row in enumerate(rows, header + 2):
        name, *box, ignore = (
            row[at].strip() if 0 <= at < len(row) else "" for at in places.values()
        )
        if not (name or any(box)) or name.startswith("#"):
            continue
        try:
            if not name:
                raise ValueError("the file's name is missing")
            labels = examples.setdefault(name, Example(root / name, [])).labels
            marks.update(set("".join(box)) & set(",."))
            if len(marks) > 1 or any(re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) for cell in box):
                raise ValueError(f"{box} may mark decimals or thousands; use only decimal points")
            if any(box):
                x, y, w, h = (float(cell.replace(",", ".")) for cell in box)
                labels.append(Label((x, y, w, h), _flag(ignore)))
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from error
    return list(examples.values())
