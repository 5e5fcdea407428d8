"""The messages that a robot would publish for a frame."""

from collections.abc import Iterator

import cv2
import numpy as np

from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, from_angles, inverse
from face_detection_situated.ros.messages.compressed_depth import HEADER
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.images import COMPRESSED
from face_detection_situated.ros.messages.sensors import (
    Maker,
    header_message,
    image_message,
    info_message,
    transform_message,
)
from face_detection_situated.ros.stream.transforms import TF_MESSAGE
from face_detection_situated.search.frame import Frame

OPTICAL_FRAME = "camera_optical_frame"
IMAGE_TOPIC, INFO_TOPIC = "/camera/color/image_raw", "/camera/color/camera_info"
DEPTH_TOPIC = "/camera/aligned_depth_to_color/image_raw"


def static_tf(make: Maker) -> Message:
    """Return the message for `/tf_static`."""
    header = header_message(make, 0, "camera_link")
    return make(
        TF_MESSAGE, transforms=[transform_message(make, header, OPTICAL_FRAME, OPTICAL_TO_BODY)]
    )


def robot_messages(
    make: Maker, frame: Frame, *, compressed: bool = False
) -> Iterator[tuple[str, Message]]:
    """Yield (topic, message) for each input that a stamped frame has. Its pose is in `odom`."""
    stamp = frame.stamp or 0.0
    header = header_message(make, stamp, OPTICAL_FRAME)
    if frame.pose is not None:
        base = from_angles((*frame.pose[:2, 3], 0))
        links = [
            ("odom", "base_footprint", base),
            (
                "base_footprint",
                "camera_link",
                inverse(base) @ frame.pose @ inverse(OPTICAL_TO_BODY),
            ),
        ]
        transforms = [
            transform_message(make, header_message(make, stamp, parent), child, pose)
            for parent, child, pose in links
        ]
        yield "/tf", make(TF_MESSAGE, transforms=transforms)
    if frame.camera is not None:
        yield INFO_TOPIC, info_message(make, header, frame.camera)
    if frame.depth_image is not None:
        millimetres = np.nan_to_num(frame.depth_image.metres() * 1000 + 0.5).astype(np.uint16)
        if compressed:
            data = np.append(np.zeros(HEADER.size, np.uint8), cv2.imencode(".png", millimetres)[1])
            packed = make(COMPRESSED, header=header, format="16UC1; compressedDepth png", data=data)
            yield f"{DEPTH_TOPIC}/compressedDepth", packed
        else:
            yield DEPTH_TOPIC, image_message(make, header, millimetres, "16UC1")
    encoding = "mono8" if frame.image.ndim == 2 else "bgr8"
    if compressed:
        data = cv2.imencode(".jpg", frame.image)[1].ravel()
        packed = make(COMPRESSED, header=header, format=f"{encoding}; jpeg compressed", data=data)
        yield f"{IMAGE_TOPIC}/compressed", packed
    else:
        yield IMAGE_TOPIC, image_message(make, header, frame.image, encoding)
