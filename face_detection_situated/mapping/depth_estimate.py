"""A depth image with its uncertainty, as depth from motion gives it."""

from dataclasses import dataclass

from face_detection_situated.base.arrays import Floats

MIN_CONFIDENCE = 0.5  # from here on a pixel counts as confident


@dataclass(frozen=True, eq=False)
class DepthEstimate:
    """Three images in the reference frame's pixels.

    Attributes:
        depth: Metres along the optical axis; NaN where unknown.
        sigma: Its standard deviation in metres; NaN there too.
        confidence: From 0, where unknown, to 1.
        reference: The index of that frame.
    """

    depth: Floats
    sigma: Floats
    confidence: Floats
    reference: int
