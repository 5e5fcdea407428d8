"""Bringing a camera's depth into its image's pixels."""

import math
from functools import lru_cache

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.organised_points import OrganisedPoints
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, Pose, inverse
from face_detection_situated.geometry.reprojection import register
from face_detection_situated.ros.messages.camera_info import Intrinsics, is_registered
from face_detection_situated.ros.messages.depth_cloud import coordinates
from face_detection_situated.ros.messages.headers import frame_of
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.synchroniser import SynchronisedMessages
from face_detection_situated.ros.stream.transforms import MissingTransformError, TransformBuffer

SAME_POSE = 1e-3  # metres, and radians


class Registration:
    """Registers one depth topic by its CameraInfo and TF, unless it is aligned already."""

    def __init__(self, topic: str, transforms: TransformBuffer) -> None:
        self._lens, self._named_aligned = Intrinsics(topic), is_registered(topic)
        self._transforms = transforms

    def of_image(
        self,
        depth: DepthImage,
        messages: SynchronisedMessages,
        camera: Camera,
        settings: StreamSettings,
    ) -> DepthImage:
        """Return a decoded depth image as `camera` sees it."""
        height, width = depth.values.shape
        source, target = frame_of(messages.depth), frame_of(messages.image)
        pose = own = None
        if not settings.depth_registered:
            # A CameraInfo in another frame than the depth describes some other image.
            info = messages.depth_info
            if info is not None and frame_of(info) in {"", source or target}:
                own = self._lens.camera(info, (width, height))
            try:
                pose = self._to_image(messages, settings)
            except MissingTransformError:
                # The topic's name counts only where neither TF nor a CameraInfo contradicts it.
                if not self._named_aligned or (own and not _same_view(own, camera)):
                    raise
        if pose is not None and not settings.optical_frame:
            pose = pose @ OPTICAL_TO_BODY
        moved = pose is not None and _differ(pose, np.eye(4))
        if own is None and moved:
            raise InputError(f"depth is in the frame {source!r}, and needs its own CameraInfo")
        described = own or camera
        if abs(width * described.height / (height * described.width) - 1) > 0.02:
            raise InputError(
                f"the depth is {width}x{height}, another shape than its CameraInfo's "
                f"{described.width}x{described.height}"
            )
        if own is not None and (moved or not _same_view(own, camera)):
            return register(depth, own, camera, np.eye(4) if pose is None else pose)
        return depth

    def of_cloud(
        self, messages: SynchronisedMessages, camera: Camera, settings: StreamSettings
    ) -> DepthImage:
        """Return an organised cloud as `camera` sees it. Points need no CameraInfo."""
        points = OrganisedPoints(coordinates(messages.depth), settings.depth_unit or 1.0)
        if settings.depth_registered:
            return points.depth()
        aligned = points.is_view_of(camera)
        try:
            pose = self._to_image(messages, settings)
        except MissingTransformError:
            if not aligned:
                raise
            pose = None
        if pose is None or not _differ(pose, np.eye(4)):
            pose = points.to_optical
        if aligned and not _differ(pose, points.to_optical):
            return points.depth()
        return points.seen_by(camera, pose)

    def _to_image(self, messages: SynchronisedMessages, settings: StreamSettings) -> Pose | None:
        """Return the pose that takes the depth's frame to the optical one, if they are two."""
        source, target = frame_of(messages.depth), frame_of(messages.image)
        if not source or source == target:
            return None
        pose = self._transforms.lookup(target, source, messages.tf_stamp)
        return pose if settings.optical_frame else np.asarray(inverse(OPTICAL_TO_BODY) @ pose)


def _differ(first: Pose, second: Pose) -> bool:
    return bool(np.abs(first - second).max() > SAME_POSE)


@lru_cache(maxsize=4)
def _same_view(first: Camera, second: Camera) -> bool:
    """Return whether two cameras differ by no more than their resolution."""
    x, y = second.width / first.width, second.height / first.height
    scaled = first.fx * x, first.fy * y, (first.cx + 0.5) * x - 0.5, (first.cy + 0.5) * y - 0.5
    close = math.dist(scaled, (second.fx, second.fy, second.cx, second.cy)) < 2 * max(x, 1)
    return close and np.allclose(first.coefficients[:4], second.coefficients[:4], atol=0.02)
