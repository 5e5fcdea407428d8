"""Face detection for robots that know where a face can be."""

from face_detection_situated import startup  # noqa: F401 - must precede the slow imports

# isort: split
from face_detection_situated.depth.estimate import DepthEstimate, estimate_depth
from face_detection_situated.depth.noise import measure_noise
from face_detection_situated.depth.room_map import RoomMap
from face_detection_situated.detector import Detector
from face_detection_situated.errors import InputError
from face_detection_situated.face import Face
from face_detection_situated.frame import Frame
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.camera_file import read_camera
from face_detection_situated.geometry.fit_ground import fit_ground
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.parts.locator import locate_face
from face_detection_situated.search.place_prior import PlacePrior
from face_detection_situated.search.space import SearchSpace
from face_detection_situated.settings import Settings
from face_detection_situated.tracker import Tracker

__version__ = "0.1.0"

__all__ = [
    "Camera",
    "DepthEstimate",
    "Detector",
    "Face",
    "Frame",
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
