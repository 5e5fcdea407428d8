"""What the window classifiers learn from: aligned faces, and photos without faces."""

import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated import Detector, Frame, Settings
from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.detection.face import LANDMARK_NAMES
from face_detection_situated.detection.windows.patterns import Preprocessor
from face_detection_situated.detection.windows.views import SIDE, VIEWS
from face_detection_situated.evaluation.data import DATA, is_held_out
from face_detection_situated.evaluation.labelled import Example, read_examples

VERSIONS = {"front": 32, "side": 96}  # of each face
FINE = 3  # a face is warped at this many times the window's resolution, and then reduced
CANVAS = 32  # window pixels around an aligned face
LARGEST_PHOTO = 480
_STABLE = [0, 1, 3, 4]  # the nose swings as the head turns, so it is not aligned


def is_validation(path: Path) -> bool:
    """Return whether a portrait is in the second unseen tenth, on which designs are compared."""
    return zlib.crc32(path.name.encode()) % 10 == 1


def _landmarks(example: Example) -> Doubles:
    return np.array([example.record["faces"][0]["landmarks"][name] for name in LANDMARK_NAMES])


def aligned_faces(view: str, examples: Sequence[Example]) -> Iterator[Bytes]:
    """Yield each face that suits the view, in the middle of a canvas. Profiles point right."""
    template = (VIEWS[view].landmarks[_STABLE] + (CANVAS - SIDE) / 2) @ (FINE, FINE * 1j)
    for example in examples:
        pose, points = example.record["faces"][0]["pose"], _landmarks(example)
        if "profile" not in pose if view == "side" else "profile" in pose:
            continue
        grey = cv2.imread(str(example.path), cv2.IMREAD_GRAYSCALE)
        if view == "side" and "left" in pose:
            grey, points = grey[:, ::-1], points[[1, 0, 2, 4, 3]] * (-1, 1) + (grey.shape[1] - 1, 0)
        seen = points[_STABLE] @ (1, 1j)
        turn, shift = np.linalg.lstsq(np.c_[seen, np.ones(4)], template - 0.5 - 0.5j, rcond=None)[0]
        if abs(turn) < 0.7:
            grey = cv2.GaussianBlur(grey, (0, 0), 0.4 / abs(turn))
        warp = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        yield cv2.warpAffine(grey, warp, (CANVAS * FINE,) * 2, borderMode=cv2.BORDER_REPLICATE)


def _version(canvas: Bytes, random: np.random.Generator) -> Bytes:
    """Return a window on the face: within 10% in size and 10 degrees, in other light and focus."""
    middle, fine = (CANVAS * FINE - 1) / 2, SIDE * FINE
    warp = cv2.getRotationMatrix2D(
        (middle, middle), random.uniform(-10, 10), math.exp(random.uniform(-0.1, 0.1))
    )
    warp[:, 2] += FINE * (random.uniform(-0.6, 0.6, 2) - (CANVAS - SIDE) / 2)
    window = cv2.warpAffine(canvas, warp, (fine, fine)).astype(np.float32) / 255
    window = cv2.GaussianBlur(window, (0, 0), FINE * random.uniform(0.05, 0.7))
    window = cv2.resize(window, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    window **= math.exp(random.uniform(-0.4, 0.4))
    window *= 1 + random.normal(0, 0.15) * np.tanh(np.linspace(-3, 3, SIDE) + random.normal())
    noise = random.normal(0, random.uniform(0, 0.015), window.shape)
    return np.clip(255 * (window + noise), 0, 255).astype(np.uint8)


def face_patterns(view: str, random: np.random.Generator) -> Floats:
    """Return jittered versions of the MTFL faces that are in neither unseen tenth."""
    examples = read_examples(DATA / "faces_mtfl")
    examples = [e for e in examples if not (is_held_out(e.path) or is_validation(e.path))]
    windows = [
        _version(canvas, random)[:, :: -1 if view == "front" and index % 2 else 1]
        for canvas in aligned_faces(view, examples)
        for index in range(VERSIONS[view])
    ]
    positions = np.arange(len(windows)) * SIDE**2
    return Preprocessor(VIEWS[view]).patterns(np.concatenate(windows), positions)


class Scenery:
    """Grey photos, from which any face that the built-in model suspects is painted out."""

    def __init__(self, folders: Sequence[Path], *, held_out: bool = False) -> None:
        self._folders = [
            [
                path
                for path in sorted(folder.rglob("*"))
                if path.suffix.lower() in {".jpg", ".jpeg", ".png"}
                and is_held_out(path) == held_out
            ]
            for folder in folders
        ]
        self._detector = Detector(settings=Settings(min_score=0.35))

    def draw(self, random: np.random.Generator) -> Bytes:
        """Return a photo from a random folder."""
        paths = self._folders[random.integers(len(self._folders))]
        photo = cv2.imread(str(paths[random.integers(len(paths))]))
        if (scale := LARGEST_PHOTO / max(photo.shape)) < 1:
            photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY)
        for face in self._detector.detect(Frame(photo)):
            left, top, width, height = np.maximum(face.box, 0).round().astype(int)
            patch = grey[top : top + height, left : left + width]
            patch[:] = patch.mean()
        return np.ascontiguousarray(grey[:, :: random.choice((-1, 1))])
