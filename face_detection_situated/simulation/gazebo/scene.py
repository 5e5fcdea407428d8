"""What stands in the simulated room. The robot starts at the origin, facing along x."""

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.calibration.targets.board import Board
from face_detection_situated.simulation.rendering.boards import TEXELS, board_picture
from face_detection_situated.simulation.rendering.captures import speckled
from face_detection_situated.simulation.rendering.people import Figure, Person, stock_portrait
from face_detection_situated.simulation.rendering.renderer import Panel, Texture
from face_detection_situated.simulation.rendering.rooms import (
    Colour,
    block,
    bookshelves,
    mottled,
    room,
)

BOARD = Board(size="9x6", square=0.1, pattern="chessboard")
BOARD_CENTRE = (0.15, -1.4)  # on the floor
STRIDE, STRIDE_PERIOD = 0.5, 6.0  # the walker goes this many metres either way along y, in seconds

# Each person's x, y, face height, face width and shirt.
_PEOPLE: dict[str, tuple[float, float, float, float, Colour]] = {
    "standing": (2.1, -1.55, 1.65, 0.15, (130, 70, 40)),
    "seated": (3.0, -1.2, 1.2, 0.145, (70, 120, 50)),
    "child": (2.2, -0.4, 0.98, 0.13, (50, 60, 170)),
    "by the wall": (2.9, 2.8, 1.55, 0.145, (120, 60, 130)),
    "walking": (3.3, 0.55, 1.62, 0.15, (40, 140, 190)),
}
# The middle of each decoy's face, and its width.
DECOYS = {"poster": ((4.48, -0.9, 2.0), 0.42), "photo": ((1.45, 1.05, 0.86), 0.055)}


def people() -> dict[str, Person]:
    """Return everyone, turned towards the robot's start. The walker is halfway along."""
    return {
        name: Figure.dress(*stock_portrait(), shirt, height, width).stand(x, y, (0, 0))
        for name, (x, y, height, width, shirt) in _PEOPLE.items()
    }


def _wallpaper(colour: Colour, seed: int) -> Bytes:
    pattern = cv2.cvtColor(speckled(seed, 1024), cv2.COLOR_BGR2GRAY)[:400, :, None]
    return np.asarray(np.clip((0.55 + pattern / 280) * colour, 0, 255), np.uint8)


def _decoy(centre: tuple[float, float, float], width: float) -> Panel:
    portrait, (x, y, pixels, tall) = stock_portrait()
    scale = width / pixels
    corner = np.add(centre, (0, (x + pixels / 2) * scale, (y + tall / 2) * scale))
    rows, columns = np.multiply(portrait[:420].shape[:2], scale)
    return Panel(Texture(portrait[:420]), corner, (0, -columns, 0), (0, 0, -rows))


def _board() -> Panel:
    picture = board_picture(BOARD)
    tall, wide = np.multiply(picture.shape, BOARD.square / TEXELS)
    corner = BOARD_CENTRE[0] + wide / 2, BOARD_CENTRE[1] - tall / 2, 0.001
    return Panel(Texture(np.dstack([picture] * 3)), corner, (-wide, 0, 0), (0, tall, 0))


def furniture() -> list[Panel]:
    """Return all that is not a person. Two walls are papered, and two are blank."""
    blank = np.full((8, 8, 3), (200, 206, 210), np.uint8)
    walls = [_wallpaper((150, 175, 190), 1), blank, blank, _wallpaper((175, 180, 150), 2)]
    return [
        *room((-2.5, 4.5), (-3, 3), walls),
        *block((1.3, 1.9), (0.85, 1.75), 0.78, mottled((120, 160, 196))),
        *block((4.1, 4.49), (1.7, 2.9), 2.0, bookshelves()),
        *block((3.15, 3.6), (-1.6, -1.05), 0.9, mottled((60, 70, 90))),
        *(_decoy(*place) for place in DECOYS.values()),
        _board(),
    ]
