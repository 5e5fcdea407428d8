"""One classifier for one view: windows in, outputs out."""

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.detection.windows.architectures import Arrays, build
from face_detection_situated.detection.windows.patterns import BATCH, Positions, Preprocessor
from face_detection_situated.detection.windows.views import VIEWS, FaceView


class WindowClassifier:
    """The preprocessing and a circuit. One thread may use it at a time.

    Attributes:
        view: The view that it finds, which is the mirror image of the trained one if `mirrored`.
    """

    def __init__(self, view: FaceView, arrays: Arrays, *, mirrored: bool = False) -> None:
        self.view = view.mirrored() if mirrored else view
        self._preprocessor = Preprocessor(self.view)
        self._circuit = build(view, arrays)

    def outputs(self, image: Bytes, positions: Positions) -> Floats:
        """Return each window's output: above 0 for a face, and minus infinity where it is flat."""
        outputs = np.empty(len(positions), np.float32)
        for first in range(0, len(positions), BATCH):
            blocks, flat = self._preprocessor.blocks(image, positions[first : first + BATCH])
            values = self._circuit.run(blocks)[: len(flat)]
            values[flat] = -np.inf
            outputs[first : first + BATCH] = values
        return outputs


def classifiers_of(view: str, arrays: Arrays) -> list[WindowClassifier]:
    """Return the classifier of a view, and for a profile that of its mirror image too."""
    mirrors = (False, True) if view == "side" else (False,)
    return [WindowClassifier(VIEWS[view], arrays, mirrored=mirrored) for mirrored in mirrors]
