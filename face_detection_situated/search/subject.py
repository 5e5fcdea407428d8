"""How large people's heads are, how high they carry them, and how a detector's box relates."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.search.settings import Settings

FACE_BELOW_CROWN = 0.12
FACE_SIZE = 0.16  # metres: the square root of the area of a typical box round a face

# (mean, standard deviation) in metres, for the small and the large type of adult.
STATURES = ((1.50, 0.079), (1.78, 0.079))
HEAD_BREADTHS = ((0.135, 0.009), (0.160, 0.006))
# The share of faces that belong to children and seated people, who may be anywhere in the band.
OTHERS = 0.2


@dataclass(frozen=True)
class BoxFit:
    """How a model's box relates to the head."""

    narrowest: float  # box width over head breadth
    widest: float
    typical_size: float  # the square root of the box's area, in metres
    # Of `turn_terms`. Their sum is the logarithm of how much smaller a turned head's box is.
    turn_weights: tuple[float, ...] = (0.0,) * 5


def standing_adults(spread: float = 3.0, settings: Settings | None = None) -> Settings:
    """Return settings for standing adults within `spread` standard deviations of the two types."""
    (short, short_sigma), (tall, tall_sigma) = STATURES
    (narrow, narrow_sigma), (broad, broad_sigma) = HEAD_BREADTHS
    return replace(
        settings or Settings(),
        min_face_height=short - spread * short_sigma - FACE_BELOW_CROWN,
        max_face_height=tall + spread * tall_sigma - FACE_BELOW_CROWN,
        min_head_breadth=narrow - spread * narrow_sigma,
        max_head_breadth=broad + spread * broad_sigma,
    )


def height_density(height: ArrayLike, blur: ArrayLike, settings: Settings) -> Doubles:
    """Return the density of faces at a height that is known to `blur` metres."""
    density = np.asarray(OTHERS / (settings.max_face_height - settings.min_face_height))
    for stature, sigma in STATURES:
        variance = sigma**2 + np.square(blur)
        offset = np.asarray(height) + FACE_BELOW_CROWN - stature
        normal = np.exp(-(offset**2) / (2 * variance)) / np.sqrt(2 * math.pi * variance)
        density = density + (1 - OTHERS) / len(STATURES) * normal
    return density
