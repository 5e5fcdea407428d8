"""`sensor_msgs/Image` and `CompressedImage` to arrays."""

import re
import struct
from types import SimpleNamespace
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from rosbags.image.image import ImageError, convert_color, image_to_cvimage, to_cvtype

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.formats.compression import decompress
from face_detection_situated.formats.image_file import (
    MAX_IMAGE_BYTES,
    decode_image,
    read_header,
    to_8_bits,
)
from face_detection_situated.geometry.camera import check_image_size
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.ros.messages.compressed_depth import (
    decode_compressed_depth,
    decode_depth_picture,
)
from face_detection_situated.ros.messages.headers import Message, Undecodable

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"

# Metres a unit, by REP-118. `mono16` breaks that rule, but drivers send it.
DEPTH_UNITS = {"16UC1": 0.001, "mono16": 0.001, "32FC1": 1.0, "64FC1": 1.0}
_PLAIN = {
    "8UC1": "mono8",
    "8UC3": "bgr8",
    "8UC4": "bgra8",
    "16UC1": "mono16",
    "16UC3": "bgr16",
    "16UC4": "bgra16",
}
_JPEG = b"\xff\xd8\xff"
# What the zstd transport puts before the encoding: height, width, is_bigendian, step, its length.
_ZSTD_LAYOUT = struct.Struct("<IIBII")
_MAX_ENCODING = 64  # bytes
# BT.601 with limited range, as OpenCV takes the other YUV encodings: from Y, U, V, 1 to B, G, R.
_YUV = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_YUV_TO_BGR = np.column_stack([_YUV, -_YUV @ (16, 128, 128)])


def _is_zstd(message: Message) -> bool:
    return "zstd" in getattr(message, "format", "")


def _zstd_layout(message: Message) -> Message:
    """Return a message of the zstd transport as an `Image` whose data is still compressed."""
    data = np.frombuffer(message.data, np.uint8)
    if len(data) < _ZSTD_LAYOUT.size:
        raise InputError(f"the zstd image is only {len(data)} bytes long")
    height, width, is_bigendian, step, length = _ZSTD_LAYOUT.unpack_from(data.data)
    end = _ZSTD_LAYOUT.size + min(length, _MAX_ENCODING)
    return SimpleNamespace(
        height=height,
        width=width,
        is_bigendian=is_bigendian,
        step=step,
        encoding=data[_ZSTD_LAYOUT.size : end].tobytes().decode(errors="replace"),
        data=data[end:],
    )


def _without_zstd(message: Message) -> Message:
    """Undo the zstd transport, which despite its name uses gzip on Jazzy."""
    if not _is_zstd(message):
        return message
    image = _zstd_layout(message)
    check_image_size(image.width, image.height)
    try:
        image.data = decompress(image.data, MAX_IMAGE_BYTES)
    except InputError as error:
        raise InputError(f"cannot decode the zstd image: {error}") from error
    return image


def encoding_of(message: Message) -> str:
    """Return the encoding that an image has, or had before it was compressed."""
    if _is_zstd(message):
        message = _zstd_layout(message)
    compressed = hasattr(message, "format")
    return str(message.format.partition(";")[0].strip() if compressed else message.encoding)


def _rows(message: Message, rows: int, row: int) -> Bytes:
    """Return so many rows, each of at least `row` bytes and its padding."""
    data, step = np.frombuffer(message.data, np.uint8), message.step or row
    # For planar YUV, drivers disagree on what a step is.
    if message.encoding.startswith("nv") and len(data) == rows * row:
        step = row
    if step < row or len(data) < rows * step:
        raise InputError(
            f"a {message.width}x{message.height} {message.encoding} image needs {rows} rows of "
            f"{row} bytes, but its step is {step} and it holds {len(data)} bytes"
        )
    return data[: rows * step].reshape(rows, step)


def _nv24(message: Message) -> Bytes:
    """Return BGR from a plane of Y and then one of U and V, in rows that are twice as long."""
    height, width = message.height, message.width
    check_image_size(width, height)
    rows = _rows(message, 3 * height, width)
    y, uv = rows[:height], rows[height:].reshape(height, -1, 2)
    return np.asarray(cv2.transform(np.dstack([y[:, :width], uv[:, :width]]), _YUV_TO_BGR))


