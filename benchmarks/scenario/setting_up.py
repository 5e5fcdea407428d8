"""The first two steps: calibrating from the board on the floor, and capturing depth."""

import math

import cv2
import numpy as np
from std_srvs.srv import Trigger

from benchmarks.scenario.robot import DEPTH, IMAGES, INFO, SimulatedRobot
from face_detection_situated.calibration import Placement, calibrate_lens, calibrate_mount
from face_detection_situated.geometry.poses import Pose, inverse
from face_detection_situated.geometry.reprojection import register
from face_detection_situated.ros.messages.camera_info import camera_from_info
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.messages.images import IMAGE, decode_colour, decode_depth
from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.simulation.gazebo.scene import BOARD

# Pan from the board's bearing, and tilt: the board goes to every part of the image.
VIEWS = [
    (pan, tilt)
    for row, tilt in enumerate((0.42, 0.57, 0.72, 0.87, 1.0))
    for pan in (-0.4, -0.2, 0, 0.2, 0.4)[:: (-1) ** row]
]


def apart(first: Pose, second: Pose) -> tuple[float, float]:
    """Return the centimetres and the degrees between two poses."""
    gap = inverse(first) @ second
    return 100 * math.hypot(*gap[:3, 3]), math.degrees(math.acos(min((np.trace(gap) - 2) / 2, 1)))


def calibrate(robot: SimulatedRobot) -> dict[str, float]:
    """Measure the lens and the mount from the pictures, and compare them with the description."""
    images, stamps = [], []
    robot.look(-math.pi / 2, 0.6)
    for pan, tilt in VIEWS:
        robot.look(pan - math.pi / 2, tilt, 0.5)
        message = robot.next(IMAGES, IMAGE)
        images.append(decode_colour(message))
        stamps.append(seconds(message))
    robot.look(0, 0, 2.5)
    lens = calibrate_lens(images, BOARD)
    frames = ("camera_optical_frame", "base_footprint", "pan_link", "camera_link")
    placements = [Placement(*(robot.on_base(frame, at) for frame in frames)) for at in stamps]
    mount = calibrate_mount(images, BOARD, lens, placements)
    centimetres, degrees = apart(mount.corrected(placements[12].camera), placements[12].camera)
    return {
        "focal length error (%)": 100 * abs(lens.camera.fx / robot.heard[INFO][-1].k[0] - 1),
        "its 95% interval (%)": 100 * lens.estimates["fx"].margin / lens.camera.fx,
        "mount error (cm)": centimetres,
        "mount error (degrees)": degrees,
    }


def capture(robot: SimulatedRobot, motion: str) -> dict[str, float]:
    """Have `depth_capture` make one motion, and compare its depth with Gazebo's."""
    robot.configure("depth_capture", motion=motion)
    # The true depth is taken now and carried to the middle view, so the walker counts against us.
    start, truth = robot.truth("robot", robot.now), robot.next(DEPTH, IMAGE)
    states = robot.heard["/depth_capture/state"]
    states.clear()
    answer = robot.call(Trigger, "/depth_capture/capture")
    assert answer.success, answer.message
    robot.until(lambda: states and states[-1].data.startswith(("done", "aborted")))
    assert states[-1].data.startswith("done"), states[-1].data
    viewer = robot.listen("/depth_capture/depth", IMAGE, LATCHED)
    measured = robot.until(lambda: robot.heard["/depth_capture/depth"]).pop()
    robot.node.destroy_subscription(viewer)

    camera = camera_from_info(robot.heard[INFO][-1])
    between = inverse(robot.camera_pose(seconds(measured))) @ robot.camera_pose(seconds(truth))
    true = register(decode_depth(truth), camera, camera, between).metres()
    depth = cv2.resize(
        decode_depth(measured).metres(), true.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    errors = np.abs(depth / true - 1)[true <= 4]
    centimetres, degrees = apart(start, robot.truth("robot", robot.now))
    return {
        f"{motion}: median depth error to 4 m (%)": 100 * float(np.nanmedian(errors)),
        f"{motion}: confident pixels to 4 m (%)": 100 * float(np.isfinite(errors).mean()),
        f"{motion}: from the start (cm)": centimetres,
        f"{motion}: from the start (degrees)": degrees,
    }
