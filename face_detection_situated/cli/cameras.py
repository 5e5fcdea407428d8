"""Fitting a calibration file, or a field of view, to the images that a command was given."""

import sys
from typing import Any

from numpy.typing import NDArray

from face_detection_situated.formats.image_file import AS_STORED, QUARTER_TURNS
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.camera_checks import for_fov, for_images, has_shape


class CameraFitter:
    """Scales a calibration, if there is one, to each image. It says so once for each size."""

    def __init__(self, camera: Camera | None, fov: float = 0.0) -> None:
        self._camera, self._fov, self._said = camera, fov, {""}

    def __call__(self, image: NDArray[Any], orientation: int = AS_STORED) -> Camera | None:
        """Return the camera of this image, which was turned upright from an EXIF orientation."""
        size = image.shape[1], image.shape[0]
        if self._camera is None:
            return for_fov(self._fov, *size) if self._fov else None
        # A lens is calibrated in the sensor's rows and columns, unless its shape shows otherwise.
        turned = self._camera.turned(QUARTER_TURNS.get(orientation, 0))
        camera, note = for_images(turned if has_shape(turned, *size) else self._camera, *size)
        if note not in self._said:
            self._said.add(note)
            print("fds: warning:", note, file=sys.stderr)
        return camera
