"""Reading an image at given places."""

from typing import Any

import cv2
from numpy.typing import NDArray


def remap(
    image: NDArray[Any], places: NDArray[Any], interpolation: int, border: int = cv2.BORDER_CONSTANT
) -> NDArray[Any]:
    """Return an image's values at `places` (rows, columns, 2), where pixels' centres are whole."""
    # OpenCV's stubs want an array here, but given an empty one, 5.1 reads the wrong pixels.
    no_second_map: Any = None
    return cv2.remap(image, places, no_second_map, interpolation, borderMode=border)
