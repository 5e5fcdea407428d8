"""Looking over a camera's recorded topics for what would hurt the detector."""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.upright import quarter_turns
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_alignment import misalignment
from face_detection_situated.pipeline import FrameResult
from face_detection_situated.ros.bags.replay import Replay
from face_detection_situated.ros.bags.run import pipeline_for
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.search.frame import Frame

MAX_FRAMES, MAX_MESSAGES = 150, 20_000  # that are read
FACE_SIZES = (0.13, 0.195)  # metres, the square root of the area of an adult's box
SAMPLE_STEP = 15  # images between those whose geometry is checked
MIN_RATE = 4.0
MAX_OFFSET = 0.012  # of the image's width, between depth's edges and the image's

_REMEDIES = {
    "image": "fix the driver's encoding",
    "camera": "run fds calibrate, or have the driver publish the matching CameraInfo",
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


def _timing(replay: Replay) -> Iterator[Finding]:
    """Check the rates, and each stamp against its arrival and against TF."""
    stamps, delays = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    for role, time, message in itertools.islice(replay.arrivals(raw_tf=False), MAX_MESSAGES):
        if role in {"image", "depth", "tf"} and not isinstance(message, InputError):
            for stamped in getattr(message, "transforms", [message])[:1]:
                stamps[role].append(seconds(stamped))
                delays[role].append(time - seconds(stamped))
        if len(stamps["image"]) == MAX_FRAMES:
            break
    for role in ("image", "depth"):
        steps = np.diff(stamps[role])
        if not any(stamps[role]):
            continue  # the stream reports that
        if len(steps) and steps.max() > 0:
            usual = float(np.median(steps[steps > 0]))
            lost = 1 - len(steps) / max(np.round(steps / usual).clip(1).sum(), 1)
            remedy = "use config/fastdds_large_images.xml, or compressed images" * bool(lost > 0.1)
            remedy = remedy or "raise the camera's rate" * (usual > 1 / MIN_RATE)
            yield Finding("rate", f"{role} at {1 / usual:.1f} Hz, with {lost:.0%} missing", remedy)
        if (steps <= 0).mean() > 0.05 if len(steps) else False:
            yield Finding(
                "stamps", f"{role} stamps repeat or go back", "look for a second publisher"
            )
    if delays["image"] and delays["tf"]:
        lag = statistics.median(delays["tf"]) - statistics.median(delays["image"])
        remedy = f"raise max_wait over {lag:.2f}" * (lag > replay.settings.max_wait)
        if abs(lag) > 1:
            remedy = "put the camera and the robot on one clock, and check use_sim_time"
        yield Finding(
            "stamps", f"TF arrives {1e3 * lag:+.0f} ms after the image of its stamp", remedy
        )


def _lens(camera: Camera) -> Finding:
    corners = camera.rays([(0, camera.cy), (camera.width - 1, camera.cy)])
    span = np.degrees(np.arccos(corners[0] @ corners[1]))
    off_centre = (
        max(abs(camera.cx / camera.width - 0.5), abs(camera.cy / camera.height - 0.5)) > 0.15
    )
    odd = off_centre or abs(camera.fx / camera.fy - 1) > 0.1 or not 15 < span < 175
    text = f"{camera.width}x{camera.height} {camera.model}, {span:.0f} degrees wide"
    return Finding("calibration", text + ", which is unusual" * odd, "run fds calibrate" * odd)


def _geometry(frames: list[Frame], replay: Replay) -> Iterator[Finding]:
    if camera := next((frame.camera for frame in frames if frame.camera), None):
        yield _lens(camera)
    offsets = [
        misalignment(frame.image, frame.depth_image) for frame in frames if frame.depth_image
    ]
    if known := [offset for offset in offsets if offset is not None]:
        offset = float(np.median(known))
        remedy = "use the driver's aligned depth, or give the depth's own CameraInfo and TF"
        text = f"depth's edges are {offset * frames[0].image.shape[1]:.0f} px from the image's"
        yield Finding("registration", text, remedy * (offset > MAX_OFFSET))
    if frame := next((frame for frame in frames if frame.ground), None):
        assert frame.ground is not None
        tilt = np.degrees(np.arcsin(-frame.ground.up[2]))
        text = f"the camera is {frame.ground.height:.2f} m up, tilted {tilt:.0f} degrees down"
        text += ("", ", on its side", ", upside down", ", on its side")[quarter_turns(frame)]
        remedy = "check floor_frame" * (frame.ground.height < 0.03)
        if abs(tilt) > 80 and replay.settings.optical_frame:
            remedy = "if the image's frame has x forward, set optical_frame to false"
        yield Finding("floor", text, remedy)


def _face_sizes(result: FrameResult) -> list[float]:
    """Return the size in metres of each face whose range comes from depth."""
    camera = result.frame.camera
    if camera is None or result.frame.depth is None or "depth" in result.warnings:
        return []
    measured = [face for face in result.faces if not face.contradicted]
    return [f.size * f.position[2] / camera.fx for f in measured if f.position is not None]


def examine(replay: Replay, detector: Detector) -> list[Finding]:
    """Return what the start of a bag shows."""
    findings = [Finding("topics", f"{role} is {topic}") for role, topic in replay.roles.items()]
    findings += _timing(replay)
    warnings, samples, counts = dict[str, str](), list[Frame](), Counter[str]()
    sizes: list[float] = []
    for _, result in itertools.islice(replay.track(pipeline_for(replay, detector)), MAX_FRAMES):
        counts["images"] += 1
        if result is not None:
            counts["with a face"] += bool(result.faces)
            sizes += _face_sizes(result)
            warnings |= result.warnings
            if counts["images"] % SAMPLE_STEP == 1:
                samples.append(result.frame)
    findings += _geometry(samples, replay)
    if sizes:
        size = statistics.median(sizes)
        odd = not FACE_SIZES[0] < size < FACE_SIZES[1]
        text = f"by the depth and the focal length, faces measure {100 * size:.0f} cm"
        findings.append(
            Finding("calibration", text, "unless they are children, run fds calibrate" * odd)
        )
    for (name, cause), count in replay.problems.items():
        # The first images of any recording come before their TF and their depth.
        if name not in _REMEDIES:
            findings.append(Finding("bag", f"{name}: {cause}", "record it again"))
        elif count > 0.2 * counts["images"] or name == "image":
            findings.append(Finding(name, f"{cause} ({count} images)", _REMEDIES[name]))
    if missing := warnings.pop("room", None):
        findings.append(Finding("room", missing, _REMEDIES["room"]))
    findings += [Finding(name, *text.rsplit("; ", 1)) for name, text in warnings.items()]
    return [
        *findings,
        Finding("faces", f"{counts['with a face']} of {counts['images']} images have one"),
    ]
