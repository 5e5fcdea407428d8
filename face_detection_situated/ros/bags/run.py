"""Tracking the faces in a bag."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from face_detection_situated import __version__
from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.models import checksums
from face_detection_situated.parts.naming import Namer
from face_detection_situated.pipeline import FacePipeline, FrameResult, read_room
from face_detection_situated.ros.bags.outputs import Output
from face_detection_situated.ros.bags.replay import Replay
from face_detection_situated.tracking.visits import VisitLog

Item = TypeVar("Item")


@dataclass
class Totals:
    """What a run got through."""

    frames: int = 0
    posed: int = 0
    faces: int = 0
    rejected: int = 0
    seconds: float = 0
    log: VisitLog = field(default_factory=VisitLog)

    def add(self, result: FrameResult, *, fixed: bool = False) -> None:
        """Count one frame. Visits are placed in the `fixed` frame, or else in the optical one."""
        self.frames += 1
        self.posed += result.frame.pose is not None
        self.faces += len(result.faces)
        self.rejected += len(result.rejected)
        self.seconds += result.cpu_seconds
        self.log.add(
            result.faces, result.frame.stamp or 0.0, result.frame.pose if fixed else np.eye(4)
        )


def with_progress(items: Iterable[Item], total: int, *, quiet: bool = False) -> Iterator[Item]:
    """Yield a replay's frames, showing progress: often on a terminal, seldom in a log."""
    pace = {"mininterval": 0.1} if sys.stderr.isatty() else {"mininterval": 5, "delay": 2}
    yield from tqdm(items, total=total, unit=" frames", leave=False, disable=quiet, **pace)


def pipeline_for(replay: Replay, detector: Detector, namer: Namer | None = None) -> FacePipeline:
    """Return a pipeline for a bag's camera, with the room map that the settings name."""
    room = read_room(replay.settings.map_file, replay.settings.fixed_frame)
    return FacePipeline(detector, name=replay.roles["image"], room=room, namer=namer)


def run(
    replay: Replay,
    pipeline: FacePipeline,
    outputs: Sequence[Output],
    *,
    quiet: bool,
    fixed: bool = False,
) -> Totals:
    """Track every frame and hand the result to each output."""
    totals, warned = Totals(), set[str]()
    for recorded, result in with_progress(replay.track(pipeline), len(replay), quiet=quiet):
        if result is not None:
            totals.add(result, fixed=fixed)
            for name in result.warnings.keys() - warned:
                replay.note(f"from {result.frame.stamp:.2f} s", result.warnings[name])
            warned |= result.warnings.keys()
        for output in outputs:
            output(recorded, result)
    if not totals.frames:
        causes = [cause for name, cause in replay.problems if name == "image"] or ["it is empty"]
        raise InputError(f"no image on {replay.roles['image']} could be used: {causes[0]}")
    return totals


def run_record(replay: Replay, detector: Detector) -> dict[str, Any]:
    """Return what is needed to repeat a run."""
    return {
        "version": __version__,
        "bag": str(replay.bag.path),
        "topics": replay.roles,
        "camera": replay.camera and asdict(replay.camera),
        "model": detector.model,
        "weights": checksums(detector.model),
        "settings": asdict(detector.settings) | asdict(replay.settings),
    }