def _pixels(message: Message, encoding: str, target: str | None) -> NDArray[Any]:
    """Return a raw image's pixels without row padding, in the `target` encoding."""
    height, width = message.height, message.width
    check_image_size(width, height)
    try:
        bits, _, _, channels = to_cvtype(encoding)
        rows = height * 3 // 2 if encoding in {"nv12", "nv21"} else height
        row = width * channels * bits // 8
        packed = SimpleNamespace(
            height=rows,
            width=width,
            encoding=encoding,
            is_bigendian=bool(message.is_bigendian) and bits > 8,
            data=np.ascontiguousarray(_rows(message, rows, row)[:, :row]),
        )
        return image_to_cvimage(cast(Any, packed), target)
    except (ImageError, cv2.error) as error:
        raise InputError(f"cannot decode a {width}x{height} image encoded {encoding!r}") from error


def jpeg_size(message: Message) -> tuple[int, int] | None:
    """Return the width and the height of an image message if it holds a JPEG that can be reduced.

    A raw `Image` may hold one too: some drivers pass the camera's on under any encoding.
    """
    if bytes(message.data[: len(_JPEG)]) != _JPEG or "bayer" in getattr(message, "format", ""):
        return None
    size = read_header(message.data, "the JPEG").size
    return None if size == (1, 1) else size


def _decode_compressed(message: Message, reduction: int) -> NDArray[Any]:
    """Decode a picture with a format like "rgb8; jpeg compressed bgr8": from what, and as what."""
    what, source = f"the compressed image ({message.format!r})", encoding_of(message)
    if "compressedDepth" in message.format:
        raise InputError(f"{what} is depth, not a picture")
    image = decode_image(message.data, what, reduction=reduction)
    if image.ndim == 2 and re.fullmatch(r"bayer_(rggb|bggr|gbrg|grbg)(8|16)", source):
        return convert_color(image, re.sub("16$", "8", source), "bgr8")
    # The encoder takes any channels for BGR, so the decoder returns them as they were given.
    stored = re.search(r"compressed\s*(\w*)", message.format)
    if image.ndim == 3 and stored and (stored[1] or source).startswith("rgb"):
        return cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return image


def decode_colour(message: Message, reduction: int = 1) -> Bytes:
    """Return an image message as 8-bit BGR or grey. A JPEG can be reduced 2, 4 or 8 times."""
    if isinstance(message, Undecodable):
        raise InputError(message.cause)
    message = _without_zstd(message)
    if hasattr(message, "format"):
        return to_8_bits(_decode_compressed(message, reduction))
    if jpeg_size(message):
        return decode_image(message.data, "the JPEG in the raw image", reduction=reduction)
    encoding = _PLAIN.get(message.encoding, message.encoding)
    if encoding == "nv24":
        return _nv24(message)
    if encoding in DEPTH_UNITS and encoding != "mono16":
        raise InputError(f"the image is encoded {encoding!r}, which is depth, not a picture")
    target = ("mono" if "mono" in encoding else "bgr") + ("16" if encoding.endswith("16") else "8")
    return to_8_bits(_pixels(message, encoding, target))


def decode_depth(message: Message, unit: float = 0) -> DepthImage:
    """Return a depth message. `unit`, in metres, overrides its own or its encoding's."""
    unit, message = unit or getattr(message, "depth_unit", 0), _without_zstd(message)
    encoding = encoding_of(message)
    if not hasattr(message, "format"):
        if encoding not in DEPTH_UNITS:
            raise InputError(f"depth must be encoded 16UC1 or 32FC1, not {encoding!r}")
        values = _pixels(message, encoding, None)
    elif "compressedDepth" in message.format and encoding in DEPTH_UNITS:
        values = decode_compressed_depth(message, inverse=encoding == "32FC1")
    else:
        values = decode_depth_picture(np.frombuffer(message.data, np.uint8))
        if values.dtype != np.uint16 and values.dtype.kind != "f":
            raise InputError(
                f"depth compressed as {message.format!r} is clipped to 8 bits; "
                "use the compressedDepth topic"
            )
        encoding = "16UC1" if values.dtype == np.uint16 else "32FC1"
    return DepthImage(values, unit or DEPTH_UNITS[encoding])
