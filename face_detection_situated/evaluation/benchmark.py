"""Timing detectors side by side: one thread each, taking turns on every frame."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from face_detection_situated.detection.candidates import as_faces
from face_detection_situated.detection.face import Face
from face_detection_situated.detection.yunet import USUAL_THRESHOLD, YuNet
from face_detection_situated.evaluation.labelled import Label
from face_detection_situated.evaluation.scoring import Tally
from face_detection_situated.search.frame import Frame

Finder = Callable[[Frame], Sequence[Face]]

PEER_SCALES = (1.0, 0.75, 0.6, 0.5, 0.4, 0.33, 0.25)


def peer_name(scale: float) -> str:
    """Return what whole-frame YuNet at this scale is called in results."""
    return f"YuNet x{scale:g}"


FULL_PEER = peer_name(1)


def whole_frame_yunet(path: Path, scale: float = 1.0, threshold: float = USUAL_THRESHOLD) -> Finder:
    """Return YuNet run over the whole image, scaled first, in a session of its own."""
    yunet = YuNet(path)

    def find(frame: Frame) -> list[Face]:
        return as_faces(yunet.detect(frame.image, scale, threshold))

    return find


def peers(path: Path) -> dict[str, Finder]:
    """Return whole-frame YuNet at each of the usual scales."""
    return {peer_name(scale): whole_frame_yunet(path, scale) for scale in PEER_SCALES}


@dataclass
class Result:
    """One contender's accuracy, and its CPU seconds for each frame."""

    tally: Tally = field(default_factory=Tally)
    seconds: list[float] = field(default_factory=list)

    @property
    def milliseconds(self) -> float:
        """The mean CPU time a frame."""
        return 1e3 * float(np.mean(self.seconds))


class Benchmark:
    """Gives each frame to every contender in turn. The time includes building the `Frame`."""

    def __init__(self, contenders: Mapping[str, Finder]) -> None:
        self.contenders = dict(contenders)
        self._random = random.Random(0)
        self.results = {name: Result() for name in contenders}

    def run(self, given: Frame, labels: Sequence[Label] | None) -> dict[str, list[Face | None]]:
        """Time and score one frame; return the face that each contender gave each label.

        Without labels, the full-size peer's faces are the truth.
        """
        found = {}
        names = list(self.contenders)
        # What ran before decides what is in the cache, so nobody keeps their place in the order.
        for name in self._random.sample(names, len(names)):
            start = time.process_time()
            frame = Frame(
                given.image,
                given.camera,
                given.depth,
                given.ground,
                given.stamp,
                pose=given.pose,
                room=given.room,
            )
            found[name] = self.contenders[name](frame)
            self.results[name].seconds.append(time.process_time() - start)
        if labels is None:
            labels = [Label(face.box, ignore=face.box[2] < 12) for face in found[FULL_PEER]]
        return {name: self.results[name].tally.add(found[name], labels) for name in names}

    def matched_peer(self, name: str) -> str:
        """Return the smallest peer that finds at least as many faces as this contender."""
        ours = len(self.results[name].tally.hits)
        names = map(peer_name, reversed(PEER_SCALES))
        return next((n for n in names if len(self.results[n].tally.hits) >= ours), FULL_PEER)

    def table(self, repeats: int = 1) -> str:
        """Return the results in Markdown. `repeats` says how often each frame was run."""
        full = self.results[FULL_PEER].milliseconds
        lines = [
            "| Detector | Found | False alarms | ms a frame | 99th percentile "
            "| Against full size | Against matched |",
            "| --- | --- | --- | --- | --- | --- | --- |",
        ]
        for name, result in self.results.items():
            tally, mean, peer = result.tally, result.milliseconds, self.matched_peer(name)
            matched = f"{self.results[peer].milliseconds / mean:.1f}x ({peer})"
            lines.append(
                f"| {name} | {len(tally.hits) // repeats} of {tally.faces // repeats} "
                f"| {len(tally.false_alarms) // repeats} | {mean:.2f} "
                f"| {1e3 * np.percentile(result.seconds, 99):.2f} | {full / mean:.1f}x "
                f"| {'' if name.startswith('YuNet x') else matched} |"
            )
        return "\n".join(lines)
