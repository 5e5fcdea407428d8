"""A picture of why the locator decided as it did."""

import math
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.parts.locator.assembly import KINDS
from face_detection_situated.parts.locator.levels import DepthScale, Level, pyramid
from face_detection_situated.parts.locator.locate import Location, assembler
from face_detection_situated.parts.locator.proposals import Proposals, propose
from face_detection_situated.parts.locator.proposers import mouth_lines, nose_lines
from face_detection_situated.search.frame import Frame

SIDE, LINE = 400, 22  # pixels: a panel, and a line of text
COLOURS = (255, 220, 0), (80, 230, 80), (120, 90, 255)  # eyes, noses, mouths
WHITE = (240, 240, 240)
CLOSE_UP = 36  # a level's pixels across the picture of the zones


class _Panel:
    """A square part of an image, enlarged and dimmed, with lines of text under it."""

    def __init__(self, image: Bytes, centre: Any, span: float, light: float = 0.7) -> None:
        self._zoom = SIDE / span
        self._shift = (SIDE - 1) / 2 - np.asarray(centre) * self._zoom
        matrix = np.column_stack([np.eye(2) * self._zoom, self._shift])
        view = cv2.convertScaleAbs(cv2.warpAffine(image, matrix, (SIDE, SIDE)), alpha=light)
        view = view if view.ndim == 3 else cv2.cvtColor(view, cv2.COLOR_GRAY2BGR)
        self.canvas = cv2.copyMakeBorder(view, 0, 7 * LINE, 2, 2, cv2.BORDER_CONSTANT)
        self._picture, self._lines = self.canvas[:SIDE, 2:-2], 0

    @classmethod
    def whole(cls, image: Bytes, light: float = 0.7) -> "_Panel":
        return cls(image, (np.array(image.shape[1::-1]) - 1) / 2, max(image.shape[:2]), light)

    def _pixels(self, points: Any) -> Any:
        return np.round(np.asarray(points) * self._zoom + self._shift).astype(np.int32)

    def dots(self, points: Any, colour: Any, radius: int, thickness: int = -1) -> None:
        for point in self._pixels(points).tolist():
            cv2.circle(self._picture, point, radius, colour, thickness, cv2.LINE_AA)

    def chains(self, points: Any, starts: Any, colour: Any) -> None:
        if len(points):
            cv2.polylines(
                self._picture, np.split(self._pixels(points), starts[1:-1]), False, colour
            )

    def zones(self, zones: Any, colour: Any) -> None:
        for corner, opposite in self._pixels(zones.reshape(-1, 2, 2) - 0.5).tolist():
            cv2.rectangle(self._picture, corner, opposite, colour)

    def say(self, text: str, colour: Any = WHITE) -> None:
        self._lines += 1
        place = 8, SIDE + LINE * self._lines - 2
        cv2.putText(
            self.canvas, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.48, colour, 1, cv2.LINE_AA
        )


def explain(frame: Frame, best: Location | None, form: str, min_score: float) -> Bytes:
    """Return the proposals, the winning parts' zones and ratios, and the verdict, side by side.

    `best` is the likeliest combination, even if it fell short of `min_score`.
    """
    levels = [best.level] if best else pyramid(frame.image)
    panels = []
    if levels:
        level = levels[len(levels) // 2]
        proposals = propose(level.image)
        panels.append(_proposals(frame, level, proposals, form))
        if best:
            panels.append(_zones(best, proposals))
    panels.append(_verdict(frame.image, best, min_score))
    return np.asarray(np.hstack([panel.canvas for panel in panels]), np.uint8)


def _proposals(frame: Frame, level: Level, proposals: list[Proposals], form: str) -> _Panel:
    _, (left, right, *others) = assembler(form).survivors(
        proposals, DepthScale(frame).allowed(level)
    )
    panel = _Panel.whole(level.image, 0.55)
    panel.chains(*nose_lines(level.image), np.multiply(COLOURS[1], 0.65).tolist())
    panel.chains(*mouth_lines(level.image), np.multiply(COLOURS[2], 0.65).tolist())
    panel.say(f"1. Proposals at {100 / level.scale[0]:.0f}% of the image's size")
    radius = 3 if max(level.image.shape) < 130 else 1
    for name, kind, alive, colour in zip(
        ("eyes", "noses", "mouths"), proposals, (left | right, *others), COLOURS, strict=True
    ):
        panel.dots(kind.points[~alive], colour, radius, 1)
        panel.dots(kind.points[alive], colour, radius + 1)
        panel.say(f"{len(alive)} {name}, {alive.sum()} left by the control loop", colour)
    panel.say("Lines: peaks and troughs. Rings: pruned.")
    return panel


def _zones(best: Location, proposals: list[Proposals]) -> _Panel:
    panel = _Panel(best.level.image, best.level.from_image(best.parts).mean(axis=0), CLOSE_UP)
    panel.say("2. Zones, and likelihood ratios (real : false)")
    for kind, index in zip(KINDS, best.proposals, strict=True):
        panel.zones(proposals[kind].zones[index], COLOURS[kind])
        panel.dots(proposals[kind].points[index : index + 1], COLOURS[kind], 4)
    for (name, ratio), colour in zip(
        best.evidence.items(), [*(COLOURS[k] for k in KINDS), WHITE], strict=True
    ):
        odds = (
            f"{math.exp(min(abs(ratio), 700)):,.1f}"
            if abs(ratio) < 14
            else f"1e{abs(ratio) / math.log(10):.0f}"
        )
        odds = f"{odds} : 1" if ratio >= 0 else f"1 : {odds}"
        panel.say(f"{name.replace('_', ' ')}  {odds}  (log {ratio:+.1f})", colour)
    return panel


def _verdict(image: Bytes, best: Location | None, min_score: float) -> _Panel:
    shrink = min(SIDE / max(image.shape[:2]), 1)
    size = [max(round(side * shrink), 1) for side in image.shape[1::-1]]
    panel = _Panel.whole(
        np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8), 0.9
    )
    if best is None:
        panel.say("No face: no eyes, nose and mouth fit together")
        return panel
    found = best.score >= min_score
    for kind, part in zip(KINDS, best.parts, strict=True):
        panel.dots([(part + 0.5) * shrink - 0.5], COLOURS[kind], 3, -1 if found else 1)
    panel.say("3. A face" if found else "3. No face: this was the likeliest")
    panel.say(f"Score with the whole-face check {best.score:+.1f}")
    panel.say(f"A face needs {min_score:+.1f}")
    return panel
