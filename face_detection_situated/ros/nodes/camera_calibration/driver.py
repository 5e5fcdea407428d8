"""Handing a calibration to a camera's driver."""

from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.srv import SetCameraInfo

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.camera_checks import NotCalibratedError
from face_detection_situated.ros.messages.camera_info import (
    camera_from_info,
    info_topic,
    is_rectified,
)
from face_detection_situated.ros.messages.headers import Message

SERVICE = "set_camera_info"
PATIENCE = 5.0  # seconds


class Driver:
    """The client of a driver's `set_camera_info`.

    Attributes:
        service: The name that was last called.
    """

    def __init__(self, node: Node, image_topic: str) -> None:
        """Unless it is remapped, the service is beside the images or under their driver's name."""
        self._node, self._image_topic = node, image_topic
        # A group of its own lets the answer arrive while the node's own service waits for it.
        self._group = ReentrantCallbackGroup()
        self._clients: dict[str, Any] = {}
        self.service = ""
        self.follow()

    def follow(self) -> None:
        """Make a client for each name that the service may have."""
        node = self._node
        names = [node.resolve_service_name(SERVICE)]
        if names[0] == node.resolve_service_name(SERVICE, only_expand=True):
            names = [info_topic(self._image_topic).removesuffix("camera_info") + SERVICE]
            for driver in node.get_publishers_info_by_topic(self._image_topic):
                if not driver.node_name.startswith("_"):  # as one whose name is yet unknown does
                    names.append(
                        f"{driver.node_namespace.rstrip('/')}/{driver.node_name}/{SERVICE}"
                    )
        for name in [name for name in dict.fromkeys(names) if name not in self._clients]:
            self._clients[name] = node.create_client(
                SetCameraInfo, name, callback_group=self._group
            )

    def replaceable(self, info: Message | None) -> Camera | None:
        """Return the driver's calibration, if any; refuse images that are not its sensor's."""
        if is_rectified(self._image_topic):
            raise InputError("the images are rectified, and the driver needs the raw images' lens")
        if info is None:
            return None
        whole = info.roi.width in {0, info.width} and info.roi.height in {0, info.height}
        if not whole or max(info.binning_x, info.binning_y) > 1:
            raise InputError("the images are binned or cropped; the driver needs the whole lens")
        try:
            return camera_from_info(info) if info.k[0] else None
        except NotCalibratedError:
            return None

    async def set_camera_info(self, info: Message) -> None:
        """Send a `CameraInfo`, or raise an `InputError` that says why it was not taken."""
        served = [name for name, client in self._clients.items() if client.service_is_ready()]
        if not served:
            tried = " or ".join(self._clients)
            raise InputError(f"nobody serves {tried}; remap set_camera_info to the driver's")
        self.service, client = served[0], self._clients[served[0]]
        call = client.call_async(SetCameraInfo.Request(camera_info=info))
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
            client.remove_pending_request(call)
            raise InputError(f"{self.service} did not answer within {PATIENCE:g} s")
        if not call.result().success:
            raise InputError(f"{self.service} refused it: {call.result().status_message}")
