"""Watching the faces that live depth contradicts: pictures stay put, and people move."""

import math
from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.periodic import Periodic
from face_detection_situated.detection.face import SURE, Face
from face_detection_situated.geometry.poses import Pose, Rows, inverse
from face_detection_situated.search.frame import Frame
from face_detection_situated.tracking.assignment import assign
from face_detection_situated.tracking.own_motion import (
    Motion,
    Snapshot,
    camera_motion,
    has_moved,
    own_motion,
    seen_before,
)
from face_detection_situated.tracking.track import Track, motion_costs

# In seconds.
CHECK_PERIOD = 0.15  # between comparisons of images, which cost about a frame's time
MOTION_MEMORY = 10.0  # for which someone who has moved may stand still
RECHECK = 2.0  # after which the images are asked again about a face that moves


@dataclass(eq=False)
class _Watched:
    """A track, and the earlier view that its motion is measured from."""

    track: Track
    view: Snapshot
    face: Face
    motion: Motion = Motion.STILL
    moved_at: float = -math.inf
    last_finding: Motion = Motion.STILL

    def record(self, finding: Motion, now: float) -> None:
        """Believe a motion that two comparisons in a row have found."""
        if finding is self.last_finding and finding is not Motion.STILL:
            self.motion, self.moved_at = finding, now
        self.last_finding = finding

    def seems_to_move(self, frame: Frame) -> bool:
        """Return whether the box has gone further than the robot's pose explains."""
        face, move = self.track.face, np.eye(4)
        if frame.pose is not None and self.view.pose is not None:
            move = inverse(self.view.pose) @ frame.pose
        return has_moved(self.face, *seen_before(frame, face, move))


class ContradictedFaces:
    """Tracks of their own for these faces, so that a picture never takes a person's id."""

    def __init__(self) -> None:
        self._watched: list[_Watched] = []
        self._check = Periodic(CHECK_PERIOD)

    @property
    def tracks(self) -> list[Track]:
        """Each face that is being watched."""
        return [watched.track for watched in self._watched]

    def forget(self, before: float) -> None:
        """Drop the faces that were last seen before this time."""
        self._watched = [watched for watched in self._watched if watched.track.stamp >= before]

    def update(
        self, frame: Frame, found: list[Face], pose: Rows | None, now: float
    ) -> dict[Face, Motion]:
        """Return what each contradicted face has done lately, but for new and doubtful ones."""
        faces = [face for face in found if face.contradicted]
        if not faces:
            return {}
        seen, view = [], None
        for face, index in zip(faces, assign(motion_costs(faces, self.tracks, now)), strict=True):
            if index is not None:
                self._watched[index].track.correct(face, pose, now)
                seen.append(self._watched[index])
            elif face.score >= SURE:
                view = view or Snapshot.of(frame)
                self._watched.append(_Watched(Track(face, pose, now), view, face))
                seen.append(self._watched[-1])
        if seen and self._check.due(now):
            self._compare_images(frame, seen, found, now)
        return {
            each.track.face: each.motion if now - each.moved_at < MOTION_MEMORY else Motion.STILL
            for each in seen
        }

    def _compare_images(
        self, frame: Frame, seen: list[_Watched], found: list[Face], now: float
    ) -> None:
        moves: dict[Snapshot, Pose | None] = {}
        view = None
        for each in seen:
            face = each.track.face
            if each.view.camera == frame.camera and not each.seems_to_move(frame):
                continue
            view = view or Snapshot.of(frame)
            if now - each.moved_at > RECHECK and each.view.camera == frame.camera:
                if each.view not in moves:
                    moves[each.view] = camera_motion(each.view, view, found)
                if (move := moves[each.view]) is not None:
                    each.record(own_motion(frame, view, face, each.view, each.face, move), now)
            each.view, each.face = view, face
