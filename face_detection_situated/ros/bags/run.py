"""Tracking the faces in a bag."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from face_detection_situated import __version__
from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.models import checksums
from face_detection_situated.parts.naming import Namer
from face_detection_situated.pipeline import FacePipeline, read_room
from face_detection_situated.ros.bags.replay import Replay
from face_detection_situated.runs.outputs import Output, OutputFrame
from face_detection_situated.runs.totals import Totals, deliver, with_progress


def pipeline_for(replay: Replay, detector: Detector, namer: Namer | None = None) -> FacePipeline:
    """Return a pipeline for a bag's camera, with the room map that the settings name."""
    room = read_room(replay.settings.map_file, replay.settings.fixed_frame)
    return FacePipeline(detector, name=replay.roles["image"], room=room, namer=namer)


def run(
    replay: Replay,
    pipeline: FacePipeline,
    outputs: Sequence[Output],
    place: OutputFrame,
    *,
    quiet: bool,
) -> Totals:
    """Track every frame and hand the result to each output."""
    totals = deliver(
        with_progress(replay.track(pipeline), len(replay), quiet=quiet), outputs, place
    )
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
