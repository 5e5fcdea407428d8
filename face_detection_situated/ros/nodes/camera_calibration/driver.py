"""Handing a calibration to a camera's driver."""

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.srv import SetCameraInfo

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.ros.messages.camera_info import (
    camera_from_info,
    info_topic,
    is_rectified,
)
from face_detection_situated.ros.messages.headers import Message

PATIENCE = 5.0  # seconds


class Driver:
    """The client of one `set_camera_info` service."""

    def __init__(self, node: Node, image_topic: str) -> None:
        """Unless it is remapped, the service is beside the images."""
        service, self._image_topic = "set_camera_info", image_topic
        if node.resolve_service_name(service) == node.resolve_service_name(
            service, only_expand=True
        ):
            service = info_topic(image_topic).removesuffix("camera_info") + service
        # A group of its own lets the answer arrive while the node's own service waits for it.
        self._node, self._group = node, ReentrantCallbackGroup()
        self._client = node.create_client(SetCameraInfo, service, callback_group=self._group)
        self.service: str = node.resolve_service_name(service)

    def replaceable(self, info: Message | None) -> Camera | None:
        """Return the driver's calibration, if any; refuse images that are not its sensor's."""
        if is_rectified(self._image_topic):
            raise InputError("the images are rectified, and the driver needs the raw images' lens")
        if info is None:
            return None
        whole = info.roi.width in {0, info.width} and info.roi.height in {0, info.height}
        if not whole or max(info.binning_x, info.binning_y) > 1:
            raise InputError("the images are binned or cropped; the driver needs the whole lens")
        return camera_from_info(info) if info.k[0] else None

    async def set_camera_info(self, info: Message) -> None:
        """Send a `CameraInfo`, or raise an `InputError` that says why it was not taken."""
        if not self._client.service_is_ready():
            raise InputError(f"nobody serves {self.service}; remap set_camera_info to the driver's")
        call = self._client.call_async(SetCameraInfo.Request(camera_info=info))
        over = Future(executor=self._node.executor)

        def end(*_: object) -> None:
            if not over.done():
                over.set_result(None)

        call.add_done_callback(end)
        timer = self._node.create_timer(
            PATIENCE, end, self._group, Clock(clock_type=ClockType.STEADY_TIME)
        )
        await over
        self._node.destroy_timer(timer)
        if not call.done():
            self._client.remove_pending_request(call)
            raise InputError(f"{self.service} did not answer within {PATIENCE:g} s")
        if not call.result().success:
            raise InputError(f"{self.service} refused it: {call.result().status_message}")
