"""Tracking the faces in a bag."""

import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from tqdm import tqdm

from face_detection_situated import __version__
from face_detection_situated.classifiers.models import checksums
from face_detection_situated.detector import Detector
from face_detection_situated.errors import InputError
from face_detection_situated.parts.naming import Namer
from face_detection_situated.recordings.outputs import Output
from face_detection_situated.recordings.replay import Recorded, Replay
from face_detection_situated.tracker import Tracker


@dataclass
class Totals:
    """What a run got through."""

    frames: int = 0
    posed: int = 0
    faces: int = 0
    rejected: int = 0
    seconds: float = 0  # CPU time in the tracker


def with_progress(replay: Replay, *, quiet: bool = False) -> Iterator[Recorded]:
    """Yield a replay's frames, showing progress: often on a terminal, seldom in a log."""
    pace = {"mininterval": 0.1} if sys.stderr.isatty() else {"mininterval": 5, "delay": 2}
    with tqdm(total=len(replay), unit=" frames", leave=False, disable=quiet, **pace) as bar:
        for recorded in replay:
            yield recorded
            bar.update()


def run(
    replay: Replay,
    detector: Detector,
    outputs: Sequence[Output],
    *,
    quiet: bool,
    namer: Namer | None = None,
) -> Totals:
    """Track every frame and hand the faces to each output."""
    tracker, totals = Tracker(detector, name=replay.roles["image"]), Totals()
    doubted: set[str] = set()
    for recorded in with_progress(replay, quiet=quiet):
        faces = []
        if recorded.frame is not None:
            start = time.thread_time()
            faces = tracker.update(recorded.frame)
            totals.seconds += time.thread_time() - start
            for doubt in tracker.doubts.keys() - doubted:
                doubted.add(doubt)
                replay.note(f"from {recorded.frame.stamp:.2f} s", tracker.doubts[doubt])
            if detector.prior:
                detector.prior.learn(recorded.frame, faces)
            if namer:
                namer.name(recorded.frame.image, faces)
            totals.frames += 1
            totals.posed += recorded.frame.pose is not None
            totals.faces += len(faces)
            totals.rejected += len(tracker.rejected)
        for output in outputs:
            output(recorded, faces, tracker.rejected if recorded.frame else [])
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
