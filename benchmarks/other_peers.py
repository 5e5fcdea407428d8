"""OpenCV's Haar cascade and MediaPipe, where they are installed."""

import importlib.util
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated import Face, Frame
from face_detection_situated.evaluation.benchmark import Finder

NO_LANDMARKS = np.zeros((0, 2))


def _haar(path: Path) -> Finder:
    cascade = cv2.CascadeClassifier(str(path))

    def find(frame: Frame) -> list[Face]:
        grey = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
        return [Face(tuple(box), 1.0, NO_LANDMARKS) for box in cascade.detectMultiScale(grey)]

    return find


def _mediapipe() -> Finder:
    solution = importlib.import_module("mediapipe.python.solutions.face_detection")
    full_range = solution.FaceDetection(model_selection=1)

    def find(frame: Frame) -> list[Face]:
        height, width = frame.image.shape[:2]
        result = full_range.process(cv2.cvtColor(frame.image, cv2.COLOR_BGR2RGB))
        faces = []
        for detection in result.detections or ():
            box = detection.location_data.relative_bounding_box
            pixels = box.xmin * width, box.ymin * height, box.width * width, box.height * height
            faces.append(Face(pixels, detection.score[0], NO_LANDMARKS))
        return faces

    return find


def other_peers() -> dict[str, Finder]:
    """Return those that can run here, with their default settings."""
    found = {}
    cascade = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
    if cascade.is_file():
        found["Haar cascade"] = _haar(cascade)
    if importlib.util.find_spec("mediapipe"):
        found["MediaPipe, full range"] = _mediapipe()
    return found
