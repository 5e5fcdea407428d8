"""Face detection for robots that know where a face can be."""

from face_detection_situated.base import startup  # noqa: F401 - must precede the slow imports

# isort: split
import importlib
from typing import TYPE_CHECKING, Any

from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.face import Face
from face_detection_situated.formats.camera_file import read_camera
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.fit_ground import fit_ground
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.mapping.depth_estimate import DepthEstimate
from face_detection_situated.mapping.room_map import RoomMap
from face_detection_situated.pipeline import FacePipeline, FrameResult
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.place_prior import PlacePrior
from face_detection_situated.search.settings import Settings
from face_detection_situated.search.space import SearchSpace
from face_detection_situated.tracking.tracker import Tracker

if TYPE_CHECKING:
    from face_detection_situated.mapping.stereo.estimate import estimate_depth
    from face_detection_situated.mapping.stereo.noise import measure_noise
    from face_detection_situated.parts.locator.locate import locate_face

__version__ = "0.1.0"

__all__ = [
    "Camera",
    "DepthEstimate",
    "Detector",
    "Face",
    "FacePipeline",
    "Frame",
    "FrameResult",
    "Ground",
    "InputError",
    "PlacePrior",
    "RoomMap",
    "SearchSpace",
    "Settings",
    "Tracker",
    "estimate_depth",
    "fit_ground",
    "locate_face",
    "measure_noise",
    "read_camera",
]

_LOADED_ON_USE = {
    "estimate_depth": "mapping.stereo.estimate",
    "measure_noise": "mapping.stereo.noise",
    "locate_face": "parts.locator.locate",
}


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LOADED_ON_USE[name]}"), name)
