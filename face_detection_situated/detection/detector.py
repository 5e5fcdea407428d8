"""One frame in, faces out."""

import math
import os
import threading
import time
from bisect import bisect, insort
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.candidates import COLUMNS, Candidates
from face_detection_situated.detection.cascade.changes import ChangeMap
from face_detection_situated.detection.cascade.selection import veto
from face_detection_situated.detection.cascade.tile_networks import TileNetwork
from face_detection_situated.detection.face import SURE, Face
from face_detection_situated.detection.head_pose import head_rotations
from face_detection_situated.detection.models import DEFAULT_MODEL, load_model
from face_detection_situated.detection.placement import placed_faces
from face_detection_situated.detection.schedule import EVERYWHERE, ROLLS, ScanSchedule
from face_detection_situated.detection.upright import Upright, quarter_turns
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.search.constraints import (
    CONTRADICTED,
    EXPECTED,
    UNEXPECTED,
)
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.place_prior import PlacePrior
from face_detection_situated.search.ranking import Ranking
from face_detection_situated.search.settings import Settings
from face_detection_situated.search.space import SearchSpace

SAME_PLACE = 0.4  # box widths within which a face of a later batch is a repeat
# A doubtful box this many times smaller than a sure face, and on its head, is a badge or an ear.
PART_RATIO = 4
CROWN = 0.35  # how far a head reaches above its face's box, in heights of that box


class Detector:
    """Finds faces in single frames, on the calling thread. It remembers nothing between them.

    Args:
        model: "builtin", "yunet", the path of a YuNet file, or a window classifier such as
            "convolutional", "mixture" or "distance".
        settings: What to look for. It may be replaced at any time.
        prior: Where faces have appeared. Those places are searched first in frames that have a
            camera and a pose. The detector only reads it, and it may be replaced at any time.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        settings: Settings | None = None,
        prior: PlacePrior | None = None,
    ) -> None:
        if prior is not None and not isinstance(prior, PlacePrior):
            raise InputError(
                f"the prior must be a PlacePrior, as in PlacePrior.load(path), not {type(prior)}"
            )
        self.model = os.fspath(model)
        self.settings = settings or Settings()
        self.prior = prior
        self._model = load_model(self.model)
        self._head_pose = TileNetwork("head_pose").packed
        self._buffers_in_use = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        # The networks and their buffers are rebuilt from the model's name.
        return partial(type(self), settings=self.settings, prior=self.prior), (self.model,)

    def detect(self, frame: Frame) -> list[Face]:
        """Return the faces in the places where the frame says that one can be."""
        return list(self.search(frame))

    def search(
        self, frame: Frame, budget: float | None = None, *, schedule: ScanSchedule | None = None
    ) -> Iterator[Face]:
        """Yield the same faces as `detect`, each as soon as it is confirmed.

        The likeliest places come first, and after `budget` seconds no further batch is begun.
        `schedule` is a tracker's: it narrows the search to a part of the frame, and admits
        faces that the constraints exclude.
        """
        if not isinstance(frame, Frame):
            raise InputError(f"the detector takes a Frame, as in Frame(image), not {type(frame)}")
        if budget is not None and math.isnan(budget):
            raise InputError("the budget must be a number of seconds or None, not NaN")
        deadline = math.inf if budget is None else time.monotonic() + budget
        if not (turns := quarter_turns(frame)):
            return self._search(frame, deadline, schedule)
        upright = Upright(frame, turns)
        schedule = schedule and upright.schedule(schedule)
        return map(upright.restore, self._search(upright.frame, deadline, schedule))

    def _search(
        self, frame: Frame, deadline: float, schedule: ScanSchedule | None
    ) -> Iterator[Face]:
        space = self.search_space(frame)
        ranking = Ranking(frame, self.settings, self._model.fit, self.prior)
        batches = self._model.find(frame.colour, space, schedule, self.settings.min_score, ranking)
        earlier: list[Face] = []
        centres: list[tuple[float, float]] = []
        while True:
            with self._buffers_in_use:
                rows = next(batches, None)
                if rows is None:
                    return
                faces = self._faces(rows, space, CONTRADICTED if schedule else EXPECTED)
            if earlier and self._model.repeats:
                for face in earlier[len(centres) :]:
                    insort(centres, face.centre)
                faces = _without_repeats(faces, centres)
            faces = _without_parts(faces, earlier + faces)
            earlier += faces
            yield from faces
            if time.monotonic() > deadline:
                return

    def _faces(self, rows: Candidates, space: SearchSpace, demand: int) -> list[Face]:
        if not len(rows):
            return []
        rotations = head_rotations(space.frame.colour, rows, self._head_pose)
        return [*placed_faces(rows, rotations, space, demand).values()]

    def place(self, frame: Frame, rows: Candidates, rotations: Doubles) -> dict[int, Face]:
        """Return, by index, the faces that a tracker has followed by itself to these rows."""
        return placed_faces(rows, rotations, self.search_space(frame), CONTRADICTED)

    @property
    def typical_size(self) -> float:
        """The square root of the area of this model's box on a typical face, in metres."""
        return self._model.fit.typical_size

    @property
    def sure_score(self) -> float:
        """The score from which a face of this model needs no second sighting to be believed."""
        return self._model.sure_score

    def search_space(self, frame: Frame) -> SearchSpace:
        """Return where this detector looks in `frame`."""
        return SearchSpace(frame, self.settings, self._model.fit)

    def warm_up(self) -> None:
        """Load or compile all the machine code now, so that the first real frame is not late."""
        hint = np.array([(16, 16, 16, 16, UNEXPECTED)], np.float32)
        rolled = dict.fromkeys(ROLLS, ScanSchedule(hint))
        schedule = ScanSchedule(hint, 1, ChangeMap(), EVERYWHERE, rolled)
        frame = Frame(np.zeros((32, 32, 3), np.uint8), Camera(32, 32, 32, 32, 16, 16))
        space, rows = self.search_space(frame), np.full((1, COLUMNS), 16, np.float32)
        with self._buffers_in_use:
            list(self._model.find(frame.colour, space, schedule, 0.0))
            self._faces(rows, space, UNEXPECTED)
        veto(rows.copy(), np.zeros(1, np.int64), np.ones(1, np.uint8), UNEXPECTED, space.situation)


def _without_parts(faces: list[Face], known: list[Face]) -> list[Face]:
    """Drop the doubtful boxes that lie on the head of a much larger, sure face."""
    doubtful = [face.size for face in faces if face.score < SURE]
    if not doubtful:
        return faces
    least = PART_RATIO * min(doubtful)
    heads = [face for face in known if face.score >= SURE and face.size > least]

    def is_on(part: Face, head: Face) -> bool:
        (x, y), (left, top, width, height) = part.centre, head.box
        inside = left < x < left + width and top - CROWN * height < y < top + height
        return inside and part.score < SURE and head.size > PART_RATIO * part.size

    return [face for face in faces if not any(is_on(face, head) for head in heads)]


def _without_repeats(faces: list[Face], centres: list[tuple[float, float]]) -> list[Face]:
    """Drop the faces that lie at one of these sorted centres."""

    def is_repeat(face: Face) -> bool:
        (x, y), reach = face.centre, SAME_PLACE * face.box[2]
        near = centres[bisect(centres, (x - reach,)) : bisect(centres, (x + reach,))]
        return any(abs(other - y) <= reach for _, other in near)

    return [face for face in faces if not is_repeat(face)]
