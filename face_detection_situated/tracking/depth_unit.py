"""Telling from the floor and from faces whether depth is in the wrong unit."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

from face_detection_situated.base.periodic import Periodic
from face_detection_situated.detection.face import SURE, Face
from face_detection_situated.detection.relief import face_depth, is_flat, stands_out
from face_detection_situated.search.frame import Frame

# A factor is what the depth reads over the true range. Each tolerance is a ratio, either way.
HEAD_TOLERANCE = 1.25  # heads differ by this much, so such a factor says nothing against the depth
FOCAL_TOLERANCE = 1.38  # a wrong focal length can look like this, and hides nobody
FACES_ALONE = 1.45  # with no floor to agree with them, faces must be further off than this
FLOOR_ALONE = 1.8  # a smaller factor is more often a wrong camera height than a wrong unit
SAME_FACTOR = 1.35
MIN_AGREEMENT = 0.8  # the share of the evidence that must show the same factor

# Seconds between measurements of the faces: while depth may be hiding someone, and otherwise.
URGENT_PERIOD, ROUTINE_PERIOD = 0.09, 0.38
HEAD_REACH = 0.8  # sizes from a face's centre: just past a head, and within a picture of one
MIN_LOOKS, LOOK_MEMORY = 3, 1.5


def _is_off(factor: float, tolerance: float) -> bool:
    return not 1 / tolerance < factor < tolerance


def _fits(face: Face, frame: Frame, size: float) -> bool:
    """Return whether a face says nothing against the depth, going by its reported range."""
    assert frame.camera is not None
    if face.score < SURE or face.position is None:
        return True
    factor = face.position.item(2) * face.size / frame.camera.fx / size
    return not (face.contradicted or _is_off(factor, HEAD_TOLERANCE))


class DepthUnitCheck:
    """Weighs the evidence on the depth's unit. A verdict stands until other evidence overturns it.

    A floor at another height than the stated one means a wrong unit or a wrong height, and the
    faces' sizes tell which. With no floor in view the faces decide alone.

    Attributes:
        factor: What the depth reads over the true range, if that is wrong.
    """

    def __init__(self) -> None:
        self.factor: float | None = None
        self._source = ""
        self._floor_factor: float | None = None
        self._faces_have_ruled = self._was_right = False
        self._looks: deque[tuple[float, list[float]]] = deque()
        self._urgent_look, self._routine_look = Periodic(URGENT_PERIOD), Periodic(ROUTINE_PERIOD)

    @property
    def problem(self) -> str | None:
        """The factor and its source in words, if the unit is wrong."""
        if self.factor is None:
            return None
        factor = float(f"{self.factor:.2g}")
        return f"it reads {factor:g} times the true range, judging by {self._source}"

    def add_floor(self, factor: float | None) -> None:
        """Take the camera's height by the depth over its stated height; None with no floor seen.

        A floor that is where it should be has a factor of exactly 1.
        """
        self._floor_factor = factor
        if factor == 1 and self._source != "several faces":
            self.factor, self._was_right, self._faces_have_ruled = None, True, False
        elif factor is not None and not self._faces_have_ruled:
            may_be_table = factor < 1 and self._was_right
            wrong = _is_off(factor, FLOOR_ALONE) and not may_be_table
            self.factor, self._source = factor if wrong else None, "the floor"

    def add_faces(
        self, frame: Frame, faces: Sequence[Face], moving: Sequence[Face], size: float, now: float
    ) -> None:
        """Measure the faces, now and then. `size` is a typical face's, in metres.

        Only a sure face that stands out from its surface counts, or one of the `moving` that is not
        flat. So no picture on a wall is evidence.
        """
        vouched = self._floor_factor == 1 and not self.factor
        contradicted = sum(face.contradicted and face.score >= SURE for face in faces)
        urgent = contradicted > 1 if vouched else contradicted and not self.factor
        if not faces or (vouched and not urgent):
            return
        if not (self._urgent_look if urgent else self._routine_look).due(now):
            return
        assert frame.camera is not None
        if self._was_right and not self.factor and all(_fits(f, frame, size) for f in faces):
            return
        heads = [
            face
            for face in faces
            if face.score >= SURE
            and (
                stands_out(frame, face) or (face in moving and not is_flat(frame, face, HEAD_REACH))
            )
        ]
        factors = [face_depth(frame, face) * face.size / frame.camera.fx / size for face in heads]
        while self._looks and now - self._looks[0][0] > LOOK_MEMORY:
            self._looks.popleft()
        if factors := [factor for factor in factors if math.isfinite(factor)]:
            self._looks.append((now, factors))
            if (common := self._common_factor()) is not None:
                self._rule(common, several=len(factors) > 1)

    def _common_factor(self) -> float | None:
        """Return the factor on which the recent faces agree, if they do."""
        factors = [factor for _, some in self._looks for factor in some]
        median = statistics.median(factors)
        agreeing = sum(not _is_off(factor / median, SAME_FACTOR) for factor in factors)
        enough = len(self._looks) >= MIN_LOOKS and agreeing >= MIN_AGREEMENT * len(factors)
        return median if enough else None

    def _rule(self, by_faces: float, *, several: bool) -> None:
        by_floor = self._floor_factor or 1
        if not _is_off(by_faces, HEAD_TOLERANCE):
            self.factor, self._source, self._was_right = None, "", True
        elif _is_off(by_floor, FOCAL_TOLERANCE) and not _is_off(by_faces / by_floor, SAME_FACTOR):
            self.factor, self._source = by_floor, "the floor and the faces"
        elif _is_off(by_faces, FACES_ALONE) and (several or self._floor_factor != 1):
            # One statue does not outweigh the floor. Several heads do: it may have been a table.
            self.factor, self._source = by_faces, "several faces" if several else "a face"
        else:
            return
        self._faces_have_ruled = True
