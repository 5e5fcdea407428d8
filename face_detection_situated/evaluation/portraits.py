"""The portraits and the face-free photos of the part locator, split by person and by photo."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.detection.face import LANDMARK_NAMES
from face_detection_situated.evaluation.data import DATA
from face_detection_situated.formats.image_file import read_image
from face_detection_situated.geometry.camera import to_grey
from face_detection_situated.parts.normalisation import four_parts

TOLERANCE = 0.25  # of the distance between the eyes
_SPLITS = ("test",) * 4 + ("tuning",) * 2 + ("training",) * 4
_SCENE_SPLITS = ("test",) * 2 + ("tuning",) * 2 + ("training",) * 6


@dataclass(frozen=True)
class Portrait:
    """A grey image, and where one face's eyes, nose and mouth are: 4 x 2."""

    image: Bytes
    parts: Doubles
    frontal: bool = True

    @property
    def eye_distance(self) -> float:
        """In pixels."""
        return float(np.linalg.norm(self.parts[1] - self.parts[0]))

    def errors(self, parts: Doubles) -> Doubles:
        """Return how far each of (..., 4, 2) parts is from the truth, in eye distances."""
        return np.asarray(np.linalg.norm(parts - self.parts, axis=-1) / self.eye_distance)

    def scaled(self, scale: float) -> "Portrait":
        """Return the whole portrait at another size."""
        size = np.maximum(np.round(np.multiply(self.image.shape[1::-1], scale)), 1).astype(int)
        how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        image: Any = cv2.resize(self.image, size.tolist(), interpolation=how)
        parts = (self.parts + 0.5) * size / self.image.shape[1::-1] - 0.5
        return Portrait(image, parts, self.frontal)

    def warped(self, matrix: Doubles, size: tuple[int, int], border: int) -> "Portrait":
        """Return the portrait after a 2 x 3 transform."""
        image: Any = cv2.warpAffine(self.image, matrix, size, borderMode=border)
        return Portrait(image, self.parts @ matrix[:, :2].T + matrix[:, 2], self.frontal)

    def mirrored(self) -> "Portrait":
        """Return the portrait with left and right exchanged."""
        parts = self.parts[[1, 0, 2, 3]] * (-1, 1) + (self.image.shape[1] - 1, 0)
        return Portrait(self.image[:, ::-1].copy(), np.asarray(parts, float), self.frontal)


def records(name: str) -> list[dict[str, Any]]:
    """Return a set's annotations."""
    return list(json.loads((DATA / name / "annotations.json").read_text()))


def read_grey(path: Path) -> Bytes:
    """Return an image file as grey."""
    return to_grey(read_image(path))


def labelled_parts(face: dict[str, Any]) -> Doubles:
    """Return an annotated face's eyes, nose and mouth."""
    return four_parts(np.array([face["landmarks"][name] for name in LANDMARK_NAMES]))


def portraits(split: str, most: int | None = None) -> list[Portrait]:
    """Return one split of `faces_mtfl`, without profiles.

    LFW's people are divided by the hash of their names. AFLW names nobody, so it only trains.
    """
    found: list[Portrait] = []
    for record in records("faces_mtfl"):
        (face,) = record["faces"]
        person = face.get("identity")
        theirs = _SPLITS[zlib.crc32(person.encode()) % 10] if person else "training"
        if theirs == split and "profile" not in face["pose"] and len(found) != most:
            image = read_grey(DATA / "faces_mtfl" / record["file"])
            found.append(Portrait(image, labelled_parts(face), face["pose"] == "frontal"))
    return found


def scenes(split: str, most: int | None = None) -> list[Bytes]:
    """Return one split of `no_faces`."""
    files = [record["file"] for record in records("no_faces")]
    files = [name for name in files if _SCENE_SPLITS[zlib.crc32(name.encode()) % 10] == split]
    return [read_grey(DATA / "no_faces" / name) for name in files[:most]]


def displaced(
    portrait: Portrait, random: np.random.Generator, scale: float | None = None
) -> Portrait:
    """Return a 250 x 250 view at a random scale, with the face anywhere that it fits.

    The scale is from 0.3 to 2 unless it is given. Beyond the portrait's edge, its edge is repeated.
    """
    portrait = portrait.scaled(scale or np.exp(random.uniform(np.log(0.3), np.log(2))))
    margin = min(1.1 * portrait.eye_distance, 125)
    shift = np.round(random.uniform(margin, 250 - margin, 2) - portrait.parts.mean(axis=0))
    return portrait.warped(np.column_stack([np.eye(2), shift]), (250, 250), cv2.BORDER_REPLICATE)
