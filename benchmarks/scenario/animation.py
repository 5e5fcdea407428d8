"""The README's animation: what the robot sees as it searches, finds somebody, and follows."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.scenario.following import FollowingScenario, standing_still, weaving
from face_detection_situated.base.arrays import Bytes
from face_detection_situated.ros.messages.images import IMAGE, decode_colour
from face_detection_situated.ros.nodes.ros_messages import message_type
from face_detection_situated.simulation.gazebo.scene import STRIDE_PERIOD

SIZE, FRAME_MILLISECONDS, QUALITY = (448, 336), 100, 30
WHITE = (255, 255, 255)


def _captioned(picture: Bytes, caption: str) -> Image.Image:
    picture = cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA)
    picture[-26:] //= 3
    font = cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(picture, caption, (8, SIZE[1] - 8), font, 0.5, WHITE, 1, cv2.LINE_AA)
    x, y = SIZE[0] // 2, SIZE[1] // 2
    for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):  # marks round the middle of the image
        cv2.line(picture, (x + 24 * dx, y + 24 * dy), (x + 34 * dx, y + 34 * dy), WHITE, 2)
    return Image.fromarray(np.ascontiguousarray(picture[..., ::-1]))


def film(path: Path) -> None:
    """Write `faces/image`, captioned with the follower's state, as an animated WebP."""
    frames: list[Image.Image] = []
    with FollowingScenario() as robot:
        robot.turn_to(1.9)
        note = ""

        def keep(message: object) -> None:
            frames.append(_captioned(decode_colour(message), robot.state + note))

        robot.node.create_subscription(message_type(IMAGE), "/faces/image", keep, 50)
        robot.until(lambda: frames)
        robot.ask("search")
        del frames[:-2]
        robot.until(lambda: robot.state.startswith("following"))
        robot.perform(1.5, standing_still)
        robot.ask("survey")
        robot.choose("walking")
        robot.perform(STRIDE_PERIOD / 2, standing_still)
        note = ", while the base drives and turns"
        robot.perform(STRIDE_PERIOD, weaving)
    options = {"duration": FRAME_MILLISECONDS, "loop": 0, "quality": QUALITY, "method": 6}
    frames[0].save(path, save_all=True, append_images=frames[1:], **options)
