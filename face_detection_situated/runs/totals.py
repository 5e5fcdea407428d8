"""Handing each frame's result to the outputs, and adding the results up."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from face_detection_situated.pipeline import FrameResult
from face_detection_situated.runs.outputs import Output, OutputFrame
from face_detection_situated.tracking.visit_file import write_visits
from face_detection_situated.tracking.visits import VisitLog, summary

Item = TypeVar("Item")


class Totals:
    """What a run got through. Visits are placed in `place`, or else in the optical frame.

    Attributes:
        posed: How many frames could be placed there.
        seconds: Of CPU time in the pipeline.
        warnings: The pipeline's first about each input, with its time.
    """

    def __init__(self, place: OutputFrame) -> None:
        self._place, self._start = place, time.monotonic()
        self.frames = self.posed = self.with_faces = self.rejected = 0
        self.seconds = 0.0
        self.log = VisitLog()
        self.warnings: dict[str, str] = {}

    def add(self, result: FrameResult) -> None:
        """Count one frame."""
        stamp = result.frame.stamp or 0.0
        pose = self._place.pose(result.frame) if self._place.name else np.eye(4)
        self.frames += 1
        self.posed += pose is not None
        self.with_faces += bool(result.faces)
        self.rejected += len(result.rejected)
        self.seconds += result.cpu_seconds
        self.log.add(result.faces, stamp, pose)
        for name, text in result.warnings.items():
            self.warnings.setdefault(name, f"from {stamp:.2f} s: {text}")

    def write_visits(self, path: Path) -> None:
        """Write the table of who came, when and where."""
        write_visits(path, self.log.visits(), self._place.name or "optical")

    def closing_line(self) -> str:
        """Return who was found in how many frames, and how fast."""
        found = f"{summary(self.log.visits())} in {self.frames} frames"
        if self.rejected:
            found += f" (and {self.rejected} still faces that depth rejects)"
        return f"{found}, {self.frames / (time.monotonic() - self._start):.0f} frames a second"


def with_progress(
    items: Iterable[Item], total: int | None, *, quiet: bool = False, unit: str = "frames"
) -> Iterator[Item]:
    """Yield the items, showing progress: often on a terminal, seldom in a log."""
    pace = {"mininterval": 0.1} if sys.stderr.isatty() else {"mininterval": 5, "delay": 2}
    yield from tqdm(items, total=total, unit=f" {unit}", leave=False, disable=quiet, **pace)


def deliver(
    results: Iterable[tuple[Any, FrameResult | None]], outputs: Sequence[Output], place: OutputFrame
) -> Totals:
    """Hand each image and its result to every output."""
    totals = Totals(place)
    for source, result in results:
        if result is not None:
            totals.add(result)
        for output in outputs:
            output(source, result)
    return totals
