"""Withholding a doubtful face until further sightings confirm it."""

from collections.abc import Sequence

from face_detection_situated.detection.detector import Detector
from face_detection_situated.search.frame import Frame
from face_detection_situated.tracking.assignment import assign
from face_detection_situated.tracking.planner import known_faces
from face_detection_situated.tracking.track import motion_costs
from face_detection_situated.tracking.tracked_face import TrackedFace


def confirm(
    seen: list[TrackedFace], unscanned: Sequence[Frame], detector: Detector, now: float
) -> list[TrackedFace]:
    """Return those of a frame's tracks that are believed.

    A new face may have come in the frames just before, which were `unscanned`. Looking for it there
    confirms it as soon as if each had been.
    """
    doubtful = [track for track in seen if not track.confirmed]
    if not doubtful:
        return seen
    scores = detector.settings.min_score, detector.sure_score
    for track in doubtful:
        track.weigh(track.face.score, *scores)
    new = [track for track in doubtful if track.born == now]
    for frame in reversed(unscanned):
        if new := [track for track in new if track.is_promising and not track.confirmed]:
            found = list(detector.search(frame, schedule=known_faces(frame, new)))
            owners = assign(motion_costs(found, new, now))
            sightings = {new[i]: f for f, i in zip(found, owners, strict=True) if i is not None}
            for track, face in sightings.items():
                track.weigh(face.score, *scores)
            new = list(sightings)
    return [track for track in seen if track.confirmed]
