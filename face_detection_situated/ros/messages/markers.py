"""Faces as RViz markers."""

from collections.abc import Sequence

from face_detection_situated.detection.drawing import EXPECTED_COLOUR
from face_detection_situated.detection.face import Face
from face_detection_situated.ros.messages.cdr import Writer
from face_detection_situated.ros.messages.detections import UNTURNED
from face_detection_situated.ros.messages.headers import Message

MARKERS = "visualization_msgs/msg/MarkerArray"

ADD, DELETE_ALL = 0, 3  # a marker's actions
SPHERE, TEXT = 2, 9  # and its types
BALL_SIZE, LABEL_SIZE, LABEL_ABOVE = 0.18, 0.1, 0.2  # metres
LIFETIME = 1  # second
_COLOUR = (*(level / 255 for level in EXPECTED_COLOUR[::-1]), 0.9)


def _write_marker(
    out: Writer, header: Message, ids: Sequence[int], place: Sequence[float], size: float, text: str
) -> None:
    """Write a `Marker`. `ids` are its id, its type and its action."""
    out.header(header).text("" if ids[-1] == DELETE_ALL else "faces").numbers("i", *ids)
    out.numbers("d", *place, *UNTURNED, size, size, size).numbers("f", *_COLOUR)
    out.numbers("i", LIFETIME, 0).numbers("B", 0)
    out.count(0).count(0).text("")  # no points, colours or texture's name
    out.numbers("i", 0, 0).text("").text("").count(0).count(0)  # no texture or its coordinates
    out.text(text).text("").text("").count(0).numbers("B", 0)  # no mesh


def markers_message(header: Message, faces: Sequence[Face]) -> bytes:
    """Return a ball and a label for each face that has a position, in place of the last ones."""
    placed = [(face.position.tolist(), face.label) for face in faces if face.position is not None]
    out = Writer().count(1 + 2 * len(placed))
    _write_marker(out, header, (0, 0, DELETE_ALL), (0, 0, 0), 0, "")
    for index, ((x, y, z), label) in enumerate(placed):
        _write_marker(out, header, (2 * index + 1, SPHERE, ADD), (x, y, z), BALL_SIZE, "")
        above = x, y, z + LABEL_ABOVE
        _write_marker(out, header, (2 * index + 2, TEXT, ADD), above, LABEL_SIZE, label)
    return out.done()
