"""Calibrating a camera's lens and its place on the robot: images in, estimates out."""

from face_detection_situated.calibration.board import Board
from face_detection_situated.calibration.boardless import BoardlessCalibration, calibrate_boardless
from face_detection_situated.calibration.estimates import Estimate
from face_detection_situated.calibration.finding import find_board
from face_detection_situated.calibration.lens import LensCalibration
from face_detection_situated.calibration.lens_views import LensViews, calibrate_lens
from face_detection_situated.calibration.mount import Mount
from face_detection_situated.calibration.mount_views import MountViews, calibrate_mount
from face_detection_situated.calibration.printing import write_board
from face_detection_situated.calibration.reports import describe
from face_detection_situated.calibration.sightings import Placement
from face_detection_situated.geometry.camera_file import write_camera

__all__ = [
    "Board",
    "BoardlessCalibration",
    "Estimate",
    "LensCalibration",
    "LensViews",
    "Mount",
    "MountViews",
    "Placement",
    "calibrate_boardless",
    "calibrate_lens",
    "calibrate_mount",
    "describe",
    "find_board",
    "write_board",
    "write_camera",
]
