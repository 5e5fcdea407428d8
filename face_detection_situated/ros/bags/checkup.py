"""What is wrong with a camera's recorded topics, for `fds bag` and the doctor alike."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from face_detection_situated.detection.detector import Detector
from face_detection_situated.pipeline import FrameResult
from face_detection_situated.ros.bags.replay import Recorded, Replay
from face_detection_situated.ros.bags.run import pipeline_for
from face_detection_situated.ros.stream.camera_stream import REMEMBERED
from face_detection_situated.ros.stream.checks import REMEDIES, SAMPLES, Checks, Finding
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.runs.outputs import OutputFrame
from face_detection_situated.runs.totals import Totals, deliver

STRETCH = REMEMBERED  # images that are judged together; the doctor reads the first such stretch
SAMPLE_STEP = STRETCH // SAMPLES
LASTING = 0.2  # of the images or the stretches; a rarer problem is a passing one

_CONSEQUENCES = {
    "image": "skipped",
    "camera": "searched everywhere, with no 3D positions",
    "depth": "searched without depth",
    "floor": "had no floor from TF",
    "pose": "had no pose",
    "calibration": "had a scaled calibration",
    "stamps": "had doubtful stamps",
}


class Checkup:
    """An output that checks a replay, stretch by stretch."""

    def __init__(self, replay: Replay) -> None:
        self._replay, self._checks = replay, Checks()
        self._images = self._stretches = 0
        self._first: list[Finding] = []
        self._later: dict[str, Finding] = {}  # problems, by their text without its figures
        self._counts = Counter[str]()

    def __call__(self, recorded: Recorded, result: FrameResult | None) -> None:
        """Take an image."""
        if result is not None and self._images % SAMPLE_STEP == 0:
            self._checks.sample(result, self._replay.stream)
        self._images += 1
        if self._images % STRETCH == 0:
            self._judge()

    def _judge(self) -> None:
        findings = list(self._checks.findings(self._replay.stream))
        self._stretches += 1
        if self._stretches == 1:
            self._first = findings
        for finding in findings:
            if finding.remedy:
                self._later.setdefault(_kind(finding), finding)
                self._counts[_kind(finding)] += 1

    def findings(self, totals: Totals, images: int, *, passing: bool) -> Iterator[Finding]:
        """Yield what a run over so many images has shown, with its `passing` problems or not."""
        if not self._stretches:
            self._judge()
        yield from self._first
        said = {_kind(finding) for finding in self._first if finding.remedy}
        for kind, finding in self._later.items():
            if kind not in said and self._counts[kind] > LASTING * self._stretches:
                yield finding
        yield from self._missing_inputs(images, passing=passing)
        yield from itertools.starmap(Finding.of_warning, totals.warnings.items())

    def _missing_inputs(self, images: int, *, passing: bool) -> Iterator[Finding]:
        replay, unplaced = self._replay, set()
        if not replay.has_tf:
            # That is no fault, unless a frame was asked for by name.
            yield Finding("pose", "there is no TF, so the camera's own motion is not known")
            frames = {"pose": "fixed_frame", "floor": "floor_frame"}
            unplaced = {
                name
                for name, setting in frames.items()
                if getattr(replay.settings, setting) == getattr(StreamSettings, setting)
            }
        for (name, cause), count in replay.problems.items():
            # The first images of any recording come before their TF and their depth.
            lasting = count > LASTING * self._images or name == "image"
            if name not in _CONSEQUENCES:
                yield Finding("bag", f"{name}: {cause}", "copy or record it again")
            elif name not in unplaced and (lasting or passing):
                text = f"{count} of {images} images {_CONSEQUENCES[name]}: {cause}"
                yield Finding(name, text, REMEDIES[name])


def _kind(finding: Finding) -> str:
    return re.sub(r"[-+.\d]", "", str(finding))


def examine(replay: Replay, detector: Detector) -> list[Finding]:
    """Return what the start of a bag shows."""
    checkup, images = Checkup(replay), min(len(replay), STRETCH)
    results = itertools.islice(replay.track(pipeline_for(replay, detector)), STRETCH)
    totals = deliver(results, [checkup], OutputFrame())
    return [
        *(Finding("topics", f"{role} is {topic}") for role, topic in replay.roles.items()),
        *checkup.findings(totals, images, passing=False),
        Finding("faces", f"{totals.with_faces} of {totals.frames} images have one"),
    ]
