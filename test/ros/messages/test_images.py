import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.transports import zstd_message
from face_detection_situated import InputError
from face_detection_situated.formats.compression import zstd
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.images import COMPRESSED, decode_colour, decode_depth
from face_detection_situated.ros.messages.sensors import image_message

BGR = np.full((8, 12, 3), (40, 120, 200), np.uint8)
GREY = np.arange(96, dtype=np.uint8).reshape(8, 12) + 150
MILLIMETRES = np.array([[0, 0, 1500, 1498], [4000, 0, 0, 900]], np.uint16)
METRES = np.where(MILLIMETRES, MILLIMETRES / 1000, np.nan).astype(np.float32)


def raw(pixels, encoding):
    return image_message(make, None, pixels, encoding)


def compressed(kind, data):
    return make(COMPRESSED, header=None, format=kind, data=np.frombuffer(data, np.uint8))


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


def rvl(pixels):
    numbers, previous, values = [], 0, pixels.ravel().tolist()
    while values:
        zeros = next((i for i, value in enumerate(values) if value), len(values))
        count = [*values[zeros:], 0].index(0)
        numbers += [zeros, count]
        for value in values[zeros : zeros + count]:
            numbers.append(
                2 * (value - previous) if value >= previous else 2 * (previous - value) - 1
            )
            previous = value
        values = values[zeros + count :]
    digits = "".join(
        f"{int(digit) + 8 * (place + 1 < len(f'{n:o}')):x}"
        for n in numbers
        for place, digit in enumerate(f"{n:o}"[::-1])
    )
    words = [int(digits[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f"<{len(words) + 2}I", *pixels.shape[::-1], *words)


def nv24(step=12):
    planes = np.uint8([132] * 8 * step + [81, 169] * 8 * step)
    return replace(raw(planes.reshape(24, step), "nv24"), height=8, width=12)


BAYER = np.tile(np.uint8([[200, 120], [120, 40]]), (4, 6))
JPEG = cv2.imencode(".jpg", BGR)[1].reshape(1, -1)


def padded(message):
    rows = np.pad(message.data.reshape(message.height, -1), ((0, 0), (0, 6)))
    return replace(message, step=message.step + 6, data=rows.ravel())


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (raw(BGR, "bgr8"), BGR),
        (raw(BGR, "8UC3"), BGR),
        (padded(raw(BGR[..., ::-1], "rgb8")), BGR),
        (raw(cv2.cvtColor(BGR, cv2.COLOR_BGR2RGBA), "rgba8"), BGR),
        (raw(np.tile(np.uint8([[200, 120], [120, 40]]), (4, 6)), "bayer_rggb8"), BGR),
        (raw(np.tile(np.uint8([[132, 81], [132, 169]]), (8, 6, 1)), "yuv422_yuy2"), BGR),
        (raw(np.tile(np.uint8([[81, 132], [169, 132]]), (8, 6, 1)), "uyvy"), BGR),
        (raw(GREY, "mono8"), GREY),
        (raw(GREY.astype(np.uint16) * 256, "mono16"), GREY),
        (replace(raw((GREY.astype(np.uint16) * 16).astype(">u2"), "mono16"), is_bigendian=1), GREY),
        (compressed("rgb8; png compressed bgr8", png(BGR)), BGR),
        (compressed("rgb8; png compressed rgb8", png(BGR[..., ::-1])), BGR),
        (compressed("rgb8; tiff compressed ", cv2.imencode(".tiff", BGR[..., ::-1])[1]), BGR),
        (compressed("bgr8; png compressed ", png(BGR)), BGR),
        (compressed("rgb16; png compressed bgr16", png(BGR.astype(np.uint16) * 16)), BGR),
        (compressed("bayer_rggb8; png compressed ", png(BAYER)), BGR),
        (compressed("bayer_bggr16; png compressed ", png(np.uint16(BAYER[::-1, ::-1]) * 16)), BGR),
        (compressed("bayer_rggb8; png compressed bgr8", png(BGR)), BGR),
        (nv24(), BGR),
        (nv24(16), BGR),
        (replace(nv24(), step=36), BGR),
        (replace(raw(JPEG, "mjpeg"), width=12, height=8), BGR),
        (zstd_message(make, padded(raw(BGR[..., ::-1], "rgb8"))), BGR),
        (zstd_message(make, raw(BGR, "bgr8"), zstd.compress), BGR),
    ],
)
def test_every_form_gives_the_same_picture(message, expected):
    picture = decode_colour(message)
    assert picture.dtype == np.uint8 and picture.shape == expected.shape
    assert np.abs(picture.astype(int) - expected).max() <= 3


