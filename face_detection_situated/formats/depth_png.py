"""A fast reader for the PNGs that hold depth: 16-bit, grey and not interlaced.

They are most of the cost of a compressed RGB-D stream. libdeflate inflates them two to four times
as fast as OpenCV's zlib, and undoing the row filters is then a short loop.
"""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import check_image_size

_START = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR"
_GREY_16 = b"\x10\0\0\0\0"  # bit depth, colour type, compression, filtering, interlacing
_SIZE, _CHUNK = struct.Struct(">II"), struct.Struct(">I4s")
_SIGNATURE_BYTES, _CHECKSUM_BYTES = 8, 4
_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)


def is_depth_png(data: Bytes) -> bool:
    """Return whether `decode_depth_png` can read this."""
    head = data[: len(_START) + _SIZE.size + len(_GREY_16)].tobytes()
    return head.startswith(_START) and head[len(_START) + _SIZE.size :] == _GREY_16


@inlined
def _paeth(left: int, above: int, corner: int) -> int:
    to_left, to_above = abs(above - corner), abs(left - corner)
    to_corner = abs(left + above - 2 * corner)
    nearer = left if to_left <= to_above else above
    return nearer if min(to_left, to_above) <= to_corner else corner


@kernel
def _unfilter(rows: Bytes, pixels: NDArray[np.uint16]) -> bool:
    """Fill `pixels` after its first row, of zeros. Return whether every filter was known."""
    for y in range(len(rows)):
        kind, row, above, out = rows[y, 0], rows[y, 1:], pixels[y], pixels[y + 1]
        high = low = corner = 0  # a pixel's two bytes are filtered apart
        if kind == _SUB:
            for x in range(len(out)):
                high, low = (high + row[2 * x]) & 255, (low + row[2 * x + 1]) & 255
                out[x] = high << 8 | low
        elif kind == _PAETH:
            for x in range(len(out)):
                up = int(np.int64(above[x]))
                high = (_paeth(high, up >> 8, corner >> 8) + row[2 * x]) & 255
                low = (_paeth(low, up & 255, corner & 255) + row[2 * x + 1]) & 255
                out[x], corner = high << 8 | low, up
        elif kind == _AVERAGE:
            for x in range(len(out)):
                up = int(np.int64(above[x]))
                high = ((high + (up >> 8)) // 2 + row[2 * x]) & 255
                low = ((low + (up & 255)) // 2 + row[2 * x + 1]) & 255
                out[x] = high << 8 | low
        elif kind <= _UP:
            for x in range(len(out)):
                up = int(np.int64(above[x])) * (kind != _NONE)
                out[x] = (((up >> 8) + row[2 * x]) & 255) << 8 | ((up + row[2 * x + 1]) & 255)
        else:
            return False
    return True


def _compressed_rows(data: Any) -> bytes:
    at, parts = _SIGNATURE_BYTES, []
    while at + _CHUNK.size <= len(data):
        length, name = _CHUNK.unpack_from(data, at)
        at += _CHUNK.size
        if name == b"IDAT":
            parts.append(data[at : at + length])
        at += length + _CHECKSUM_BYTES  # the zlib stream has a checksum of its own
    return b"".join(parts)


def decode_depth_png(data: Bytes, what: str) -> NDArray[np.uint16]:
    """Return the pixels. `what` names the image in an error."""
    import deflate  # noqa: PLC0415 - seldom needed

    width, height = _SIZE.unpack_from(data.data, len(_START))
    check_image_size(width, height)
    pixels, row = np.zeros((height + 1, width), np.uint16), 1 + 2 * width
    try:
        rows = np.frombuffer(
            deflate.zlib_decompress(_compressed_rows(data.data), height * row), np.uint8
        )
    except deflate.DeflateError as error:
        raise InputError(f"{what} is a damaged PNG") from error
    if len(rows) != height * row or not _unfilter(rows.reshape(height, row), pixels):
        raise InputError(f"{what} is a damaged PNG")
    return pixels[1:]


def warm_up() -> None:
    """Compile the loop, or load it from the cache."""
    _unfilter(np.frombuffer(bytearray(3), np.uint8).reshape(1, 3), np.zeros((2, 1), np.uint16))
