"""Faces as RViz markers."""

from collections.abc import Sequence

from builtin_interfaces.msg import Duration
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from face_detection_situated.detection.drawing import EXPECTED_COLOUR
from face_detection_situated.detection.face import Face
from face_detection_situated.ros.messages.detections import xyz
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.nodes.ros_messages import make


def markers_message(header: Message, faces: Sequence[Face]) -> MarkerArray:
    """Return a ball and a label for each face, in place of the last ones."""
    blue, green, red = (level / 255 for level in EXPECTED_COLOUR)
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for face in faces:
        for kind, size, above in ((Marker.SPHERE, 0.18, 0), (Marker.TEXT_VIEW_FACING, 0.1, 0.2)):
            marker = Marker(
                header=header,
                ns="faces",
                id=len(markers),
                type=kind,
                scale=xyz(make, "Vector3", [size] * 3),
                color=ColorRGBA(r=red, g=green, b=blue, a=0.9),
                lifetime=Duration(sec=1),
                text=face.label if above else "",
            )
            marker.pose.position = xyz(make, "Point", face.position)
            marker.pose.position.z += above
            markers.append(marker)
    return MarkerArray(markers=markers)
