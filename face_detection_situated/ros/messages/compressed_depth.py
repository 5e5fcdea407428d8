"""image_transport's `compressedDepth`: a 12-byte header, then a PNG or an RVL stream."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.compiled import kernel
from face_detection_situated.base.errors import InputError
from face_detection_situated.formats.depth_png import decode_depth_png, is_depth_png
from face_detection_situated.formats.image_file import decode_image
from face_detection_situated.geometry.camera import check_image_size
from face_detection_situated.ros.messages.headers import Message

HEADER = struct.Struct("<iff")
RVL_SIZE = struct.Struct("<II")


@kernel
def _expand_rvl(words: NDArray[np.uint32], pixels: NDArray[np.uint16]) -> bool:
    """Fill the zeroed `pixels`; return whether the stream held exactly that many."""
    at = number = shift = previous = 0
    pending = -2  # -2 awaits a count of zeros, -1 a count of readings; above 0, readings are due
    for nibble_index in range(8 * len(words)):
        nibble = (words[nibble_index >> 3] >> (28 - 4 * (nibble_index & 7))) & 15
        number |= (nibble & 7) << shift
        shift += 3
        if shift > 33:
            return False
        if nibble & 8:
            continue
        if pending < 0 and at + number > len(pixels):
            return False
        if pending == -2:
            at, pending = at + number, -1
        elif pending == -1:
            pending = number
        else:
            previous += (number >> 1) ^ -(number & 1)
            pixels[at] = previous
            at, pending = at + 1, pending - 1
        if at == len(pixels):
            return True
        pending = pending or -2
        number = shift = 0
    return False


def _decode_rvl(data: Bytes) -> NDArray[np.uint16]:
    width, height = RVL_SIZE.unpack_from(data.data)
    check_image_size(width, height)
    stream = data[RVL_SIZE.size : len(data) // 4 * 4].copy().view("<u4")
    pixels = np.zeros(height * width, np.uint16)
    if not _expand_rvl(stream, pixels):
        raise InputError(f"the RVL depth does not hold {width}x{height} pixels")
    return pixels.reshape(height, width)


def decode_depth_picture(data: Bytes) -> NDArray[Any]:
    """Return the values in a PNG, a TIFF or the like."""
    return (decode_depth_png if is_depth_png(data) else decode_image)(data, "the compressed depth")


def decode_compressed_depth(message: Message, *, inverse: bool) -> NDArray[Any]:
    """Return the stored 16-bit values, or metres if they are quantised `inverse` depths."""
    data = np.frombuffer(message.data, np.uint8)
    if len(data) < HEADER.size + RVL_SIZE.size:
        raise InputError(f"the compressed depth is only {len(data)} bytes long")
    body = data[HEADER.size :]
    if message.format.rstrip().endswith("rvl"):
        values = _decode_rvl(body)
    else:
        values = decode_depth_picture(body)
    if values.dtype != np.uint16:
        raise InputError("the compressed depth is not a 16-bit image")
    if not inverse:
        return values
    _, scale, offset = HEADER.unpack_from(data.data)
    with np.errstate(all="ignore"):
        metres = np.float32(scale) / (np.arange(1 << 16, dtype=np.float32) - np.float32(offset))
    metres[0] = np.nan
    return metres.take(values)
