"""Whether a calibration can be right for a camera's images. Files and `CameraInfo` share this."""

from collections.abc import Sequence
from functools import lru_cache

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import Camera, check_image_size

# Focal lengths in image widths: from a fisheye of 360 degrees to a lens of about 2 degrees.
MIN_FOCAL, MAX_FOCAL = 0.1, 25.0
MAX_STRETCH = 3.0  # between fx and fy
MAX_OFF_CENTRE = 0.15  # of the image, in both directions at once
SAME_SHAPE = 0.01  # between two aspect ratios; 848x480 is 0.6% from 1280x720

Size = tuple[int, int]
Pinhole = Sequence[float]  # fx, fy, cx, cy


class NotCalibratedError(InputError):
    """What stands for a calibration is a placeholder, or another image's."""


def _focal_fault(size: Size, pinhole: Pinhole) -> str | None:
    width, (fx, fy, _, _) = size[0], pinhole
    if fx == 0:
        return "its focal length is 0"
    if not MIN_FOCAL * width <= fx <= MAX_FOCAL * width:
        return f"its focal length is {fx:g} px, for images {width} px wide"
    if not 1 / MAX_STRETCH < fy / fx < MAX_STRETCH:
        return f"its focal lengths are {fx:g} and {fy:g} px"
    return None


def _fault(size: Size, pinhole: Pinhole) -> str | None:
    """Return why these intrinsics cannot be those of an image of this size."""
    (width, height), (_, _, cx, cy) = size, pinhole
    # A cropped image is off centre one way. Another resolution's matrix is off along the diagonal.
    x, y = cx / width - 0.5, cy / height - 0.5
    diagonal = x * y > 0 and min(abs(x), abs(y)) > MAX_OFF_CENTRE
    centre = f"its optical centre ({cx:g}, {cy:g}) cannot be that of a {width}x{height} image"
    return _focal_fault(size, pinhole) or (centre if diagonal or max(abs(x), abs(y)) > 1 else None)


def stated_camera(
    size: Size,
    matrix: Sequence[float],
    projection: Sequence[float],
    distortion: Sequence[float],
    model: str,
    *,
    rectified: bool,
) -> Camera:
    """Return the camera of the matrices K and P, given row by row. P may be empty.

    Rectified images have P's pinhole. So have those whose K is only the identity.
    """
    check_image_size(*size)
    k = matrix[0], matrix[4], matrix[2], matrix[5]
    p = [projection[at] for at in (0, 5, 2, 6)] if len(projection) else [0.0] * 4
    fault = _fault(size, k)
    # Rectifying a stereo pair can move the centre anywhere, so a sound K vouches for P's.
    usable = not (_fault if fault else _focal_fault)(size, p)
    if k[0] and (rectified or k[0] == 1) and usable:
        return Camera(*size, p[0], p[1], p[2], p[3])
    if fault:
        raise NotCalibratedError(f"the camera is not calibrated: {fault}")
    return Camera(*size, *k) if rectified else Camera(*size, *k, distortion, model=model)


def has_shape(camera: Camera, width: int, height: int) -> bool:
    """Return whether a calibration has the aspect ratio of images of this size."""
    return abs(width * camera.height / (height * camera.width) - 1) <= SAME_SHAPE


@lru_cache(maxsize=4)
def for_fov(degrees: float, width: int, height: int) -> Camera:
    """Return `Camera.from_fov`, made once for all the images of a stream."""
    return Camera.from_fov(width, height, degrees)


@lru_cache(maxsize=4)
def for_images(camera: Camera, width: int, height: int) -> tuple[Camera, str]:
    """Return a calibration for images of this size, and a note if it had to be scaled."""
    if (camera.width, camera.height) == (width, height):
        return camera, ""
    sizes = f"the camera is calibrated for {camera.width}x{camera.height}"
    if not has_shape(camera, width, height):
        raise InputError(f"{sizes} but the images are {width}x{height}, which is another shape")
    note = f"{sizes}, and is scaled to {width}x{height}; calibrate again if that is a crop"
    return camera.resized(width, height), note
