"""What `fds detect` applies to every image: the detector, the names and the camera."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.cli.arguments import detector_from
from face_detection_situated.cli.cameras import CameraFitter
from face_detection_situated.formats.camera_file import read_camera
from face_detection_situated.formats.pose_file import read_pose
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.parts.naming import Namer
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.ros.stream.settings import FLOOR, StreamSettings
from face_detection_situated.runs.outputs import OutputFrame
from face_detection_situated.search.frame import Frame


class DetectJob:
    """The options, checked and loaded.

    Attributes:
        calibration: That of `--camera`.
        place: The frame of `--pose`, or the floor under `--camera-height`.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.settings = settings = StreamSettings.pick(values)
        if values["pose"] and settings.ground:
            raise InputError("give the camera's place by --pose or by --camera-height, not both")
        needs_lens = values["depth"] or values["pose"] or settings.ground
        if needs_lens and not (values["camera"] or settings.fov):
            raise InputError("depth and the camera's place need its lens: add --camera or --fov")
        self.calibration = read_camera(values["camera"]) if values["camera"] else None
        self._camera_of = CameraFitter(self.calibration, settings.fov)
        self._pose = read_pose(values["pose"]) if values["pose"] else None
        self.ground, self.place = settings.ground, OutputFrame()
        if self._pose is not None:
            self.ground, self.place = Ground.from_pose(self._pose), OutputFrame("pose")
        elif settings.ground:
            self.place = OutputFrame(FLOOR, settings.floor_pose)
        self.naming = GallerySettings.pick(values)
        self.namer = Namer.of(self.naming)
        self.detector = detector_from(values)

    def frame(self, path: Path, image: Bytes, orientation: int, **more: Any) -> Frame:
        """Return the frame of an image from this file, turned upright from an EXIF orientation."""
        try:
            camera = self._camera_of(image, orientation)
            return Frame(image, camera, ground=self.ground, pose=self._pose, **more)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
