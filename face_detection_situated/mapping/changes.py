"""Finding the parts of a room map that no longer look as they did."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Floats, Indices, Mask
from face_detection_situated.geometry.camera import Camera, to_grey
from face_detection_situated.geometry.poses import Pose, inverse
from face_detection_situated.geometry.reprojection import canvas_for
from face_detection_situated.geometry.sampling import remap

COLUMNS = 32  # cells across the view; each is judged as a whole
SAMPLED = 160  # pixels across the image as it is compared
THICKNESS = 0.3  # metres behind the nearest point that still count as its surface
TOLERANCE = 14  # grey levels
CHANGED_SHARE = 0.35


@lru_cache(maxsize=4)
def _sampling(camera: Camera) -> tuple[Floats, Mask, Indices]:
    """Return each compared pixel's place in the image, whether it is inside, and its cell."""
    fine = canvas_for(camera, SAMPLED)
    y, x = np.indices(fine.shape).reshape(2, -1) + 0.5
    focal, centre_x, centre_y = fine.lens
    rays = np.column_stack([x - centre_x, y - centre_y, np.full(len(x), focal)])
    pixels, cells = camera.project(rays), np.full(len(rays), -1)
    covered, their_cells = canvas_for(camera, COLUMNS).cells(rays)
    cells[covered] = their_cells
    inside = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=1) & (cells >= 0)
    return pixels.astype(np.float32).reshape(*fine.shape, 2), inside, cells


def compare(
    points: Floats, image: Bytes, camera: Camera, pose: Pose
) -> tuple[NDArray[np.intp], Mask]:
    """Return the rows of the map's points that are in view, and whether each one's part differs."""
    canvas, to_camera = canvas_for(camera, COLUMNS), inverse(pose).astype(np.float32)
    places, inside, cell_of = _sampling(camera)
    local = np.einsum("ij,nj->ni", to_camera[:3, :3], points[:, :3]) + to_camera[:3, 3]
    rows, pixels = canvas_for(camera, SAMPLED).cells(local)
    front = canvas.draw(points, to_camera).ravel()[cell_of[pixels]] + THICKNESS
    shown = inside[pixels] & (local[rows, 2] < 1.15 * front) & np.isfinite(points[rows, 4])
    rows, pixels = rows[shown], pixels[shown]
    if not len(rows):
        return rows, np.zeros(0, bool)

    # The exposure may have changed, and the pose be a degree off.
    sampled = remap(image, places, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)
    grey, was, cells = to_grey(sampled), points[rows, 4], cell_of[pixels]
    was = np.minimum(
        was * np.clip(np.median((grey.ravel()[pixels] + 1.0) / (was + 1)), 0.5, 2), 255
    )
    around = np.ones((5, 5), np.uint8)
    darkest, brightest = (each(grey, around).ravel()[pixels] for each in (cv2.erode, cv2.dilate))
    differs = np.maximum(darkest - was, was - brightest) > TOLERANCE
    against, total = (
        cv2.blur(np.bincount(cells, votes, np.prod(canvas.shape)).reshape(canvas.shape), (3, 3))
        for votes in (differs, np.ones(len(rows)))
    )
    # What took a surface's place may be as bright as it in parts.
    changed = cv2.dilate((against > CHANGED_SHARE * total).astype(np.uint8), np.ones((3, 3)))
    return rows, changed.ravel()[cells] > 0
