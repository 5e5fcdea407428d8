"""The order of a search: the likeliest heights and the most familiar places first."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Floats, Indices, Mask
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.geometry.poses import transform
from face_detection_situated.search.constraints import FAR, NEAR, RAY_X, RAY_Z
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.place_prior import PlacePrior
from face_detection_situated.search.settings import Settings
from face_detection_situated.search.space import SearchSpace
from face_detection_situated.search.subject import (
    FACE_BELOW_CROWN,
    STATURES,
    BoxFit,
    height_density,
)

# Ratings are in units of the density midway between the two types of adult.
MIDDLE_HEIGHT = (STATURES[0][0] + STATURES[1][0]) / 2 - FACE_BELOW_CROWN
RANDOM_TERM = 0.15  # either way, so that equally likely windows interleave
FAMILIAR = 8.0  # added for the most familiar place
LOWEST = 0.05
TIERS = 4  # to an octave of rating
DECIMALS = 2  # poses that agree to this many, in metres and radians, share an order


@dataclass(slots=True)
class Ranking:
    """Rates the windows of one frame. Depth and the room map change no rating."""

    frame: Frame
    settings: Settings
    fit: BoxFit
    prior: PlacePrior | None = None

    @property
    def key(self) -> Hashable:
        """Equal between frames of one camera whose ratings are the same, for caching them."""
        ground, pose, place = self._ground(), self.frame.pose, None
        if self.prior is not None and pose is not None:
            place = self.prior, self.prior.revision, tuple(pose.round(DECIMALS).flat)
        return self.settings, ground and (*ground.up, ground.height), place

    def _ground(self) -> Ground | None:
        if (ground := self.frame.ground) is None or not self.settings.use_ground:
            return None
        return Ground(ground.up.round(DECIMALS), round(ground.height, DECIMALS))

    def _space(self) -> SearchSpace:
        frame = Frame(self.frame.image, self.frame.camera, ground=self._ground())
        return SearchSpace(frame, self.settings, self.fit)

    def familiarity(self, boxes: Floats) -> Doubles:
        """Return, from 0 to 1, how often faces have been where rows of (x, y, width) put them."""
        if self.prior is None or self.frame.pose is None or self.frame.camera is None:
            return np.zeros(len(boxes))
        windows = self._space().windows(boxes, 1.0)
        points = (windows[RAY_X : RAY_Z + 1] * np.sqrt(windows[NEAR] * windows[FAR])).T
        return self.prior.familiarity(transform(self.frame.pose, points))

    def ratings(self, boxes: Floats, slack: float) -> Doubles:
        """Return how likely a face is at rows of (x, y, width), good to a factor of `slack`."""
        ratings: Doubles = FAMILIAR * np.square(self.familiarity(boxes))
        if self._ground() is None or self.frame.camera is None:
            return ratings + 1
        x, y, width = boxes.T
        middle = height_density(MIDDLE_HEIGHT, 0.1, self.settings)
        return np.asarray(ratings + self._space().likelihood(x, y, width, slack) / middle)


@dataclass(frozen=True)
class Order:
    """Cells of windows in tiers of equal rating, the best first, and shuffled within a tier.

    A cell's windows are taken one in each pass. A face answers at many neighbouring windows, so
    each miss halves the rating of the cell's other windows. Only the cells need to be sorted.
    """

    cells: Indices
    tiers: Bytes

    @classmethod
    def of(cls, ratings: Doubles, shuffled: Indices) -> "Order":
        """Sort cells with these ratings. `shuffled` is a permutation, and gives the random term."""
        noise = np.linspace(RANDOM_TERM, -RANDOM_TERM, len(shuffled))
        octaves = np.log2(np.maximum(ratings[shuffled] + noise, LOWEST))
        tiers = ((octaves.max(initial=0) - octaves) * TIERS).astype(np.uint8)
        order = np.argsort(tiers, kind="stable")
        return cls(shuffled[order], tiers[order])

    def stages(self, allowed: Mask, passes: int) -> Iterator[tuple[Indices, Indices]]:
        """Yield cells and their passes, best first. Each allowed cell comes once with each pass."""
        kept = allowed[self.cells]
        tiers = np.split(self.cells[kept], np.cumsum(np.bincount(self.tiers[kept]))[:-1])
        for stage in range(len(tiers) + passes * TIERS):
            due = [n for n in range(passes) if 0 <= stage - n * TIERS < len(tiers)]
            parts = [tiers[stage - n * TIERS] for n in due]
            if any(sizes := [len(part) for part in parts]):
                yield np.concatenate(parts), np.repeat(due, sizes)
