import cv2
import numpy as np
import pytest

from face_detection_situated.geometry.sampling import remap


@pytest.mark.parametrize("interpolation", [cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC])
def test_each_place_gives_its_own_pixel(interpolation):
    image = np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8)
    places = 2 * np.indices((40, 30)).T.astype(np.float32)
    assert (remap(image, places, interpolation) == image[::2, ::2]).all()
