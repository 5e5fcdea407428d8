"""OpenCV's Haar cascade, MediaPipe, and YuNet under OpenVINO, where they are installed.

Install `openvino` with `--no-deps`, which leaves out its telemetry.
"""

import importlib.util
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from face_detection_situated import Face, Frame
from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.detection.candidates import as_faces
from face_detection_situated.detection.yunet import OUTPUTS, USUAL_THRESHOLD, YuNet
from face_detection_situated.evaluation.benchmark import Finder
from face_detection_situated.evaluation.data import YUNET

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


class _OpenVinoYuNet(YuNet):
    """At 16 bits and fed bytes, which is its fastest, and compiled for each size of input."""

    def __init__(self) -> None:
        self._openvino = importlib.import_module("openvino")
        self._requests: dict[tuple[int, int], Any] = {}

    def _compiled(self, shape: tuple[int, int]) -> Any:
        core, layout = self._openvino.Core(), self._openvino.Layout
        model = core.read_model(YUNET)
        model.reshape((1, 3, *shape))
        steps = self._openvino.preprocess.PrePostProcessor(model)
        steps.input().tensor().set_element_type(self._openvino.Type.u8).set_layout(layout("NHWC"))
        steps.input().model().set_layout(layout("NCHW"))
        options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "bf16"}
        return core.compile_model(steps.build(), "CPU", options).create_infer_request()

    def infer(self, image: Bytes, shape: tuple[int, int]) -> list[Floats]:
        if shape not in self._requests:
            self._requests[shape] = self._compiled(shape)
        below, right = np.subtract(shape, image.shape[:2]).tolist()
        if below or right:
            image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT)
        outputs = self._requests[shape].infer([image[None]], share_inputs=True, share_outputs=True)
        return [outputs[name] for name in OUTPUTS]


def _openvino(scale: float) -> Finder:
    yunet = _OpenVinoYuNet()
    return lambda frame: as_faces(yunet.detect(frame.image, scale, USUAL_THRESHOLD))


def other_peers() -> dict[str, Finder]:
    """Return those that can run here, with their default settings."""
    found = {}
    cascade = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
    if cascade.is_file():
        found["Haar cascade"] = _haar(cascade)
    if importlib.util.find_spec("mediapipe"):
        found["MediaPipe, full range"] = _mediapipe()
    if importlib.util.find_spec("openvino"):
        found |= {
            f"OpenVINO x{scale:g}": _openvino(scale) for scale in (1, 0.75, 0.6, 0.5, 0.4, 0.33)
        }
    return found
