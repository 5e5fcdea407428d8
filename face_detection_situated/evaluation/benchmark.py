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

PEER_SCALES = (1.0, 0.75, 0.6, 0.5, 0.4, 0.33, 0.25, 0.2, 0.15, 0.1)
PEER_THRESHOLDS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8)
# A tuned peer is as accurate as a contender if it is no worse than it by these.
RECALL_ALLOWANCE = 0.02
FALSE_ALARM_ALLOWANCE = 0.05  # a frame
MIN_TRUE_WIDTH = 12  # pixels; the peer's narrower faces are not taken as the truth


def peer_name(scale: float) -> str:
    """Return what whole-frame YuNet at this scale is called in results."""
    return f"YuNet x{scale:g}"


FULL_PEER = peer_name(1)
PEER_NAMES = tuple(map(peer_name, PEER_SCALES))


def whole_frame_yunet(path: Path, scale: float = 1.0, threshold: float = USUAL_THRESHOLD) -> Finder:
    """Return YuNet run over the whole image, scaled first, in a session of its own."""
    yunet = YuNet(path)

    def find(frame: Frame) -> list[Face]:
        return as_faces(yunet.detect(frame.image, scale, threshold))

    return find


def peers(path: Path) -> dict[str, Finder]:
    """Return whole-frame YuNet at each scale, with the lowest threshold that it is tuned over."""
    lowest = PEER_THRESHOLDS[0]
    return {peer_name(scale): whole_frame_yunet(path, scale, lowest) for scale in PEER_SCALES}


@dataclass
class Result:
    """One contender's accuracy at its usual threshold, and its CPU seconds for each frame."""

    threshold: float = 0.0
    tally: Tally = field(default_factory=Tally)
    seconds: list[float] = field(default_factory=list)

    @property
    def found(self) -> int:
        """How many labelled faces it found."""
        return self.tally.at(self.threshold)[0]

    @property
    def false_alarms(self) -> int:
        """How many of its faces fit no label."""
        return self.tally.at(self.threshold)[1]

    @property
    def milliseconds(self) -> float:
        """The mean CPU time a frame."""
        return 1e3 * float(np.mean(self.seconds))


class Benchmark:
    """Gives each frame to every contender in turn. The time includes building the `Frame`."""

    def __init__(self, contenders: Mapping[str, Finder], min_false_width: float = 0) -> None:
        self.contenders = dict(contenders)
        self._random = random.Random(0)
        self.results = {
            name: Result(USUAL_THRESHOLD if name in PEER_NAMES else 0.0, Tally(min_false_width))
            for name in contenders
        }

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
            labels = [
                Label(face.box, ignore=face.box[2] < MIN_TRUE_WIDTH)
                for face in found[FULL_PEER]
                if face.score >= USUAL_THRESHOLD
            ]
        return {name: self.results[name].tally.add(found[name], labels) for name in names}

    def tuned_peer(self, name: str) -> str:
        """Return the smallest peer that some threshold makes as accurate as this contender.

        If none is, it is the full-size peer.
        """
        ours = self.results[name]
        least_found = ours.found - RECALL_ALLOWANCE * ours.tally.faces
        most_false = ours.false_alarms + FALSE_ALARM_ALLOWANCE * ours.tally.frames
        for peer in reversed(PEER_NAMES):
            counts = map(self.results[peer].tally.at, PEER_THRESHOLDS)
            if any(found >= least_found and false <= most_false for found, false in counts):
                return peer
        return FULL_PEER

    def speed_up(self, name: str, peer: str) -> float:
        """Return the peer's CPU time over this contender's."""
        return self.results[peer].milliseconds / self.results[name].milliseconds

    def table(self, repeats: int = 1) -> str:
        """Return the results in Markdown. `repeats` says how often each frame was run."""
        lines = [
            "| Detector | Found | False alarms | ms a frame | 99th percentile "
            "| Against full size | Against tuned |",
            "| --- | --- | --- | --- | --- | --- | --- |",
        ]
        for name, result in self.results.items():
            peer = self.tuned_peer(name)
            tuned = "" if name in PEER_NAMES else f"{self.speed_up(name, peer):.1f}x ({peer})"
            lines.append(
                f"| {name} | {result.found // repeats} of {result.tally.faces // repeats} "
                f"| {result.false_alarms // repeats} | {result.milliseconds:.2f} "
                f"| {1e3 * np.percentile(result.seconds, 99):.2f} "
                f"| {self.speed_up(name, FULL_PEER):.1f}x | {tuned} |"
            )
        return "\n".join(lines)
