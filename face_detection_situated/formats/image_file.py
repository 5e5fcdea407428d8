"""Reading and writing image files, and bringing any bit depth to 8 bits."""

import io
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import read_bytes, write_bytes
from face_detection_situated.formats.output_rules import signed
from face_detection_situated.geometry.camera import MAX_PIXELS, check_image_size, to_grey

MAX_IMAGE_BYTES = 1 << 28
WHITE_PERCENTILE = 99.5  # what is brighter may be hot pixels or glints
WHITE_SAMPLES = 20_000

_REDUCTIONS = {
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}  # beside IMREAD_ANYCOLOR these keep the colour
_EXIF_ORIENTATION = 274
AS_STORED = 1  # the orientation of an image that is upright already
QUARTER_TURNS = {3: 2, 6: 1, 8: 3}  # clockwise, of the orientations that only turn
_UPRIGHT: dict[int, Callable[[NDArray[Any]], NDArray[Any]]] = {
    2: lambda image: cv2.flip(image, 1),
    3: lambda image: cv2.rotate(image, cv2.ROTATE_180),
    4: lambda image: cv2.flip(image, 0),
    5: cv2.transpose,
    6: lambda image: cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE),
    7: lambda image: cv2.transpose(cv2.rotate(image, cv2.ROTATE_180)),
    8: lambda image: cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE),
}


def turned_upright(image: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Return an image as it is to be shown, by its EXIF orientation."""
    return _UPRIGHT[orientation](image) if orientation in _UPRIGHT else image


def to_8_bits(image: NDArray[Any]) -> Bytes:
    """Scale an image by the bits that it uses: many sensors fill only 10 or 12 of 16.

    The scale is a power of two, so it holds steady from frame to frame. Saturated pixels and the
    few brightest do not count.
    """
    if image.dtype == np.uint8:
        return image
    whole = image.dtype.kind in "ui"
    step = max(1, math.isqrt(image.size // WHITE_SAMPLES))
    sample = image[::step, ::step]
    sample = sample[(sample > 0) & (sample < (np.iinfo(image.dtype).max if whole else np.inf))]
    white = float(np.percentile(sample, WHITE_PERCENTILE)) if sample.size else 1.0
    bits = max(8, int(white).bit_length()) if whole else math.ceil(math.log2(white))
    if image.dtype != np.uint16:
        image = np.nan_to_num(image.astype(np.float32)).clip(0, 2.0**bits)
    return np.asarray(cv2.convertScaleAbs(image, alpha=2.0 ** (8 - bits)), np.uint8)


class Header(NamedTuple):
    """An image's width and height, or (1, 1) if they are unknown, and its EXIF orientation."""

    size: tuple[int, int]
    orientation: int


def read_header(data: Any, what: str, *, orientation: bool = False) -> Header:
    """Read an image's header, and refuse a vast image before it is decoded."""
    from PIL import Image  # noqa: PLC0415 - slow to import

    size, turn = (1, 1), AS_STORED
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            opened = Image.open(io.BytesIO(data))
            size = opened.size
            # OpenCV always turns a TIFF itself, and Pillow would decode a whole PNG to find no tag.
            tagged = orientation and opened.format != "TIFF"
            if (
                tagged
                and (opened.format != "PNG" or b"eXIf" in data)
                and math.prod(size) <= MAX_PIXELS
            ):
                turn = int(opened.getexif().get(_EXIF_ORIENTATION, AS_STORED))
    except Image.DecompressionBombError as error:
        raise InputError(f"{what} is over the limit of {MAX_PIXELS >> 20} megapixels") from error
    except Exception:  # OpenCV knows more formats, and has the last word
        pass
    check_image_size(*size)
    return Header(size, turn)


def decode_image(
    data: Any, what: str, *, upright: bool = False, reduction: int = 1
) -> NDArray[Any]:
    """Decode a PNG, a JPEG or the like, as BGR or grey at its own bit depth.

    `what` names it in an error. With `upright`, it is turned as its EXIF tag says. A
    `reduction` of 2, 4 or 8 spares a JPEG's decoder much of its work.
    """
    turn = read_header(data, what, orientation=upright).orientation
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    flags |= _REDUCTIONS[reduction]
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{what} is not an image that can be decoded")
    check_image_size(image.shape[1], image.shape[0])
    return turned_upright(image, turn)


def read_pixels(path: Path, *, upright: bool = False) -> NDArray[Any]:
    """Return an image file at its own bit depth."""
    return decode_image(read_bytes(path, MAX_IMAGE_BYTES), str(path), upright=upright)


def read_image(path: Path, *, upright: bool = True) -> Bytes:
    """Return an image file as 8-bit BGR or grey, by default turned as its EXIF tag says."""
    return to_8_bits(read_pixels(path, upright=upright))


def read_photo(path: Path) -> tuple[Bytes, int]:
    """Return what `read_image` does, and the EXIF orientation that was undone."""
    data = read_bytes(path, MAX_IMAGE_BYTES)
    orientation = read_header(data, str(path), orientation=True).orientation
    return to_8_bits(turned_upright(decode_image(data, str(path)), orientation)), orientation


def write_image(path: Path, image: NDArray[Any], author: str = "") -> None:
    """Write an image in the format that its suffix names, signed by the command that made it."""
    suffix = path.suffix.lower()
    if suffix in {".pgm", ".pbm"}:
        image = to_grey(image)
    elif suffix == ".ppm" and image.ndim == 2:
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    try:
        done, data = cv2.imencode(ascii(suffix)[1:-1], image)
    except cv2.error:
        done = False
    if not done:
        raise InputError(f"cannot write {path} in that format: end its name with .png or .jpg")
    write_bytes(path, signed(data.tobytes(), suffix, author))
