"""The floor under a camera of known height, as a TF frame."""

from rclpy.node import Node

from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, inverse, to_quaternion
from face_detection_situated.ros.messages.cdr import Writer
from face_detection_situated.ros.messages.headers import Message, frame_of, in_frame
from face_detection_situated.ros.nodes.endpoints import publisher
from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.ros.stream.camera_stream import CameraStream
from face_detection_situated.ros.stream.settings import StreamSettings, floor_under
from face_detection_situated.ros.stream.transforms import TF_MESSAGE


class FloorLink:
    """Broadcasts that frame as a child of the camera's, so that no robot's tree is disturbed."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher: Message = None
        self._sent: tuple[str, StreamSettings] | None = None

    def update(self, image: Message, stream: CameraStream) -> None:
        """Send the link if the image's frame or the settings are new."""
        settings, frame = stream.settings, frame_of(image)
        if not frame or self._sent == (frame, settings):
            return
        pose = inverse(settings.floor_pose)
        pose = pose if settings.optical_frame else OPTICAL_TO_BODY @ pose
        link = Writer().count(1).header(in_frame(image.header, frame)).text(floor_under(frame))
        message = link.numbers("d", *pose[:3, 3].tolist(), *to_quaternion(pose)).done()
        self._publisher = self._publisher or publisher(
            self._node, TF_MESSAGE, "/tf_static", LATCHED
        )
        self._publisher.publish(message)
        stream.transforms.add(message, static=True)
        self._sent = frame, settings
