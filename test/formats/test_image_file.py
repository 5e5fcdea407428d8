import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from face_detection_situated import InputError
from face_detection_situated.formats.depth_file import write_depth
from face_detection_situated.formats.image_file import read_image, write_image
from face_detection_situated.formats.output_rules import holds, signature
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.images import COMPRESSED, decode_colour
from face_detection_situated.ros.messages.sensors import header_message, image_message
from face_detection_situated.simulation.rendering.people import stock_portrait

COLOUR = cv2.resize(stock_portrait()[0], (128, 150), interpolation=cv2.INTER_AREA)
GREY = cv2.cvtColor(COLOUR, cv2.COLOR_BGR2GRAY)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("hot", [0, 40_000, 65_535])
@pytest.mark.parametrize(
    ("image", "encoding"), [(GREY, "mono16"), (COLOUR, "bgr16")], ids=["grey", "colour"]
)
def test_any_bit_depth_gives_the_same_picture_by_any_route(tmp_path, image, encoding, bits, hot):
    pixels, header = image.astype(np.uint16) << bits - 8, header_message(make, 1, "camera")
    pixels[0, : 128 if hot == 65_535 else 3] = hot
    cv2.imwrite(str(tmp_path / "a.png"), pixels)
    data = np.fromfile(tmp_path / "a.png", np.uint8)
    packed = make(COMPRESSED, header=header, format=f"{encoding}; png compressed", data=data)
    raw = image_message(make, header, pixels, encoding)
    for decoded in (read_image(tmp_path / "a.png"), decode_colour(packed), decode_colour(raw)):
        assert np.array_equal(decoded[1:], image[1:])


def test_a_floating_point_picture_is_scaled_too(tmp_path):
    cv2.imwrite(str(tmp_path / "a.tiff"), GREY.astype(np.float32) / 256)
    assert np.array_equal(read_image(tmp_path / "a.tiff"), GREY)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
def test_every_format_is_turned_as_its_exif_tag_says(tmp_path, suffix, orientation):
    picture, path = Image.fromarray(COLOUR[..., ::-1]), tmp_path / f"a.{suffix}"
    picture.getexif()[274] = orientation
    picture.save(path, exif=picture.getexif(), **{} if suffix == "tiff" else {"quality": 98})
    expected = np.array(ImageOps.exif_transpose(picture))[..., ::-1]
    assert cv2.absdiff(read_image(path), expected).mean() < 4


@pytest.mark.parametrize("suffix", ["png", "JPG", "bmp", "tif", "webp", "pgm", "ppm", "pnm", "jp2"])
@pytest.mark.parametrize("image", [COLOUR, GREY], ids=["colour", "grey"])
def test_a_signed_picture_of_any_format_opens(tmp_path, suffix, image):
    write_image(path := tmp_path / f"a.{suffix}", image, "fds detect")
    assert holds(path, signature("fds detect"))
    with Image.open(path) as opened:
        assert cv2.absdiff(np.array(opened.convert("L")), GREY).mean() < 6
    assert read_image(path).shape[:2] == GREY.shape


@pytest.mark.parametrize("name", ["a.doc", "a", "a.exr", "a.\udce9"])
def test_a_format_that_cannot_be_written_is_named(tmp_path, name):
    with pytest.raises(InputError, match="cannot write"):
        write_image(tmp_path / name, COLOUR)


def test_depth_too_far_for_16_bits_is_unknown(tmp_path):
    write_depth(tmp_path / "d.png", np.array([[1.5, 66, 70, np.nan, np.inf]], np.float32), "")
    assert cv2.imread(str(tmp_path / "d.png"), cv2.IMREAD_UNCHANGED).tolist() == [
        [1500, 0, 0, 0, 0]
    ]
