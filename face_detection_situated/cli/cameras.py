"""Fitting a calibration file to the images that a command was given."""

import sys
from typing import Any

from numpy.typing import NDArray

from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.camera_checks import for_images


class CameraFitter:
    """Scales a calibration, if there is one, to each image. It says so once for each size."""

    def __init__(self, camera: Camera | None) -> None:
        self._camera, self._said = camera, {""}

    def __call__(self, image: NDArray[Any]) -> Camera | None:
        """Return the camera of this image."""
        if self._camera is None:
            return None
        camera, note = for_images(self._camera, image.shape[1], image.shape[0])
        if note not in self._said:
            self._said.add(note)
            print("fds: warning:", note, file=sys.stderr)
        return camera
