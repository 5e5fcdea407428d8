"""One scene in every form that a camera's driver sends it, for bags and live topics alike."""

from functools import cache

import cv2
import numpy as np
from scenes import EYE, assert_near, changed, person, shot

from benchmarks import transports
from face_detection_situated import Camera
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, from_angles, transform
from face_detection_situated.ros.messages.camera_info import camera_from_info
from face_detection_situated.ros.messages.compressed_depth import HEADER, RVL_SIZE
from face_detection_situated.ros.messages.images import COMPRESSED, decode_depth
from face_detection_situated.ros.messages.sensors import (
    header_message,
    image_message,
    info_message,
    transform_message,
)
from face_detection_situated.ros.stream.transforms import TF_MESSAGE
from face_detection_situated.simulation.rendering import robot_topics
from face_detection_situated.simulation.rendering.robot_topics import (
    IMAGE_TOPIC,
    INFO_TOPIC,
    OPTICAL_FRAME,
)

CAMERA = Camera(400, 300, 380, 380, 204.5, 145.5)
FISHEYE = Camera(400, 300, 330, 330, 200, 150, (0.05, -0.01, 0, 0), model="equidistant")
BENT = Camera(400, 300, 380, 375, 204.5, 145.5, (-0.2, 0.05, 0.01, -0.006, 0))
PLACES = [(1.7, -0.35, 1.55), (2.2, 0.4, 1.1)]
DEPTH_TOPIC, DEPTH_INFO_TOPIC = "/camera/depth/image_raw", "/camera/depth/camera_info"
RGBD_TOPIC, CLOUD_TOPIC = "/camera/rgbd", "/camera/depth/points"
BESIDE = from_angles((0.08, 0, 0))  # the depth camera, when it is another


@cache
def scene(camera=CAMERA, roll=0.0, eye=EYE):
    return shot([person(x, y, z) for x, y, z in PLACES], camera, eye, roll=roll).frame


def rvl(values):
    """Encode depth as image_transport does."""
    flat, numbers, previous = values.ravel().astype(int), [], 0
    runs = np.split(flat, np.flatnonzero(np.diff(flat > 0, prepend=False)))
    for zeros, readings in zip(runs[::2], [*runs[1::2], flat[:0]], strict=False):
        steps = np.diff(readings, prepend=previous)
        numbers += [len(zeros), len(readings), *((steps << 1) ^ (steps >> 63)).tolist()]
        previous = readings[-1] if len(readings) else previous
    nibbles = []
    for number in numbers:
        digits = [int(digit) for digit in reversed(f"{number:o}")]
        nibbles += [digit | 8 for digit in digits[:-1]] + digits[-1:]
    words = np.reshape(nibbles + [0] * (-len(nibbles) % 8), (-1, 8)) @ 16 ** np.arange(7, -1, -1)
    return RVL_SIZE.pack(*values.shape[::-1]) + words.astype("<u4").tobytes()


def _yuv(image, order):
    y, u, v = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YUV))
    chroma = np.where(np.arange(image.shape[1]) % 2, v, u)
    return np.dstack([np.uint8(16 + y * 0.86), chroma][::order])


def _bayer(image):
    rows, columns = np.indices(image.shape[:2])
    return image[rows, columns, 2 - rows % 2 - columns % 2]


def _grey16(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.uint16) << 4


PICTURES = {
    "bgr8": lambda image: image,
    "rgb8": lambda image: image[..., ::-1],
    "yuv422": lambda image: _yuv(image, -1),
    "yuv422_yuy2": lambda image: _yuv(image, 1),
    "bayer_rggb8": _bayer,
    "mono16": _grey16,
}


def _compressed(make, header, form, data):
    return make(COMPRESSED, header=header, format=form, data=np.frombuffer(data, np.uint8))


def _picture(make, header, image, encoding="bgr8", padding=0, big_endian=False):
    if encoding in {"jpeg", "png"}:
        data = cv2.imencode(f".{encoding}", image)[1]
        return _compressed(make, header, f"bgr8; {encoding} compressed bgr8", data)
    if encoding == "jpeg as yuv422":
        padded = cv2.imencode(".jpg", image)[1].tobytes().ljust(2 * image[..., 0].size, b"\0")
        pixels = np.frombuffer(padded, np.uint8).reshape(*image.shape[:2], 2)
        return image_message(make, header, pixels, "yuv422")
    pixels = PICTURES[encoding](image)
    rows = np.ascontiguousarray(pixels.byteswap() if big_endian else pixels).view(np.uint8)
    message = image_message(
        make, header, np.pad(rows.reshape(len(rows), -1), ((0, 0), (0, padding))), encoding
    )
    message.width, message.is_bigendian = image.shape[1], int(big_endian)
    return message


def _depth(make, header, metres, form):
    if form == "holes":
        metres = metres.copy()
        for index, hole in enumerate((np.nan, 0, np.inf, -np.inf)):
            metres[index::7, index::2] = hole
    if form in {"32FC1", "holes"}:
        return image_message(make, header, metres, "32FC1")
    values, scale, offset = np.uint16(np.nan_to_num(metres * 1000 + 0.5)), 10100.0, -1009.0
    if form == "16UC1":
        return image_message(make, header, values, form)
    encoding, codec = form.split()
    if encoding == "32FC1":
        values = np.uint16(np.nan_to_num(scale / metres + offset + 0.5))
    body = rvl(values) if codec == "rvl" else cv2.imencode(".png", values)[1].tobytes()
    data = HEADER.pack(0, scale, offset) + body
    return _compressed(make, header, f"{encoding}; compressedDepth {codec}", data)


