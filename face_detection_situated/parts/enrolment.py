"""Taking one person's face from a photo of them."""

import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.detector import Detector
from face_detection_situated.parts.locator.locate import locate_face
from face_detection_situated.parts.recognition import cut_out
from face_detection_situated.search.frame import Frame

# A second face at least this wide, beside the largest, leaves it unclear who is meant.
RIVAL = 0.6


def sole_face(image: Bytes, detector: Detector) -> Bytes:
    """Return the photo's face as a gallery stores it, or say why there is none.

    The detector counts the faces. The part locator finds those that fill the photo, which the
    detector can miss.
    """
    frame = Frame(image)
    faces = [(face.box[2], face.landmarks) for face in detector.detect(frame)]
    if location := locate_face(frame):
        centre, width = (
            location.parts.mean(axis=0),
            2.3 * np.linalg.norm(location.parts[1] - location.parts[0]),
        )
        others = [
            face for face in faces if np.linalg.norm(face[1].mean(axis=0) - centre) > width / 2
        ]
        faces = [(float(width), location.parts), *others]
    if not faces:
        raise InputError("no face was found")
    faces.sort(key=lambda face: -face[0])
    if faces[1:] and faces[1][0] >= RIVAL * faces[0][0]:
        raise InputError(f"there are {len(faces)} faces; crop the image to one person")
    if (face := cut_out(frame.image, faces[0][1])) is None:
        raise InputError("the face is too small, or too far turned, to be recognised")
    return face
