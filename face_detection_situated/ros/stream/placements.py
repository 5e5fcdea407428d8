"""What TF says of a camera's place on the robot, for calibrating its mount."""

import re
from contextlib import suppress

from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.extrinsics.observations import (
    Link,
    Placement,
    angle_between,
)
from face_detection_situated.calibration.settings import MountSettings
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, Pose, inverse
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.stream.camera_stream import CameraStream
from face_detection_situated.ros.stream.transforms import MissingTransformError

MOMENT = 0.1  # seconds over which the camera's turning is measured


def placement(source: CameraStream, image: Message, mount: MountSettings) -> Placement:
    """Return the camera's place at an image's stamp, or raise `MissingTransformError`."""
    transforms, stream = source.transforms, source.settings
    frame, stamp, floor = frame_of(image), seconds(image), stream.floor_frame

    def in_floor(name: str) -> Pose:
        return transforms.lookup(floor, name, stamp)

    camera = in_floor(frame) if stream.optical_frame else in_floor(frame) @ OPTICAL_TO_BODY
    chain = transforms.links_above(frame, floor)
    moving = [name for name in chain if not transforms.is_static(name)]
    fixed = chain[: chain.index(moving[0])] if moving else chain

    # A driver publishes the frames below its `camera_link`, so that is the one to correct.
    child = mount.mount_frame or next((name for name in fixed if "link" in name), frame)
    if mount.mount_frame and child not in fixed:
        choices = ", ".join(fixed) or "none"
        raise InputError(f"mount_frame must be a fixed frame that carries the camera: {choices}")
    link = None
    if child in chain:
        parent, pose = transforms.parent_of(child), in_floor(child)
        link = Link(parent, child, inverse(in_floor(parent)) @ pose, inverse(pose) @ camera)

    named = [name for name in moving if re.search("pan|yaw", name, re.IGNORECASE)]
    pan = mount.pan_frame or next(iter(named + moving[1:]), "")
    if mount.pan_frame and pan not in chain:
        raise InputError(f"pan_frame must be one of the camera's frames: {', '.join(chain)}")
    tilt = in_floor(moving[0]) if moving and moving[0] != pan else None

    base, turning, steady = None, 0.0, floor
    with suppress(MissingTransformError):
        base, steady = transforms.lookup(stream.fixed_frame, floor, stamp), stream.fixed_frame
    with suppress(MissingTransformError):
        before, now = (transforms.lookup(steady, frame, at) for at in (stamp - MOMENT, stamp))
        turning = angle_between(before, now) / MOMENT
    return Placement(camera, base, in_floor(pan) if pan else None, tilt, turning, link)
