"""Video through the tracker: `python -m benchmarks.video`."""

from collections import Counter
from collections.abc import Iterable

import cv2

from benchmarks import composed
from face_detection_situated import Detector, Tracker
from face_detection_situated.detection.yunet import USUAL_THRESHOLD
from face_detection_situated.evaluation.benchmark import FULL_PEER, Benchmark, peers
from face_detection_situated.evaluation.data import DATA, YUNET
from face_detection_situated.evaluation.labelled import read_examples

Clip = Iterable[composed.Labelled]


def compare(title: str, clips: Iterable[Clip]) -> None:
    """Print a table in which each clip gets new trackers. First frames and sweeps are timed too.

    Each label is the same person throughout a clip. Also count how long a face took to be reported
    once the full-size peer had it, and how often its id changed while it stayed in view.
    """
    detectors = {"builtin": Detector(), "yunet": Detector(YUNET)}
    result = Benchmark(
        {name: detector.detect for name, detector in detectors.items()} | peers(YUNET)
    )
    warm_up, waits, switches = dict(result.contenders), {n: Counter() for n in detectors}, Counter()
    for clip in clips:
        frames, waiting, ids = list(clip), {}, {}
        for find in warm_up.values():
            find(frames[0][0])
        for name, detector in detectors.items():
            detector.warm_up()
            result.contenders[name] = Tracker(detector).update
        for index, (frame, labels) in enumerate(frames):
            given = result.run(frame, labels)
            for name, who in ((name, who) for name in detectors for who in range(len(labels))):
                key, face = (name, who), given[name][who]
                if labels[who].ignore:
                    waiting.pop(key, None)
                    ids.pop(key, None)
                elif face and key in ids:
                    switches[name] += ids[key] != face.id
                elif face:
                    waits[name][min(index - waiting.pop(key, index) + 1, 4)] += 1
                elif (
                    (peer := given[FULL_PEER][who])
                    and peer.score >= USUAL_THRESHOLD
                    and key not in ids
                ):
                    waiting.setdefault(key, index)
                if face:
                    ids[key] = face.id
    print(f"\n### {title} ({result.results[FULL_PEER].tally.frames} frames)\n\n{result.table()}\n")
    for name, counts in waits.items():
        print(
            f"{name}: {counts.total() - counts[4]} of {counts.total()} new faces reported within "
            f"3 frames; {switches[name]} changes of id"
        )


def main() -> None:
    """Print every table for video."""
    cv2.setNumThreads(1)
    people = read_examples(DATA / "rgbd_people")
    with_faces = [e for e in people if not all(label.ignore for label in e.labels)]
    for rate in (30, 5):
        turning = (composed.turning_over(example, rate, 2) for example in with_faces[::6])
        compare(f"A camera turning over real frames, {rate} Hz", turning)
        clips = (composed.moving_clip(composed.camera(640, 480), s, rate, 5) for s in range(5))
        compare(f"Composed clips, {rate} Hz", clips)


if __name__ == "__main__":
    main()
