"""What `face_detector` hands to `face_publisher`, in memory or through topics."""

from dataclasses import dataclass, field

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.detection.face import Face
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.humans import Size
from face_detection_situated.ros.messages.images import decode_colour, jpeg_size


@dataclass(eq=False)
class Detections:
    """The faces of one image, and those that depth rejected.

    Attributes:
        attended: Set by `face_publisher`. If it is not among `faces`, it is from an earlier image.
    """

    header: Message
    faces: list[Face]
    rejected: list[Face] = field(default_factory=list)
    attended: Face | None = None


class Picture:
    """An image message that is decoded at most once, and only if somebody needs its pixels."""

    def __init__(self, message: Message, pixels: Bytes | None = None) -> None:
        self.header, self._message, self._pixels = message.header, message, pixels

    def pixels(self) -> Bytes:
        """Return the image as BGR or grey."""
        if self._pixels is None:
            self._pixels = decode_colour(self._message)
        return self._pixels

    def size(self) -> Size | None:
        """Return its width and height, unless it is empty."""
        message = self._message
        if hasattr(message, "width"):
            return (message.width, message.height) if message.width and message.height else None
        if self._pixels is None and (size := jpeg_size(message)):
            return size
        return self.pixels().shape[1], self.pixels().shape[0]
