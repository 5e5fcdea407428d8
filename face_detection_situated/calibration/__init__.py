"""Calibrating a camera's lens and its place on the robot: images in, estimates out."""

from face_detection_situated.calibration.estimates import Estimate
from face_detection_situated.calibration.extrinsics.mount import Mount
from face_detection_situated.calibration.extrinsics.observations import Placement
from face_detection_situated.calibration.extrinsics.views import MountViews, calibrate_mount
from face_detection_situated.calibration.intrinsics.lens import LensCalibration
from face_detection_situated.calibration.intrinsics.views import LensViews, calibrate_lens
from face_detection_situated.calibration.reports import describe
from face_detection_situated.calibration.targetless.boardless import (
    BoardlessCalibration,
    calibrate_boardless,
)
from face_detection_situated.calibration.targets.board import Board
from face_detection_situated.calibration.targets.finding import find_board
from face_detection_situated.calibration.targets.printing import write_board
from face_detection_situated.formats.camera_file import write_camera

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
