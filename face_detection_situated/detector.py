"""One frame in, faces out."""

import math
import os
import threading
import time
from collections.abc import Iterator

import numpy as np

from face_detection_situated.classifiers.candidates import (
    COLUMNS,
    HEIGHT,
    LANDMARKS,
    WIDTH,
    Candidates,
    X,
)
from face_detection_situated.classifiers.models import DEFAULT_MODEL, load_model
from face_detection_situated.errors import InputError
from face_detection_situated.face import Face
from face_detection_situated.frame import Frame
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.search.attention import Attention
from face_detection_situated.search.constraints import EXPECTED, UNEXPECTED
from face_detection_situated.search.place_prior import PlacePrior
from face_detection_situated.search.ranking import Ranking
from face_detection_situated.search.space import SearchSpace
from face_detection_situated.search.upright import Upright, quarter_turns
from face_detection_situated.settings import Settings

# A box is reported down to this share of the smallest face searched for: profiles are narrower.
NARROW_ENOUGH = 0.85
# Height over width. A taller box is sized by its height: it may be a slice of a giant face.
TALLEST = 1.45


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
        self._buffers_in_use = threading.Lock()

    def detect(self, frame: Frame) -> list[Face]:
        """Return the faces in the places where the frame says that one can be."""
        return list(self.search(frame))

    def search(
        self, frame: Frame, budget: float | None = None, *, attention: Attention | None = None
    ) -> Iterator[Face]:
        """Yield the same faces as `detect`, each as soon as it is confirmed.

        The likeliest places come first, and after `budget` seconds no further batch is begun.
        `attention` is a tracker's: it narrows the search to a part of the frame, and admits
        unexpected faces.
        """
        if not isinstance(frame, Frame):
            raise InputError(f"the detector takes a Frame, as in Frame(image), not {type(frame)}")
        if budget is not None and math.isnan(budget):
            raise InputError("the budget must be a number of seconds or None, not NaN")
        deadline = math.inf if budget is None else time.monotonic() + budget
        if not (turns := quarter_turns(frame)):
            return self._search(frame, deadline, attention)
        upright = Upright(frame, turns)
        attention = attention and upright.attention(attention)
        return map(upright.restore, self._search(upright.frame, deadline, attention))

    def _search(self, frame: Frame, deadline: float, attention: Attention | None) -> Iterator[Face]:
        space = self.search_space(frame)
        ranking = Ranking(frame, self.settings, self._model.fit, self.prior)
        batches = self._model.find(frame.image, space, attention, self.settings.min_score, ranking)
        earlier: list[Face] = []
        while True:
            with self._buffers_in_use:
                rows = next(batches, None)
            if rows is None:
                return
            faces = _faces(rows, space, UNEXPECTED if attention else EXPECTED)
            if earlier and self._model.repeats:
                faces = _without_repeats(faces, earlier)
            earlier += faces
            yield from faces
            if time.monotonic() > deadline:
                return

    def search_space(self, frame: Frame) -> SearchSpace:
        """Return where this detector looks in `frame`."""
        return SearchSpace(frame, self.settings, self._model.fit)

    def warm_up(self) -> None:
        """Load or compile all the machine code now, so that the first real frame is not late."""
        attention = Attention((0.0, 1.0), (0.0, 1.0), np.full((1, 4), 16, np.float32))
        for kind in ("float32", "uint16"):
            depth = DepthImage(np.zeros((32, 32), kind))
            frame = Frame(np.zeros((32, 32, 3), np.uint8), Camera(32, 32, 32, 32, 16, 16), depth)
            space = self.search_space(frame)
            with self._buffers_in_use:
                for rows in self._model.find(frame.image, space, attention, 0.0):
                    _faces(rows, space, UNEXPECTED)
            _faces(np.full((1, COLUMNS), 16, np.float32), space, UNEXPECTED)


def _faces(rows: Candidates, space: SearchSpace, demand: int) -> list[Face]:
    """Make a face of each row whose final box still fits its place."""
    if not len(rows):
        return []
    boxes = rows[:, X : WIDTH + 1].copy()
    np.maximum(rows[:, WIDTH], rows[:, HEIGHT] / TALLEST, out=boxes[:, 2])
    windows = space.windows(boxes, 1.0)
    verdicts = space.judge(windows, demand).tolist()
    places = space.locate(windows, rows[:, WIDTH : HEIGHT + 1])
    landmarks = rows[:, LANDMARKS:].astype(float).reshape(-1, 5, 2)
    faces = []
    for index, (score, x, y, width, height) in enumerate(rows[:, :LANDMARKS].tolist()):
        depth = places.item(index, 0, 2)
        if verdicts[index] and depth != 0 and width >= NARROW_ENOUGH * space.narrowest:
            face = Face((x - width / 2, y - height / 2, width, height), score, landmarks[index])
            if math.isfinite(depth):
                face.position, face.covariance = places[index, 0], places[index, 1:]
            face.unexpected = verdicts[index] == UNEXPECTED
            faces.append(face)
    return faces


def _without_repeats(faces: list[Face], earlier: list[Face]) -> list[Face]:
    centres = np.array([face.centre for face in earlier])
    return [f for f in faces if np.abs(centres - f.centre).max(axis=1).min() > 0.4 * f.box[2]]
