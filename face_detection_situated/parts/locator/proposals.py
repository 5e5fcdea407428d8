"""All the noses, mouths and eyes proposed on one level, each with its zones."""

from dataclasses import dataclass

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.parts.directions import Zones, shares, summed_votes
from face_detection_situated.parts.locator import proposers, zones
from face_detection_situated.parts.locator.proposers import Points

PARTS = ("eye", "nose", "mouth")


@dataclass(frozen=True)
class Proposals:
    """The places where one kind of part may be."""

    points: Points
    zones: Zones
    shares: Floats
    pixels: int  # of the level


def propose(image: Bytes, *, side_lighting: bool = True) -> list[Proposals]:
    """Return the eyes, the noses and the mouths."""
    table = summed_votes(image)
    eyes = proposers.eye_points(image)
    lines = proposers.nose_lines(image, side_lighting=side_lighting)
    noses = zones.nose_tips(table, *lines)
    mouths = zones.mouth_centres(*proposers.mouth_lines(image))
    zoned = zones.eye_zones(eyes), zones.nose_zones(table, noses), zones.mouth_zones(table, mouths)
    return [
        Proposals(points, boxes, shares(table, boxes, 0.0), image.size)
        for points, boxes in zip((eyes, noses, mouths), zoned, strict=True)
    ]
