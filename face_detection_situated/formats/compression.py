"""General-purpose decompression, within a limit."""

import sys
import zlib
from typing import Any

from face_detection_situated.base.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["GZIP", "ZSTD", "decompress", "zstd"]

ZSTD, GZIP = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"  # their first bytes
_ZLIB_OR_GZIP = zlib.MAX_WBITS + 32


def decompress(data: Any, limit: int) -> bytes:
    """Return the contents of a zstd, gzip or zlib stream, which may be `limit` bytes long."""
    is_zstd = bytes(data[: len(ZSTD)]) == ZSTD
    decompressor = zstd.ZstdDecompressor() if is_zstd else zlib.decompressobj(_ZLIB_OR_GZIP)
    try:
        contents = decompressor.decompress(data, limit + 1)
    except (zstd.ZstdError, zlib.error) as error:
        raise InputError(f"it cannot be decompressed: {error}") from error
    if len(contents) > limit:
        raise InputError(f"it decompresses to more than {limit} bytes")
    if not decompressor.eof:
        raise InputError("its compressed data is cut short")
    return contents
