import os

import numpy as np
import pytest

from benchmarks.transports import encoded, video_message
from face_detection_situated.ros.messages.camera_types import COMPRESSED_VIDEO, FFMPEG_PACKET
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.headers import Undecodable, frame_of, seconds
from face_detection_situated.ros.messages.images import COMPRESSED, decode_colour
from face_detection_situated.ros.messages.sensors import header_message
from face_detection_situated.ros.messages.video import VideoDecoder

# Each image's number is in its blue.
IMAGES = [np.full((72, 100, 3), (20 + 12 * n, 120, 200), np.uint8) for n in range(16)]


def decoded(packets, codec="h264", kind=COMPRESSED):
    """Return for each output its stamp, and the number of its image or None."""
    decoder, images = VideoDecoder(), []
    for number, packet in packets:
        header = header_message(make, 100 + number / 10, "optical")
        images += decoder.decode(video_message(make, kind, header, codec, packet))
    images += decoder.finish()
    assert {frame_of(image) for image in images} == {"optical"}
    return [(round(10 * seconds(image) - 1000), number_of(image)) for image in images]


def number_of(image):
    if isinstance(image, Undecodable):
        return None
    blue, *others = decode_colour(image).mean(axis=(0, 1))
    assert others == pytest.approx([120, 200], abs=6)
    return round((blue - 20) / 12)


@pytest.mark.parametrize("kind", [FFMPEG_PACKET, COMPRESSED_VIDEO, COMPRESSED])
@pytest.mark.parametrize("codec", ["h264", "h265", "vp9", "av1"])
def test_every_packet_gives_its_image(codec, kind):
    assert decoded(encoded(IMAGES, codec), codec, kind) == [(n, n) for n in range(16)]


@pytest.mark.parametrize("codec", ["h264", "h265"])
@pytest.mark.parametrize("stamped", ["when taken", "when sent"])
def test_b_frames_come_out_in_order_with_their_stamps(codec, stamped):
    packets = list(encoded(IMAGES, codec, b_frames=2))
    assert packets != sorted(packets)
    if stamped == "when sent":
        packets = list(enumerate(packet for _, packet in packets))
    assert decoded(packets, codec) == [(n, n) for n in range(16)]


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_a_stream_that_is_joined_late_starts_at_its_next_key_frame(codec):
    packets = list(encoded(IMAGES, codec, key_every=8))[3:]
    assert decoded(packets, codec) == [(n, n if n >= 8 else None) for n in range(3, 16)]


@pytest.mark.parametrize("junk", [b"", b"junk" * 50])
def test_a_bad_packet_is_accounted_for_and_the_stream_recovers(junk):
    packets = list(encoded(IMAGES, "h264", key_every=8))
    packets[5] = 5, junk
    found = decoded(packets)
    assert [stamp for stamp, _ in found] == list(range(16)) and found[5] == (5, None)
    assert all(found[n] == (n, n) for n in (*range(5), *range(8, 16)))


def test_parameter_sets_in_a_message_of_their_own_are_no_image():
    (_, first), *rest = encoded(IMAGES, "h264")
    at = first.index(b"\0\0\1\x65")
    assert decoded([(0, first[:at]), (0, first[at:]), *rest]) == [(n, n) for n in range(16)]


def test_a_change_of_size_and_an_unknown_codec():
    small = [image[:48, :64] for image in IMAGES[8:]]
    later = [(8 + n, packet) for n, packet in encoded(small, "h264")]
    assert decoded([*encoded(IMAGES[:8], "h264"), *later]) == [(n, n) for n in range(16)]
    message = video_message(make, COMPRESSED_VIDEO, header_message(make, 1, ""), "prores", b"?")
    assert "'prores', not H.264" in VideoDecoder().decode(message)[0].cause


def test_encoding_av1_leaves_later_tests_their_priority():
    assert list(encoded([np.zeros((64, 64, 3), np.uint8)], "av1"))
    assert os.sched_getscheduler(0) != os.SCHED_FIFO
