"""`sensor_msgs/Image` and `CompressedImage` to arrays."""

from types import SimpleNamespace
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from rosbags.image.image import ImageError, image_to_cvimage, to_cvtype

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.formats.image_file import decode_image, read_header, to_8_bits
from face_detection_situated.geometry.camera import check_image_size
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.ros.messages.compressed_depth import decode_compressed_depth
from face_detection_situated.ros.messages.headers import Message

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"

# Metres a unit, by REP-118. `mono16` breaks that rule, but drivers send it.
DEPTH_UNITS = {"16UC1": 0.001, "mono16": 0.001, "32FC1": 1.0, "64FC1": 1.0}
_PLAIN = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC1": "mono16"}


def encoding_of(message: Message) -> str:
    """Return the encoding that an image has, or had before it was compressed."""
    compressed = hasattr(message, "format")
    return str(message.format.partition(";")[0].strip() if compressed else message.encoding)


def _pixels(message: Message, encoding: str, target: str | None) -> NDArray[Any]:
    """Return a raw image's pixels without row padding, in the `target` encoding."""
    height, width = message.height, message.width
    check_image_size(width, height)
    try:
        bits, _, _, channels = to_cvtype(encoding)
        rows = height * 3 // 2 if encoding in {"nv12", "nv21"} else height
        row = width * channels * bits // 8
        data, step = np.frombuffer(message.data, np.uint8), message.step or row
        if step < row or len(data) < rows * step:
            raise InputError(
                f"a {width}x{height} {encoding} image needs {rows} rows of {row} bytes, but its "
                f"step is {step} and it holds {len(data)} bytes"
            )
        packed = SimpleNamespace(
            height=rows,
            width=width,
            encoding=encoding,
            is_bigendian=bool(message.is_bigendian) and bits > 8,
            data=np.ascontiguousarray(data[: rows * step].reshape(rows, step)[:, :row]),
        )
        return image_to_cvimage(cast(Any, packed), target)
    except (ImageError, cv2.error) as error:
        raise InputError(f"cannot decode a {width}x{height} image encoded {encoding!r}") from error


def jpeg_size(message: Message) -> tuple[int, int] | None:
    """Return the width and the height of an image message if it holds a JPEG."""
    is_jpeg = hasattr(message, "format") and bytes(message.data[:2]) == b"\xff\xd8"
    return read_header(message.data, "the JPEG").size if is_jpeg else None


def decode_colour(message: Message, reduction: int = 1) -> Bytes:
    """Return an image message as 8-bit BGR or grey. A JPEG can be reduced 2, 4 or 8 times."""
    if hasattr(message, "format"):
        what = f"the compressed image ({message.format!r})"
        return to_8_bits(decode_image(message.data, what, reduction=reduction))
    encoding = _PLAIN.get(message.encoding, message.encoding)
    if encoding in DEPTH_UNITS and encoding != "mono16":
        raise InputError(f"the image is encoded {encoding!r}, which is depth, not a picture")
    target = ("mono" if "mono" in encoding else "bgr") + ("16" if encoding.endswith("16") else "8")
    return to_8_bits(_pixels(message, encoding, target))


def decode_depth(message: Message, unit: float = 0) -> DepthImage:
    """Return a depth message. `unit`, in metres, overrides the one that its encoding implies."""
    encoding = encoding_of(message)
    if not hasattr(message, "format"):
        if encoding not in DEPTH_UNITS:
            raise InputError(f"depth must be encoded 16UC1 or 32FC1, not {encoding!r}")
        values = _pixels(message, encoding, None)
    elif "compressedDepth" in message.format and encoding in DEPTH_UNITS:
        values = decode_compressed_depth(message, inverse=encoding == "32FC1")
    else:
        values = decode_image(message.data, "the compressed depth")
        if values.dtype != np.uint16:
            raise InputError(
                f"depth compressed as {message.format!r} is clipped to 8 bits; "
                "use the compressedDepth topic"
            )
        encoding = "16UC1"
    return DepthImage(values, unit or DEPTH_UNITS[encoding])
