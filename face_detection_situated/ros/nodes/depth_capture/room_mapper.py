"""Turning a capture's views into depth, off the thread that steers, and publishing the room map."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
from rclpy.node import Node

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.poses import Pose, from_angles
from face_detection_situated.mapping.depth_estimate import MIN_CONFIDENCE, DepthEstimate
from face_detection_situated.mapping.pictures import coloured
from face_detection_situated.mapping.room_map import RoomMap, editing_map
from face_detection_situated.mapping.stereo.estimate import estimate_depth
from face_detection_situated.motion.capture import Views
from face_detection_situated.motion.settings import CaptureSettings
from face_detection_situated.ros.messages.images import IMAGE
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD, ROOM_TOPIC, cloud_message
from face_detection_situated.ros.messages.sensors import header_message, image_message
from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.ros.nodes.ros_messages import make, message_type
from face_detection_situated.search.frame import Frame


class RoomMapper:
    """Shows a rough depth image from the second view on, and adds only the final one to the map."""

    def __init__(self, node: Node, settings: CaptureSettings) -> None:
        self._node, self._settings = node, settings
        self._map, self._depth, self._picture = (
            node.create_publisher(message_type(kind), topic, LATCHED)
            for kind, topic in (
                (POINT_CLOUD, ROOM_TOPIC),
                (IMAGE, "~/depth"),
                (IMAGE, "~/depth_picture"),
            )
        )
        self._path = Path(settings.map_file).expanduser() if settings.map_file else None
        self._room = RoomMap(frame=settings.fixed_frame)
        if self._path and self._path.exists():
            self._room = RoomMap.load(self._path)
            if self._room.frame != settings.fixed_frame:
                raise InputError(f"{self._path} is in {self._room.frame!r}, not in fixed_frame")
            self._publish_map()
        elif self._path and not self._path.parent.is_dir():
            raise InputError(f"the folder of map_file, {self._path.parent}, does not exist")
        self._worker = ThreadPoolExecutor(1)
        self._job: tuple[Views, Future[DepthEstimate]] | None = None
        self._done: tuple[Views, Future[DepthEstimate]] | None = None
        # Compiling holds up every thread, so it must be over before anything moves.
        blank, poses = np.zeros((48, 64), np.uint8), [np.eye(4), from_angles((0.05, 0, 0))]
        camera = Camera(64, 48, 64, 64, 32, 24)
        RoomMap().add(estimate_depth([blank] * 2, poses, camera), camera, poses[0])

    def work_on(self, views: Views, camera_frame: str) -> bool:
        """Keep up with `views`. Return whether the last estimate is from all of them."""
        if self._job and self._job[1].done():
            (done, future), self._job = self._job, None
            if done.frames[:1] == views.frames[:1]:
                self._done = done, future
                with suppress(InputError):  # more views may help; if not, `commit` gives the reason
                    self._publish_depth(done, future.result(), camera_frame)
        if self._done and self._done[0] is views:
            return True
        if self._job is None and len(views.frames) > 1:
            self._job = views, self._worker.submit(self._estimate, views)
        return False

    def _estimate(self, views: Views) -> DepthEstimate:
        frames, camera = views.frames, views.frames[0].camera
        assert camera is not None
        images, poses = [f.image for f in frames], [np.asarray(f.pose) for f in frames]
        return estimate_depth(images, poses, camera, near=self._settings.near, noise=views.noise)

    def _publish_depth(self, views: Views, estimate: DepthEstimate, camera_frame: str) -> None:
        header = header_message(make, views.frames[estimate.reference].stamp or 0, camera_frame)
        confident = np.where(
            estimate.confidence >= MIN_CONFIDENCE, estimate.depth, np.float32("nan")
        )
        self._depth.publish(image_message(make, header, confident, "32FC1"))
        self._picture.publish(image_message(make, header, coloured(estimate.depth), "bgr8"))

    def commit(self, places: dict[Frame, Pose]) -> str:
        """Add the last depth to the map, given each view's pose in it. Return a summary."""
        assert self._done is not None
        views, estimate = self._done[0], self._done[1].result()
        frame = views.frames[estimate.reference]
        assert frame.camera is not None
        file = editing_map(self._path, self._room.frame) if self._path else nullcontext(self._room)
        with file as self._room:
            self._room.add(estimate, frame.camera, places[frame], image=frame.image)
            self._publish_map()
        share = (estimate.confidence >= MIN_CONFIDENCE).mean()
        return f"{share:.0%} of the view has depth, and the map has {len(self._room)} points"

    def clear(self) -> None:
        """Start an empty map."""
        self._room = RoomMap(frame=self._settings.fixed_frame)
        self._publish_map()
        if self._path:
            self._room.save(self._path)

    def _publish_map(self) -> None:
        now = self._node.get_clock().now().nanoseconds / 1e9
        header = header_message(make, now, self._room.frame)
        self._map.publish(cloud_message(make, header, self._room))
