"""Finding the parts of a room map that no longer look as they did."""

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Floats, Mask
from face_detection_situated.geometry.camera import Camera, to_grey
from face_detection_situated.geometry.poses import Pose, inverse
from face_detection_situated.geometry.reprojection import canvas_for

COLUMNS = 32  # cells across the view; each is judged as a whole
SAMPLED = 160  # pixels across the image as it is compared
THICKNESS = 0.3  # metres behind the nearest point that still count as its surface
TOLERANCE = 14  # grey levels
CHANGED_SHARE = 0.35


def compare(
    points: Floats, image: Bytes, camera: Camera, pose: Pose
) -> tuple[NDArray[np.intp], Mask]:
    """Return the rows of the map's points that are in view, and whether each one's part differs."""
    canvas, to_camera = canvas_for(camera, COLUMNS), inverse(pose).astype(np.float32)
    local = np.einsum("ij,nj->ni", to_camera[:3, :3], points[:, :3]) + to_camera[:3, 3]
    rows, cells = canvas.cells(local)
    front = canvas.draw(points, to_camera).ravel()[cells] + THICKNESS
    shown = (local[rows, 2] < 1.15 * front) & np.isfinite(points[rows, 4])
    rows, cells = rows[shown], cells[shown]
    step = max(1, camera.width // SAMPLED)
    grey = to_grey(np.ascontiguousarray(image[::step, ::step]))
    pixels = np.round(camera.project(local[rows]) / step)
    inside = ((pixels >= 0) & (pixels < grey.shape[::-1])).all(axis=1)
    rows, cells, (x, y) = rows[inside], cells[inside], pixels[inside].astype(int).T
    if not len(rows):
        return rows, np.zeros(0, bool)

    # The exposure may have changed, and the pose be a degree off.
    was = points[rows, 4] * np.clip(np.median((grey[y, x] + 1.0) / (points[rows, 4] + 1)), 0.5, 2)
    around = np.ones((5, 5), np.uint8)
    darkest, brightest = cv2.erode(grey, around)[y, x], cv2.dilate(grey, around)[y, x]
    differs = np.maximum(darkest - np.minimum(was, 255), was.clip(max=255) - brightest) > TOLERANCE
    against, total = (
        cv2.blur(np.bincount(cells, votes, np.prod(canvas.shape)).reshape(canvas.shape), (3, 3))
        for votes in (differs, np.ones(len(rows)))
    )
    # What took a surface's place may be as bright as it in parts.
    changed = cv2.dilate((against > CHANGED_SHARE * total).astype(np.uint8), np.ones((3, 3)))
    return rows, changed.ravel()[cells] > 0
