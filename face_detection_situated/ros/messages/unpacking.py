"""What a camera's topic carries, as plain messages: video is decoded, and RGBD taken apart."""

from collections.abc import Collection

from face_detection_situated.ros.messages.camera_types import COMPRESSED_VIDEO, FFMPEG_PACKET, RGBD
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.images import COMPRESSED, IMAGE
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD
from face_detection_situated.ros.messages.video import VideoDecoder, is_video

# The types that can fill each role.
CARRIERS = {
    "image": (IMAGE, COMPRESSED, FFMPEG_PACKET, COMPRESSED_VIDEO, RGBD),
    "depth": (IMAGE, COMPRESSED, POINT_CLOUD, RGBD),
}
# An RGBD message's fields by role, with the image last so that the rest is there for it.
_PARTS = {
    "info": "rgb_camera_info",
    "depth_info": "depth_camera_info",
    "depth": "depth",
    "image": "rgb",
}


def _is_rgbd(message: Message) -> bool:
    return hasattr(message, _PARTS["info"])


def part(message: Message, role: str) -> Message:
    """Return the part of an RGBD message that has this role, and any other message as it is."""
    return getattr(message, _PARTS[role]) if _is_rgbd(message) else message


class Unpacker:
    """Unpacks one topic's messages, all of which it must see, in their order.

    Args:
        roles: What the topic may serve as. Any message but an RGBD serves as the first.
    """

    def __init__(self, roles: Collection[str]) -> None:
        self._roles, self._role = roles, next(iter(roles))
        self._video = VideoDecoder()

    def unpack(self, message: Message) -> list[tuple[str, Message]]:
        """Return (role, message) for each message that this one holds or completes."""
        if _is_rgbd(message):
            return [(role, part(message, role)) for role in _PARTS if role in self._roles]
        if self._role == "image" and is_video(message):
            return [("image", image) for image in self._video.decode(message)]
        return [(self._role, message)]

    def finish(self) -> list[tuple[str, Message]]:
        """Return what is still held at the topic's end."""
        return [("image", image) for image in self._video.finish()]
