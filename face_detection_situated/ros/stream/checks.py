"""The checks of a camera's set-up. The doctor, `fds bag` and the node all speak from these."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from face_detection_situated.detection.upright import quarter_turns
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_alignment import misalignment
from face_detection_situated.pipeline import FrameResult
from face_detection_situated.ros.stream.camera_stream import CameraStream
from face_detection_situated.search.frame import Frame

SAMPLES = 10  # frames whose geometry is remembered
FIRST_OFFSETS, SUSPECT_PERIOD = 3, 3  # samples, for the registration's check
FACE_SIZES = (0.13, 0.195)  # metres, the square root of the area of an adult's box
MIN_RATE = 4.0  # Hz
MAX_MISSING, MAX_REPEATED = 0.1, 0.05  # shares of the messages
PAUSE = 2.0  # seconds; a longer gap is the camera's or the recorder's, not lost messages
MAX_TF_LAG = 1.0  # seconds; more is another clock
MAX_OFFSET = 0.012  # of the image's width, between depth's edges and the image's
MAX_OFF_CENTRE, MAX_STRETCH, FIELDS_OF_VIEW = 0.15, 0.1, (15, 175)  # of a usual lens
MIN_HEIGHT = 0.03  # metres
SKYWARD = -80  # degrees of tilt, as of a frame with z up that is taken for an optical one

# By the input that a frame had to do without, or that was made good.
REMEDIES = {
    "image": "fix the driver's encoding",
    "camera": "run fds calibrate, have the driver publish the matching CameraInfo, or set fov",
    "depth": "check the depth's topic, its CameraInfo and its stamps",
    "pose": "publish that link, or set fixed_frame to a frame that exists",
    "floor": "publish that link, or set floor_frame or camera_height",
    "room": "publish that link",
    "calibration": "run fds calibrate at this resolution",
    "stamps": "have the drivers stamp their messages by one clock",
}


@dataclass(frozen=True)
class Finding:
    """One thing that was checked. With a remedy, it is a problem."""

    subject: str
    text: str
    remedy: str = ""

    def __str__(self) -> str:
        asks = self.text.endswith("?")  # which says what to look at
        return f"{self.text}; {self.remedy}" if self.remedy and not asks else self.text

    @classmethod
    def of_warning(cls, name: str, text: str) -> "Finding":
        """Return a warning of the pipeline. All but the room's end in their remedy."""
        return (
            cls(name, text, REMEDIES[name]) if name == "room" else cls(name, *text.rsplit("; ", 1))
        )


def _rate(role: str, stamps: Sequence[float]) -> Iterator[Finding]:
    steps = np.diff(stamps)
    if not len(steps) or not any(stamps):  # the stream reports stamps of zero
        return
    if len(forward := steps[steps > 0]):
        usual = float(np.median(forward))
        slots = np.round(forward[forward <= max(PAUSE, usual)] / usual).clip(1)
        missing, remedy = 1 - len(slots) / slots.sum(), ""
        if missing > MAX_MISSING:
            remedy = (
                "use config/fastdds_large_images.xml or compressed images, "
                "and leave the receiver enough CPU"
            )
        elif usual > 1 / MIN_RATE:
            remedy = "raise the camera's rate"
        yield Finding("rate", f"{role} at {1 / usual:.1f} Hz, with {missing:.0%} missing", remedy)
    if (steps <= 0).mean() > MAX_REPEATED:
        yield Finding("stamps", f"{role} stamps repeat or go back", "look for a second publisher")


def _tf_lag(lag: float, max_wait: float) -> Finding:
    remedy = f"raise max_wait over {lag:.2f}" * (lag > max_wait)
    if abs(lag) > MAX_TF_LAG:
        remedy = "put the camera and the robot on one clock, and check use_sim_time"
    return Finding("stamps", f"TF arrives {1e3 * lag:+.0f} ms after the image of its stamp", remedy)


