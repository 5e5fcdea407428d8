"""Faces as RViz markers."""

from collections.abc import Sequence

from face_detection_situated.detection.drawing import EXPECTED_COLOUR, LOOKING_COLOUR
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import to_quaternion
from face_detection_situated.ros.messages.cdr import Writer
from face_detection_situated.ros.messages.detections import UNTURNED
from face_detection_situated.ros.messages.headers import Message

MARKERS = "visualization_msgs/msg/MarkerArray"

ADD, DELETE_ALL = 0, 3  # a marker's actions
ARROW, SPHERE, TEXT = 0, 2, 9  # and its types
# In metres.
BALL_SIZE, ARROW_SIZE, LABEL_SIZE, LABEL_ABOVE = (0.18,) * 3, (0.4, 0.03, 0.03), (0.1,) * 3, 0.2
LIFETIME = 1  # second
_COLOUR, _LOOKING = (
    (*(level / 255 for level in colour[::-1]), 0.9) for colour in (EXPECTED_COLOUR, LOOKING_COLOUR)
)


def _write_marker(
    out: Writer,
    header: Message,
    ids: Sequence[int],
    shape: Sequence[float],
    colour: Sequence[float] = _COLOUR,
    text: str = "",
) -> None:
    """Write a `Marker`. `ids` are its id, type and action, and `shape` its pose and its size."""
    out.header(header).text("" if ids[-1] == DELETE_ALL else "faces").numbers("i", *ids)
    out.numbers("d", *shape).numbers("f", *colour)
    out.numbers("i", LIFETIME, 0).numbers("B", 0)
    out.count(0).count(0).text("")  # no points, colours or texture's name
    out.numbers("i", 0, 0).text("").text("").count(0).count(0)  # no texture or its coordinates
    out.text(text).text("").text("").count(0).numbers("B", 0)  # no mesh


def markers_message(header: Message, faces: Sequence[Face]) -> bytes:
    """Return a ball, a label and an arrow for each placed face, in place of the last ones."""
    markers = []
    for face in faces:
        if face.position is not None:
            x, y, z = face.position.tolist()
            markers.append((SPHERE, (x, y, z, *UNTURNED, *BALL_SIZE), _COLOUR, ""))
            markers.append(
                (TEXT, (x, y, z + LABEL_ABOVE, *UNTURNED, *LABEL_SIZE), _COLOUR, face.label)
            )
            if face.orientation is not None:
                arrow = x, y, z, *to_quaternion(face.orientation), *ARROW_SIZE
                markers.append((ARROW, arrow, _LOOKING if face.looking else _COLOUR, ""))
    out = Writer().count(1 + len(markers))
    _write_marker(out, header, (0, 0, DELETE_ALL), (0, 0, 0, *UNTURNED, 0, 0, 0))
    for index, (kind, shape, colour, text) in enumerate(markers, 1):
        _write_marker(out, header, (index, kind, ADD), shape, colour, text)
    return out.done()
