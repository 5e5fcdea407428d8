"""Which track each face belongs to: by motion, and where that leaves doubt by appearance."""

import math
from collections.abc import Sequence

from face_detection_situated.base.arrays import Floats
from face_detection_situated.detection.face import Face
from face_detection_situated.search.frame import Frame
from face_detection_situated.tracking.appearance import AppearanceNetwork
from face_detection_situated.tracking.assignment import assign
from face_detection_situated.tracking.track import motion_costs
from face_detection_situated.tracking.tracked_face import TrackedFace


def match(
    frame: Frame,
    faces: Sequence[Face],
    tracks: Sequence[TrackedFace],
    network: AppearanceNetwork,
    now: float,
) -> tuple[list[TrackedFace | None], dict[Face, Floats]]:
    """Return each face's track or None, and the appearance of the faces that were described.

    Those include every face with no track.
    """
    costs = motion_costs(faces, tracks, now)
    claims = [0] * len(tracks)
    for row in costs:
        for index in row:
            claims[index] += 1

    def is_plain(row: dict[int, float]) -> bool:
        if len(row) != 1:
            return False
        (index,) = row
        return claims[index] == 1 and not tracks[index].needs_a_look(now)

    asked = {face: row for face, row in zip(faces, costs, strict=True) if not is_plain(row)}
    looks = dict(zip(asked, network.describe(frame, [*asked]), strict=True)) if asked else {}
    for face, row in asked.items():
        for index in row:
            row[index] += tracks[index].appearance_cost(face, looks[face])
    # With squares it would pay to shift a whole row of faces along, each to its neighbour's track,
    # sooner than admit that one has come and one has gone.
    distances = [{index: math.sqrt(cost) for index, cost in row.items()} for row in costs]
    return [None if index is None else tracks[index] for index in assign(distances)], looks