@lru_cache(maxsize=4)
def _lens(camera: Camera) -> Finding:
    sides = camera.rays([(0, camera.cy), (camera.width - 1, camera.cy)])
    span = np.degrees(np.arccos(sides[0] @ sides[1]))
    if camera.approximate:
        return Finding("calibration", f"none; the lens is taken to be {span:.0f} degrees wide")
    off_centre = max(abs(camera.cx / camera.width - 0.5), abs(camera.cy / camera.height - 0.5))
    odd = off_centre > MAX_OFF_CENTRE or abs(camera.fx / camera.fy - 1) > MAX_STRETCH
    odd = odd or not FIELDS_OF_VIEW[0] < span < FIELDS_OF_VIEW[1]
    text = f"the lens is {camera.width}x{camera.height} {camera.model}, {span:.0f} degrees wide"
    return Finding("calibration", text + ", which is unusual" * odd, "run fds calibrate" * odd)


def _floor(frame: Frame, *, optical: bool) -> Finding | None:
    if frame.ground is None:
        return None
    tilt = np.degrees(np.arcsin(-frame.ground.up[2]))
    text = f"the camera is {frame.ground.height:.2f} m up, tilted {tilt:.0f} degrees down"
    text += ("", ", on its side", ", upside down", ", on its side")[quarter_turns(frame)]
    remedy = "check floor_frame" * (frame.ground.height < MIN_HEIGHT)
    if tilt < SKYWARD and optical:
        remedy = "if the image's frame has x forward, set optical_frame to false"
    return Finding("floor", text, remedy)


def _face_sizes(result: FrameResult) -> list[float]:
    """Return the size in metres of each face whose range comes from depth."""
    camera = result.frame.camera
    if camera is None or result.frame.depth is None or "depth" in result.warnings:
        return []
    measured = [face for face in result.faces if not face.contradicted]
    return [f.size * f.position[2] / camera.fx for f in measured if f.position is not None]


class _Sample(NamedTuple):
    camera: Camera | None
    floor: Finding | None
    face_sizes: list[float]


class Checks:
    """Judges a stream's recent stamps, and the frames that it is shown now and then."""

    def __init__(self) -> None:
        self._samples = deque[_Sample](maxlen=SAMPLES)
        self._offsets = deque[float | None](maxlen=SAMPLES)
        self._with_depth = self._width = 0

    def sample(self, result: FrameResult, stream: CameraStream) -> None:
        """Take note of a frame's geometry."""
        frame = result.frame
        floor = _floor(frame, optical=stream.settings.optical_frame)
        self._samples.append(_Sample(frame.camera, floor, _face_sizes(result)))
        if frame.depth_image:
            self._with_depth, self._width = self._with_depth + 1, frame.image.shape[1]
            # This costs more than a frame, so it is seldom repeated once it has been good.
            suspect = any(offset and offset > MAX_OFFSET for offset in self._offsets)
            period = SUSPECT_PERIOD if suspect else SAMPLES
            if self._with_depth <= FIRST_OFFSETS or self._with_depth % period == 0:
                self._offsets.append(misalignment(frame.image, frame.depth_image))
        elif self._offsets:
            self._offsets.popleft()

    def findings(self, stream: CameraStream) -> Iterator[Finding]:
        """Yield the result of each check for which there is evidence."""
        for role, stamps in stream.stamps.items():
            yield from _rate(role, stamps)
        if stream.tf_lags:
            yield _tf_lag(float(np.median(stream.tf_lags)), stream.settings.max_wait)
        yield from [_lens(each.camera) for each in self._samples if each.camera][-1:]
        if offsets := [offset for offset in self._offsets if offset is not None]:
            offset = float(np.median(offsets))
            remedy = "use the driver's aligned depth, or give the depth's own CameraInfo and TF"
            text = f"depth's edges are {offset * self._width:.0f} px from the image's"
            yield Finding("registration", text, remedy * (offset > MAX_OFFSET))
        yield from [each.floor for each in self._samples if each.floor][-1:]
        if sizes := [size for each in self._samples for size in each.face_sizes]:
            size = float(np.median(sizes))
            odd = not FACE_SIZES[0] < size < FACE_SIZES[1]
            text = f"by the depth and the focal length, faces measure {100 * size:.0f} cm"
            yield Finding("calibration", text, "unless they are children, run fds calibrate" * odd)
