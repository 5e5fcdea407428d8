"""A camera's images as other transports send them, for the tests and the benchmarks."""

import gzip
import struct
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.ros.messages.camera_types import COMPRESSED_VIDEO, FFMPEG_PACKET, RGBD
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.images import COMPRESSED
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD
from face_detection_situated.ros.messages.sensors import Maker

ENCODERS = {"h264": "libx264", "h265": "libx265", "vp9": "libvpx-vp9", "av1": "libsvtav1"}
FLOAT32 = 7  # PointField's code


def _open(encoder: Any) -> None:
    """Open an encoder in a spare thread.

    Under root, SVT-AV1 gives the thread that opens it real-time priority for good. Every node
    started from that thread would inherit it, and starve the middleware's threads.
    """
    with ThreadPoolExecutor(1) as spare:
        spare.submit(encoder.open).result()


def encoded(
    images: Iterable[NDArray[Any]], codec: str, *, b_frames: int = 0, key_every: int = 30
) -> Iterator[tuple[int, bytes]]:
    """Yield each packet of a video, in the order of sending, with the number of its image."""
    context = av.CodecContext.create(ENCODERS[codec], "w")
    context.pix_fmt, context.time_base = "yuv420p", Fraction(1, 30)
    context.gop_size, context.max_b_frames, context.thread_count = key_every, b_frames, 1
    own = f"bframes={b_frames}:b-adapt=0:scenecut=0:rc-lookahead={b_frames + 1}:repeat-headers=1"
    context.options = {
        "h264": {"preset": "veryfast", "crf": "18", "x264-params": own},
        "h265": {"preset": "ultrafast", "crf": "18", "x265-params": f"{own}:log-level=none"},
        "vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "18", "b": "0"},
        "av1": {"preset": "12", "crf": "18"},
    }[codec]
    for number, image in enumerate(images):
        if not number:
            context.height, context.width = image.shape[:2]
            _open(context)
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
        frame.pts = number
        yield from ((packet.pts, bytes(packet)) for packet in context.encode(frame))
    yield from ((packet.pts, bytes(packet)) for packet in context.encode(None))


def video_message(make: Maker, kind: str, header: Message, codec: str, packet: bytes) -> Message:
    """Return a packet as an `FFMPEGPacket`, a `CompressedVideo` or a `CompressedImage`."""
    data = np.frombuffer(packet, np.uint8)
    if kind == FFMPEG_PACKET:
        unused = {"width": 0, "height": 0, "pts": 0, "flags": 0, "is_bigendian": False}
        return make(kind, header=header, encoding=ENCODERS[codec], data=data, **unused)
    if kind == COMPRESSED_VIDEO:
        return make(kind, timestamp=header.stamp, frame_id=header.frame_id, data=data, format=codec)
    return make(kind, header=header, format=codec, data=data)


def zstd_message(make: Maker, image: Message, compress: Any = None) -> Message:
    """Return an `Image` as the zstd transport sends it, which on Jazzy is with gzip."""
    name, pixels = image.encoding.encode(), bytes(image.data)
    layout = image.height, image.width, image.is_bigendian, image.step, len(name)
    body = compress(pixels) if compress else gzip.compress(pixels, 3)
    data = np.frombuffer(struct.pack("<IIBII", *layout) + name + body, np.uint8)
    return make(COMPRESSED, header=image.header, format="zstd", data=data)


def cloud_message(make: Maker, header: Message, points: NDArray[Any]) -> Message:
    """Return points (rows, columns, 3) as an organised cloud, with a fourth field as padding."""
    height, width = points.shape[:2]
    fields = [
        make("sensor_msgs/msg/PointField", name=name, offset=4 * at, datatype=FLOAT32, count=1)
        for at, name in enumerate(("x", "y", "z", "rgb"))
    ]
    padded = np.pad(points.astype("<f4"), ((0, 0), (0, 0), (0, 1)))
    return make(
        POINT_CLOUD,
        header=header,
        height=height,
        width=width,
        fields=fields,
        is_bigendian=False,
        point_step=16,
        row_step=16 * width,
        data=padded.ravel().view(np.uint8),
        is_dense=False,
    )


def rgbd_message(make: Maker, info: Message, image: Message, depth: Message) -> Message:
    """Return realsense-ros's one message for an image and its aligned depth."""
    infos = {"rgb_camera_info": info, "depth_camera_info": info}
    return make(RGBD, header=image.header, rgb=image, depth=depth, **infos)
