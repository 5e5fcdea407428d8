"""Intel's `face-reidentification-retail-0095`: a face in, 256 numbers out."""

import hashlib
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.inference import onnx_session
from face_detection_situated.formats.openvino_model import read_as_onnx, read_weights
from face_detection_situated.parts import correlation
from face_detection_situated.parts.normalisation import four_parts, is_comparable, sampled

SIDE, LENGTH = 128, 256
# Where its makers put the eyes, the nose and the middle of the mouth, in pixels.
PARTS = SIDE * np.array([(0.3156, 0.4616), (0.6826, 0.4616), (0.5003, 0.6405), (0.5015, 0.8247)])
_WEIGHTS = np.array([1, 1, 1, 2]) / 5  # the mouth stands for its two corners

# Cosines. `python -m benchmarks.naming --tuning` shows what they give.
MIN_COSINE = 0.5  # to a gallery's person, that gives a name
LEAD = 0.17  # over a person's to the gallery's others; also from FairFace's training faces
SAME, DIFFERENT = 0.5, 0.2  # between two views: from which they are one person, and up to which two
GREY_HANDICAP = 0.05  # strangers come nearer to the correlation matcher's small grey pictures


def _to_source(parts: Doubles, weights: Doubles) -> Doubles:
    """Return the turn, scale and shift (2 x 3) that best take `PARTS` to a face's parts."""
    fixed, found = PARTS @ (1, 1j), parts @ (1, 1j)
    centred = fixed - weights @ fixed
    turn = (weights * centred.conj()) @ found / (weights @ np.abs(centred) ** 2)
    shift = weights @ (found - turn * fixed)
    return np.array([(turn.real, -turn.imag, shift.real), (turn.imag, turn.real, shift.imag)])


def cut_out(image: Bytes, points: ArrayLike) -> Bytes | None:
    """Return a face as the network sees it, or None if it is too small or too far turned."""
    parts = four_parts(points)
    if not is_comparable(parts):
        return None
    face = sampled(image, _to_source(parts - 0.5, _WEIGHTS), (SIDE, SIDE), cv2.BORDER_REPLICATE)
    return np.asarray(face if face.ndim == 3 else cv2.cvtColor(face, cv2.COLOR_GRAY2BGR), np.uint8)


def _from_grey_picture(picture: Bytes) -> Bytes:
    """Return the correlation matcher's picture in this network's layout."""
    transform = cv2.getAffineTransform(
        PARTS[[0, 1, 3]].astype(np.float32), correlation.LAYOUT.fixed_points.astype(np.float32)
    )
    face = sampled(picture, np.asarray(transform, float), (SIDE, SIDE), cv2.BORDER_REPLICATE)
    return np.asarray(cv2.cvtColor(face, cv2.COLOR_GRAY2BGR), np.uint8)


class IntelRecognizer:
    """The network, on the calling thread."""

    lead, same, different, grey_handicap = LEAD, SAME, DIFFERENT, GREY_HANDICAP
    cut_out = staticmethod(cut_out)

    def __init__(self, path: Path, threshold: float = MIN_COSINE) -> None:
        """`path` is the `.xml` file, with the `.bin` beside it."""
        self.threshold, self._path = threshold, path
        model = read_as_onnx(path)
        self.key = hashlib.sha256(read_weights(path)).hexdigest()[:16]
        try:
            self._session = onnx_session(model)
            self._input = self._session.get_inputs()[0].name
            self.describe(np.zeros((SIDE, SIDE, 3), np.uint8))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(
                f"{path} is not face-reidentification-retail-0095; `fds models fetch` downloads it"
            ) from error

    def __reduce__(self) -> tuple[type, tuple[Path, float]]:
        return type(self), (self._path, self.threshold)

    def describe(self, picture: Bytes) -> Floats:
        """Return the unit vector of either recogniser's picture."""
        face = picture if picture.ndim == 3 else _from_grey_picture(picture)
        blob = np.ascontiguousarray(face.transpose(2, 0, 1)[None], np.float32)
        vector = self._session.run(None, {self._input: blob})[0].reshape(LENGTH)
        return np.asarray(vector / np.linalg.norm(vector), np.float32)
