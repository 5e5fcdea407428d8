"""A calibrated camera: pixels to rays and back."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.base.errors import InputError

MAX_PIXELS = 1 << 26  # 8192 x 8192
MIN_FOV, MAX_FOV = 5, 150  # degrees; less is probably in radians, and more is no pinhole

# How many distortion coefficients each model may have.
MODELS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}


def check_image_size(width: int, height: int) -> None:
    """Refuse an empty image, or one past the size limit."""
    if width < 1 or height < 1:
        raise InputError(f"the image is empty ({width}x{height})")
    if width * height > MAX_PIXELS or max(width, height) > 32_000:
        raise InputError(
            f"the image is {width}x{height}; the limit is {MAX_PIXELS >> 20} megapixels "
            "and 32,000 pixels a side"
        )


def check_fov(degrees: float) -> None:
    """Refuse a field of view that no pinhole camera has."""
    if not MIN_FOV <= degrees <= MAX_FOV:
        raise InputError(f"fov must be from {MIN_FOV} to {MAX_FOV} degrees, not {degrees:g}")


@dataclass(frozen=True)
class Camera:
    """Intrinsics as in `sensor_msgs/CameraInfo`. Pixel (0, 0) is the first pixel's centre.

    An `approximate` camera was not calibrated, and the covariance of its positions says so.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: Sequence[float] = ()
    _: KW_ONLY
    model: str = "plumb_bob"
    approximate: bool = False

    def __post_init__(self) -> None:
        distortion = tuple(np.asarray(self.distortion, float).ravel().tolist())
        object.__setattr__(self, "distortion", distortion)
        for kind, names in ((int, ("width", "height")), (float, ("fx", "fy", "cx", "cy"))):
            for name in names:
                object.__setattr__(self, name, kind(getattr(self, name)))
        check_image_size(self.width, self.height)
        if not all(map(math.isfinite, (self.fx, self.fy, self.cx, self.cy, *distortion))):
            raise InputError("the camera's calibration holds a value that is not finite")
        if min(self.fx, self.fy) <= 0:
            raise InputError(f"the focal length must be positive, not fx={self.fx}, fy={self.fy}")
        if self.model not in MODELS:
            raise InputError(
                f"the distortion model {self.model!r} is not one of {', '.join(MODELS)}"
            )
        if any(distortion[max(MODELS[self.model]) :]):
            raise InputError(
                f"{self.model} takes at most {max(MODELS[self.model])} distortion coefficients, "
                f"not {len(distortion)}"
            )

    @classmethod
    def from_fov(cls, width: int, height: int, degrees: float) -> "Camera":
        """Return an approximate camera from its field of view across the image's width."""
        check_fov(degrees)
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, approximate=True)

    @property
    def matrix(self) -> Doubles:
        """The 3 x 3 camera matrix."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def is_pinhole(self) -> bool:
        """Whether straight lines stay straight."""
        return self.model != "equidistant" and not any(self.distortion)

    @property
    def coefficients(self) -> Doubles:
        """The distortion, padded with zeros to the length that OpenCV takes for the model."""
        count = max(MODELS[self.model])
        return np.array([*self.distortion, *[0.0] * count][:count])

    def resized(self, width: int, height: int) -> "Camera":
        """Return the camera of the same view scaled to another size."""
        x, y = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return replace(
            self, width=width, height=height, fx=self.fx * x, fy=self.fy * y, cx=cx, cy=cy
        )

    def turned(self, turns: int) -> "Camera":
        """Return the camera of the same view after so many clockwise quarter turns of the image."""
        if turns % 4 == 0:
            return self
        terms = self.coefficients
        # The tangential, prism and tilt terms are vectors in the image, and turn with it.
        for x, y in ((3, 2), (8, 10), (9, 11), (12, 13)) * (self.model != "equidistant"):
            if y < len(terms):
                terms[x], terms[y] = -terms[y], terms[x]
        pinhole = self.fy, self.fx, self.height - 1 - self.cy, self.cx
        kind: dict[str, Any] = {"model": self.model, "approximate": self.approximate}
        return Camera(self.height, self.width, *pinhole, terms.tolist(), **kind).turned(turns - 1)

    def project(self, points: ArrayLike) -> Doubles:
        """Return the pixels (n, 2) of points (n, 3) that lie in front of the camera."""
        points = np.asarray(points, float).reshape(-1, 3)
        plane = points[:, :2] / points[:, 2:]
        if not self.is_pinhole and len(points):
            plane = self._distort(plane)
        return np.asarray(plane * (self.fx, self.fy) + (self.cx, self.cy))

    def rays(self, pixels: ArrayLike) -> Doubles:
        """Return unit rays (n, 3) through pixels (n, 2); NaN where the lens model has none."""
        seen = (np.asarray(pixels, float).reshape(-1, 2) - (self.cx, self.cy)) / (self.fx, self.fy)
        plane = seen if self.is_pinhole else self._undistort(seen)
        rays = np.column_stack([plane, np.ones(len(plane))])
        return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))

    def _distort(self, plane: Doubles) -> Doubles:
        if self.model == "equidistant":
            seen = cv2.fisheye.distortPoints(plane[:, None], np.eye(3), self.coefficients)
        else:
            points, still = np.column_stack([plane, np.ones(len(plane))]), np.zeros(3)
            seen = cv2.projectPoints(points, still, still, np.eye(3), self.coefficients)[0]
        return np.asarray(seen, float).reshape(-1, 2)

    def _undistort(self, seen: Doubles) -> Doubles:
        """Invert the lens by Newton's method; OpenCV's inverse is pixels off in wide corners."""
        undistort = cv2.fisheye if self.model == "equidistant" else cv2
        start = undistort.undistortPoints(seen[:, None], np.eye(3), self.coefficients)
        plane = np.asarray(start, float).reshape(-1, 2)
        with np.errstate(all="ignore"):
            for _ in range(6):
                here = self._distort(plane)
                miss = seen - here
                if not (np.abs(miss) > 1e-8).any():
                    break
                (a, c), (b, d) = (
                    (self._distort(plane + step) - here).T for step in np.eye(2) * 1e-6
                )
                turn = np.column_stack(
                    [d * miss[:, 0] - b * miss[:, 1], a * miss[:, 1] - c * miss[:, 0]]
                )
                plane += np.clip(turn * 1e-6 / (a * d - b * c)[:, None], -1, 1)
            solved = np.abs(seen - self._distort(plane)).max(axis=1) < 0.5 / self.fx
        plane[~solved | ((plane * seen).sum(axis=1) < -1e-3)] = np.nan
        return plane


def as_image(image: NDArray[Any], camera: Camera | None = None) -> Bytes:
    """Return a BGR or grey image, or say why it is not one, or not this camera's."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"the image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in {(), (1,), (3,)}:
        raise InputError(
            f"the image must be uint8 BGR or grey, not {image.dtype} of shape {image.shape}"
        )
    height, width = image.shape[:2]
    check_image_size(width, height)
    if camera is not None and (camera.width, camera.height) != (width, height):
        raise InputError(
            f"the camera is calibrated for {camera.width}x{camera.height} "
            f"but the image is {width}x{height}"
        )
    return image[..., 0] if image.shape[2:] == (1,) else image


def to_grey(image: NDArray[Any]) -> Bytes:
    """Return a BGR or grey image's brightness."""
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image)
