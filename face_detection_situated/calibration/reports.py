"""Calibrations in words, and as plain data."""

import math
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np

from face_detection_situated.calibration.estimates import Estimate
from face_detection_situated.calibration.extrinsics.model import LENGTHS
from face_detection_situated.calibration.extrinsics.mount import Mount
from face_detection_situated.calibration.extrinsics.observations import Link
from face_detection_situated.calibration.intrinsics.lens import LensCalibration
from face_detection_situated.calibration.intrinsics.views import coverage, next_view
from face_detection_situated.calibration.targetless.boardless import BoardlessCalibration
from face_detection_situated.geometry.poses import Pose, inverse

Result = LensCalibration | BoardlessCalibration | Mount
LISTED = 6  # names of images, for each reason


def urdf_angles(pose: Pose) -> tuple[float, float, float]:
    """Return the roll, pitch and yaw that `from_angles` turns into a pose's rotation."""
    level = math.hypot(pose[0, 0], pose[1, 0])
    pitch = math.atan2(-pose[2, 0], level)
    if level < 1e-9:
        return math.atan2(-pose[1, 2], pose[1, 1]), pitch, 0.0
    return math.atan2(pose[2, 1], pose[2, 2]), pitch, math.atan2(pose[1, 0], pose[0, 0])


def corrected_link(mount: Mount, frames: tuple[str, str]) -> Link:
    """Return the joint as it should be. `frames` name the floor and the optical frame."""
    if mount.placement is None or (link := mount.placement.link) is None:
        return Link(*frames, mount.pose, np.eye(4))
    origin = link.origin @ link.optical @ mount.correction @ inverse(link.optical)
    return Link(link.parent, link.child, origin, link.optical)


def _table(estimates: Mapping[str, Estimate]) -> list[str]:
    return [f"  {name}  {estimate}" for name, estimate in estimates.items()]


def _dropped(dropped: Sequence[tuple[str, str]]) -> list[str]:
    names = defaultdict(list)
    for name, reason in dropped:
        names[reason].append(name)
    return [
        f"not used, {reason}: {', '.join(some[:LISTED])}"
        + (f" and {len(some) - LISTED} more" if some[LISTED:] else "")
        for reason, some in names.items()
    ]


def _lens(result: LensCalibration) -> list[str]:
    camera, advice = result.camera, next_view(result.views, result)
    return [
        f"{camera.width}x{camera.height} {camera.model} from {len(result.views)} views, which "
        f"cover {coverage(result.views).mean():.0%} of the image; 95% intervals:",
        *_table(result.estimates),
        f"error: {result.error:.3f} px, and {result.left_out_error:.3f} px on views left out",
        *_dropped(result.dropped),
        *([f"to improve it, {advice}"] if advice else []),
    ]


def _mount(mount: Mount, frames: tuple[str, str]) -> list[str]:
    lines = [f"the mount from {len(mount.observations)} views; 95% intervals:"]
    for name, estimate in mount.estimates.items():
        unit, factor = ("m", 1.0) if name in LENGTHS else ("degrees", math.degrees(1))
        by_tf = f"TF has {round(mount.believed[name] * factor, 3) + 0:g}" if mount.believed else ""
        lines.append(f"  {name:<12}{f'{estimate.scaled(factor)} {unit}':<32}{by_tf}".rstrip())
    lines += [f"  {name:<12}not determined: {text}" for name, text in mount.undetermined.items()]
    if error := mount.tf_error:
        lines.append(f"TF is {100 * error[0]:.1f} cm and {math.degrees(error[1]):.2f} degrees off")
    link = corrected_link(mount, frames)
    numbers = [f"{round(v, 5) + 0:.5f}" for v in (*link.origin[:3, 3], *urdf_angles(link.origin))]
    keys = ("x", "y", "z", "roll", "pitch", "yaw", "frame-id", "child-frame-id")
    words = zip(keys, [*numbers, link.parent, link.child], strict=True)
    lines += [
        "as a static transform:",
        "  ros2 run tf2_ros static_transform_publisher "
        + " ".join(f"--{key} {shlex.quote(word)}" for key, word in words),
        "in a URDF joint:",
        f"  <parent link={quoteattr(link.parent)}/> <child link={quoteattr(link.child)}/>",
        f'  <origin xyz="{" ".join(numbers[:3])}" rpy="{" ".join(numbers[3:])}"/>',
    ]
    if mount.placement and mount.placement.link:
        changes = {
            "pan_zero": "turn the pan joint's origin to the left by {:.5f} rad",
            "head_height": "raise the head's base by {:.4f} m",
            "head_pitch": "pitch the head's base by {:.5f} rad",
            "head_roll": "roll the head's base by {:.5f} rad",
        }
        fitted = [name for name in changes if name in mount.estimates]
        lines += ["  and " + changes[name].format(mount.estimates[name].value) for name in fitted]
    return lines + _dropped(mount.dropped)


def describe(
    result: Result, frames: tuple[str, str] = ("base_footprint", "camera_optical_frame")
) -> str:
    """Return a report. `frames` name the floor and the camera, for a mount that has no TF."""
    if isinstance(result, Mount):
        lines = _mount(result, frames)
    elif isinstance(result, LensCalibration):
        lines = _lens(result)
    else:
        lines = ["95% intervals:", *_table(result.estimates)]
    return "\n".join(lines + [f"note: {note}" for note in result.notes])


def record(result: Result, frames: tuple[str, str]) -> dict[str, Any]:
    """Return a result as JSON's types, in metres, radians and pixels."""
    found: dict[str, Any] = {"estimates": {n: asdict(e) for n, e in result.estimates.items()}}
    if isinstance(result, Mount):
        link = corrected_link(result, frames)
        found |= {"views": len(result.observations), "undetermined": result.undetermined}
        found |= {"tf_error": result.tf_error, "parent": link.parent, "child": link.child}
        found |= {"xyz": link.origin[:3, 3].tolist(), "rpy": urdf_angles(link.origin)}
    elif isinstance(result, LensCalibration):
        found |= {"views": len(result.views), "error": result.error}
        found |= {"left_out_error": result.left_out_error}
    return found | {"dropped": dict(getattr(result, "dropped", ())), "notes": result.notes}
