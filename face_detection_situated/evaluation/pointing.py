"""Pointing'04: fifteen people at known head angles. The first ten train, and the rest test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.formats.image_file import read_image

TRAINING, TEST = range(1, 11), range(11, 16)
FACE_WIDTH = 100  # pixels, of a typical face


@dataclass(frozen=True)
class Shot:
    """One photo. In a series the person sits still, and turns the head to each marker in the room.

    Attributes:
        pan: Degrees to the image's left.
        tilt: Degrees up, after the pan.
    """

    path: Path
    person: int
    series: int
    pan: int
    tilt: int

    def image(self, face_width: float = FACE_WIDTH) -> Bytes:
        """Return the photo, shrunk so that a typical face is so many pixels wide."""
        scale = face_width / FACE_WIDTH
        how = cv2.INTER_AREA
        return cv2.resize(read_image(self.path), None, fx=scale, fy=scale, interpolation=how)  # type: ignore[return-value]


def shots(folder: Path, people: range) -> Iterator[Shot]:
    """Yield these people's photos from the set's folder, which holds `Person01` and so on."""
    for person in people:
        for path in sorted((folder / f"Person{person:02}").glob("*.jpg")):
            series, tilt, pan = re.findall(r"(\d)\d\d([+-]\d+)([+-]\d+)", path.stem)[0]
            yield Shot(path, person, int(series), int(pan), int(tilt))