INVERSE = np.nan_to_num(np.round(10100 / METRES - 1009)).astype(np.uint16)


@pytest.mark.parametrize(
    "message",
    [
        raw(MILLIMETRES, "16UC1"),
        padded(raw(METRES, "32FC1")),
        replace(raw(METRES.astype(">f4"), "32FC1"), is_bigendian=1),
        compressed("16UC1; compressedDepth", bytes(12) + png(MILLIMETRES)),
        compressed("16UC1; compressedDepth rvl", bytes(12) + rvl(MILLIMETRES)),
        compressed(
            "32FC1; compressedDepth png", struct.pack("<iff", 0, 10100, -1009) + png(INVERSE)
        ),
        compressed("16UC1; png compressed", png(MILLIMETRES)),
        compressed("32FC1; tiff compressed ", cv2.imencode(".tiff", METRES)[1]),
        zstd_message(make, raw(METRES, "32FC1")),
    ],
)
def test_every_form_gives_the_same_depth(message):
    assert decode_depth(message).metres() == pytest.approx(METRES, abs=2e-3, nan_ok=True)


def test_a_drivers_own_unit_can_be_given():
    assert decode_depth(raw(METRES * 1000, "32FC1"), 0.001).metres()[0, 2] == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("decode", "message", "cause"),
    [
        (decode_colour, raw(BGR, "cmyk"), "cmyk"),
        (decode_colour, raw(METRES, "32FC1"), "is depth"),
        (decode_colour, replace(raw(BGR, "bgr8"), height=9), "holds 288 bytes"),
        (decode_colour, replace(raw(BGR, "bgr8"), height=50_000, width=50_000), "limit"),
        (decode_colour, compressed("jpeg", b""), "not an image"),
        (decode_colour, compressed("zstd", b"?"), "only 1 bytes"),
        (decode_colour, zstd_message(make, raw(BGR, "bgr8"), bytes), "cannot be decompressed"),
        (decode_colour, replace(nv24(), height=9), "holds 288 bytes"),
        (decode_depth, raw(BGR, "bgr8"), "16UC1 or 32FC1"),
        (decode_depth, compressed("16UC1; jpeg compressed", png(GREY)), "compressedDepth topic"),
        (
            decode_depth,
            compressed("16UC1; compressedDepth rvl", bytes(12) + rvl(MILLIMETRES)[:-4]),
            "RVL",
        ),
    ],
)
def test_a_bad_message_is_named(decode, message, cause):
    with pytest.raises(InputError, match=cause):
        decode(message)


@given(st.binary(max_size=64))
def test_any_rvl_stream_decodes_or_is_refused(stream):
    message = compressed(
        "16UC1; compressedDepth rvl", bytes(12) + struct.pack("<II", 4, 3) + stream
    )
    try:
        assert decode_depth(message).values.shape == (3, 4)
    except InputError as error:
        assert "RVL" in str(error)


def test_pixels_that_merely_begin_like_a_jpeg_are_pixels():
    image = np.full((8, 12, 3), (0xFF, 0xD8, 0xFF), np.uint8)
    assert np.array_equal(decode_colour(raw(image, "bgr8")), image)
