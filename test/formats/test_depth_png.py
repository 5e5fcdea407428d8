import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from face_detection_situated import InputError
from face_detection_situated.formats.depth_png import decode_depth_png, is_depth_png


def png(width, height, rows, interlaced=0):
    stream = zlib.compress(rows)
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, 0, 0, 0, interlaced),
        b"IDAT" + stream[:5],
        b"IDAT" + stream[5:],
        b"IEND",
    ]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return np.frombuffer(b"\x89PNG\r\n\x1a\n" + b"".join(framed), np.uint8)


@given(st.integers(0, 999), st.integers(1, 9), st.sampled_from([2, 5, 256]))
def test_any_rows_under_any_filters_decode_as_in_opencv(seed, width, levels):
    random = np.random.default_rng(seed)
    rows = random.integers(0, levels, (12, 1 + 2 * width), np.uint8)
    rows[:, 0] = random.integers(0, 5, 12)
    data = png(width, 12, rows.tobytes())
    assert is_depth_png(data)
    assert np.array_equal(decode_depth_png(data, "it"), cv2.imdecode(data, cv2.IMREAD_UNCHANGED))


def test_other_pngs_are_left_to_opencv():
    assert not is_depth_png(png(1, 1, bytes(3), interlaced=1))
    assert not is_depth_png(cv2.imencode(".png", np.zeros((2, 2), np.uint8))[1].ravel())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (png(1, 2, bytes(3)), "damaged"),
        (png(1, 1, bytes(6)), "damaged"),
        (png(1, 1, b"\5\0\0"), "damaged"),
        (png(1, 1, bytes(3))[:-20], "damaged"),
        (png(1, 1, bytes(3))[:33], "damaged"),
        (png(30_000, 30_000, bytes(3)), "limit"),
    ],
)
def test_a_bad_png_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        decode_depth_png(data, "it")
