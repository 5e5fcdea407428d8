"""The detector's topics, each with its type and what builds its message."""

from face_detection_situated.ros.messages import detections, people
from face_detection_situated.ros.messages.detections import DETECTIONS_2D, DETECTIONS_3D

OUTPUTS = {
    detections.BOXES_TOPIC: (DETECTIONS_2D, detections.boxes_message),
    detections.POSITIONS_TOPIC: (DETECTIONS_3D, detections.positions_message),
    detections.LANDMARKS_TOPIC: (DETECTIONS_2D, detections.landmarks_message),
    people.TRACKS_TOPIC: (DETECTIONS_3D, people.people_message),
}
