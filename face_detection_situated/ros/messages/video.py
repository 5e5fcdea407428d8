"""Video on a topic, one frame a message, as plain images."""

import re
from dataclasses import dataclass
from typing import Any

from face_detection_situated.geometry.camera import MAX_PIXELS
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.headers import Message, Undecodable, nanoseconds
from face_detection_situated.ros.messages.sensors import image_message

MAX_DELAY = 32  # packets for which a decoder may hold a frame back
MAX_PARAMETER_BYTES = 1 << 16
REORDERING = 10**9  # nanoseconds; a stamp further back means that time has restarted

# FFmpeg's decoders, by the names of the codecs and of their encoders.
_CODECS = {
    "h264": re.compile(r"[hx]\.?264|\bavc"),
    "hevc": re.compile(r"[hx]\.?265|hevc"),
    "vp9": re.compile("vp9"),
    "libdav1d": re.compile("av1"),
}
# The start of a NAL unit that holds a part of a picture.
_SLICES = {
    "h264": re.compile(rb"\0\0\x01[\x01-\x05\x21-\x25\x41-\x45\x61-\x65]"),
    "hevc": re.compile(rb"\0\0\x01[\x00-\x3f]"),
}
_NO_FRAME = "the video has no picture here: it is damaged, or no key frame has come yet"


def _format(message: Message) -> str:
    return str(message.encoding if hasattr(message, "pts") else getattr(message, "format", ""))


def _codec(message: Message) -> str | None:
    named = _format(message).lower()
    return next((codec for codec, names in _CODECS.items() if names.search(named)), None)


def is_video(message: Message) -> bool:
    """Return whether a message is a packet of video, which depends on those before it."""
    return hasattr(message, "pts") or hasattr(message, "timestamp") or bool(_codec(message))


def header_of(message: Message) -> Message:
    """Return a message's header. A `CompressedVideo` has the fields, but no header."""
    if hasattr(message, "header"):
        return message.header
    return make("std_msgs/msg/Header", stamp=message.timestamp, frame_id=message.frame_id)


@dataclass(frozen=True)
class _Sent:
    header: Message


class VideoDecoder:
    """Decodes one topic's packets. Each gives one `Image` or one `Undecodable`, maybe later."""

    def __init__(self) -> None:
        self._context: Any = None
        self._codec = ""
        self._count = 0
        self._pending: dict[int, _Sent] = {}  # by the packet's number
        self._parameters = b""
        self._last_stamp, self._stamps_reordered = 0, False

    def decode(self, message: Message) -> list[Message]:
        """Return the images that this packet completes."""
        import av  # noqa: PLC0415 - large, and seldom needed

        sent, codec, images = _Sent(header_of(message)), _codec(message), []
        if codec is None:
            cause = f"the video is {_format(message)!r}, not H.264, H.265, VP9 or AV1"
            return [Undecodable(sent.header, cause)]
        if codec != self._codec:
            images = self.finish()
            self._context, self._codec = av.CodecContext.create(codec, "r"), codec
            self._context.options = {"max_pixels": str(MAX_PIXELS)}
            self._context.thread_count = 1  # each further thread delays the frames by one
        data, self._parameters = self._parameters + bytes(message.data), b""
        if self._holds_only_parameters(data):
            self._parameters = data
            return images

        self._stamps_reordered |= 0 < self._last_stamp - nanoseconds(sent) < REORDERING
        self._last_stamp, self._count = nanoseconds(sent), self._count + 1
        self._pending[self._count] = sent
        if data:  # an empty packet would end the stream
            packet = av.Packet(data)
            packet.pts = self._count
            images += self._decoded(packet)
        return images + self._given_up(before=self._count - MAX_DELAY)

    def finish(self) -> list[Message]:
        """Return what the decoder still holds, and start afresh."""
        images = self._decoded(None) if self._codec else []
        self._context, self._codec = None, ""
        return images + self._given_up(before=self._count + 1)

    def _holds_only_parameters(self, data: bytes) -> bool:
        slices = _SLICES.get(self._codec)
        is_nal = data.startswith((b"\0\0\1", b"\0\0\0\1")) and len(data) < MAX_PARAMETER_BYTES
        return bool(slices and is_nal and not slices.search(data))

    def _decoded(self, packet: Any) -> list[Message]:
        import av  # noqa: PLC0415

        try:
            frames = self._context.decode(packet)
        except av.FFmpegError:
            # Without B-frames, nothing that is pending can still come.
            return [] if self._context.has_b_frames else self._given_up(before=self._count + 1)
        images = []
        for frame in frames:
            if frame.key_frame or not self._context.has_b_frames:
                images += self._given_up(before=frame.pts)
            if frame.pts in self._pending:
                images.append(_image(self._header_for(frame.pts), frame))
        return images

    def _header_for(self, number: int) -> Message:
        """Return a frame's header. B-frames leave in another order than their packets came."""
        if not self._stamps_reordered:
            # The packets were stamped as they were sent, so the stamps go by the order shown.
            waiting = list(self._pending.values())
            del self._pending[number]
            self._pending = dict(zip(self._pending, waiting[1:], strict=True))
            return waiting[0].header
        return self._pending.pop(number).header

    def _given_up(self, before: int) -> list[Message]:
        lost = [number for number in self._pending if number < before]
        return [Undecodable(self._pending.pop(number).header, _NO_FRAME) for number in lost]


def _image(header: Message, frame: Any) -> Message:
    if frame.is_corrupt:
        return Undecodable(header, _NO_FRAME)
    return image_message(make, header, frame.to_ndarray(format="bgr24"), "bgr8")