def messages(make, stamp, carrier=None, **form):
    """Return (topic, message) for one frame. `carrier` names what its images or depth come in."""
    sent = list(_plain(make, stamp, **form))
    *first, (_, depth_info), (depth_topic, depth), (topic, image) = sent
    if carrier == "rgbd":
        return [sent[0], (RGBD_TOPIC, transports.rgbd_message(make, sent[1][1], image, depth))]
    if carrier == "zstd":
        pairs = (depth_topic, depth), (topic, image)
        return first + [(f"{name}/zstd", transports.zstd_message(make, m)) for name, m in pairs]
    if carrier:
        points = decode_depth(depth).points(camera_from_info(depth_info))
        points = points @ OPTICAL_TO_BODY[:3, :3].T if "x forward" in carrier else points
        header = header_message(make, stamp, "camera_link") if "link" in carrier else depth.header
        return [*first, (CLOUD_TOPIC, transports.cloud_message(make, header, points)), sent[-1]]
    return sent


def _plain(make, stamp, camera=CAMERA, roll=0.0, depth="16UC1", info=None, **picture):
    """Yield (topic, message) for one frame. `depth` and `info` name their forms."""
    frame, header = scene(camera, roll), header_message(make, stamp, OPTICAL_FRAME)
    yield next(robot_topics.robot_messages(make, changed(frame, stamp=stamp)))
    calibration = info_message(make, header, camera)
    if info == "binned":
        full = Camera(
            1000, 800, 2 * camera.fx, 2 * camera.fy, 2 * camera.cx + 60, 2 * camera.cy + 40
        )
        calibration = info_message(make, header, full)
        calibration.binning_x = calibration.binning_y = 2
        roi = calibration.roi
        roi.x_offset, roi.y_offset, roi.width, roi.height = 60, 40, 800, 600
    elif info == "zeros":
        calibration.k = np.zeros(9)
    yield INFO_TOPIC, calibration

    metres, own, at = frame.depth, camera, header
    if depth == "smaller":
        metres, own = np.ascontiguousarray(metres[::2, ::2]), camera.resized(200, 150)
    elif depth == "unregistered":
        own, at = Camera(320, 240, 230, 230, 160, 120), header_message(make, stamp, "depth_frame")
        metres = scene(own, eye=tuple(transform(frame.pose, BESIDE[:3, 3]))).depth
        link = transform_message(make, header, "depth_frame", BESIDE)
        yield "/tf", make(TF_MESSAGE, transforms=[link])
    yield DEPTH_INFO_TOPIC, info_message(make, at, own)
    message = _depth(make, at, metres, "16UC1" if own is not camera else depth)
    yield DEPTH_TOPIC + "/compressedDepth" * hasattr(message, "format"), message
    message = _picture(make, header, frame.image, **picture)
    yield IMAGE_TOPIC + "/compressed" * hasattr(message, "format"), message


RAW = {
    **{encoding: {"encoding": encoding} for encoding in PICTURES},
    "jpeg in a raw image": {"encoding": "jpeg as yuv422"},
    "padded rows": {"padding": 24},
    "big-endian": {"encoding": "mono16", "big_endian": True},
    **{f"depth {form}": {"depth": form} for form in ("32FC1", "holes", "smaller", "unregistered")},
    "binned": {"info": "binned"},
    "uncalibrated": {"info": "zeros"},
    "fisheye": {"camera": FISHEYE},
    **{f"rolled {a}": {"roll": np.radians(a), "camera": BENT} for a in (90, 180, -90)},
}
PACKED = {
    f"{picture} and {depth}": {"encoding": picture, "depth": depth}
    for picture, depth in zip(
        ("jpeg", "png") * 2, ("16UC1 png", "16UC1 rvl", "32FC1 png", "32FC1 rvl"), strict=True
    )
}
CARRIED = {
    **{
        carrier: {"carrier": carrier}
        for carrier in ("rgbd", "zstd", "cloud", "cloud, x forward", "cloud, x forward in its link")
    },
    "cloud, smaller": {"carrier": "cloud", "depth": "smaller"},
    "cloud, unregistered": {"carrier": "cloud", "depth": "unregistered"},
}


def assert_the_scene(form, centres, positions):
    """Check the faces' centres in the sent image's pixels, and their places in its frame."""
    camera = form.get("camera", CAMERA)
    pose = scene(camera, form.get("roll", 0.0)).pose
    assert len(centres) == len(PLACES)
    for place in PLACES:
        true = (np.array(place) - pose[:3, 3]) @ pose[:3, :3]
        gaps = np.linalg.norm(np.subtract(centres, camera.project(true) + 0.5), axis=1)
        assert gaps.min() < 4
        if form.get("info") == "zeros":
            assert positions[gaps.argmin()] is None
        else:
            assert_near(positions[gaps.argmin()], true, 0.03)
