"""What the filter does to a plain camera's positions: `python -m benchmarks.positions`.

Jitter is the root mean square of the range's step from frame to frame, less its true or smooth
part. The unfiltered range is `Detector.detect`'s, on each frame alone.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from benchmarks import composed
from benchmarks.clips import read_clip, records
from benchmarks.tracks import IGNORE, NO_TRACK, TRACK, owners
from face_detection_situated import Detector, Face, Frame, Tracker
from face_detection_situated.geometry.poses import camera_pose
from face_detection_situated.simulation.rendering.shots import shoot

CLIPS = ("lab_walk", "hall_profile", "masked_crossing", "street_crossing", "david", "home_reading")
RATE, SECONDS, WALKERS, SETTLED = 30, 5, 8, 15  # Hz; of each walk; walks; frames that do not count
WITHIN_95 = 7.81  # the squared Mahalanobis distance that holds 95% of errors in three dimensions


def _jitter(runs: Iterable[list[float]]) -> float:
    """Second differences leave out a steady walk. White noise has a third of them as its step."""
    steps = np.concatenate([np.diff(run, 2) for run in runs])
    return math.sqrt(np.mean(steps**2) / 3)


def clip_row(name: str, detector: Detector) -> str:
    """Return the jitter on a real clip, taking its camera to see 69 degrees across."""
    record, tracker = records()[name], Tracker(detector)
    runs, breaks = defaultdict(list), defaultdict(int)
    for (frame, _), rows in zip(read_clip(record), record["faces"], strict=True):
        frame = Frame(frame.image, composed.camera(*frame.image.shape[1::-1]), stamp=frame.stamp)  # noqa: PLW2901
        raw, filtered = (
            {row[TRACK]: face for face, row in owners(faces, rows).items() if not row[IGNORE]}
            for faces in (detector.detect(frame), tracker.update(frame))
        )
        for track in {row[TRACK] for row in rows} - {NO_TRACK}:
            if track in raw and track in filtered:
                ranges = [math.hypot(*faces[track].position) for faces in (raw, filtered)]
                runs[track, breaks[track], filtered[track].id].append(ranges)
            else:
                breaks[track] += 1
    before, after = (_jitter([r[k] for r in run] for run in runs.values()) for k in range(2))
    return f"| `{name}` | {100 * before:.1f} cm | {100 * after:.1f} cm | {after / before:.2f} |"


def _walk(seed: int, detector: Detector) -> Iterator[tuple[Face, np.ndarray, np.ndarray]]:
    """Yield the face of somebody who walks to and fro, with their true place and velocity."""
    figure, tracker = composed.figure(np.random.default_rng(seed)), Tracker(detector)
    lens = composed.camera(640, 480)
    for index in range(RATE * SECONDS):
        time = index / RATE
        x, y = 3.2 + 0.7 * math.cos(1.5 * time), 0.5 * math.sin(time)
        pose = camera_pose((0.1 * time - 0.3, 0, 1.25), 0.15 * math.sin(2 * time))
        person = figure.stand(x, y, pose[:3, 3])
        shot = shoot(composed.papered_room(seed % 4), [person], lens, pose, time, noise=3)
        faces = tracker.update(Frame(shot.frame.image, lens, stamp=time, pose=pose))
        if faces and index >= SETTLED:
            velocity = np.array([-1.05 * math.sin(1.5 * time), 0.5 * math.cos(time), 0])
            yield faces[0].moved(pose), np.asarray(person.face), velocity


def print_walks(detector: Detector) -> None:
    """Print the lag, the velocity's error and the covariance's coverage on rendered walks."""
    lags, errors, distances = [], [], []
    for seed in range(WALKERS):
        faces, places, velocities = zip(*_walk(seed, detector), strict=True)
        found, places = np.array([face.position for face in faces]), np.array(places)
        # The error that a lag leaves is the velocity times that lag; an odd head scales the range.
        terms = np.column_stack([np.ones(len(places)), places[:, 0], np.array(velocities)[:, 0]])
        _, scale, lead = np.linalg.lstsq(terms, found[:, 0], rcond=None)[0]
        lags.append(-lead / scale)
        for face, place, velocity in zip(faces, places, velocities, strict=True):
            errors.append(np.linalg.norm(face.velocity - velocity))
            miss = face.position - place
            distances.append(miss @ np.linalg.solve(face.covariance, miss))
    print(
        f"Rendered walks: a lag of {1e3 * np.mean(lags):.0f} ms (at most {1e3 * max(lags):.0f}), "
        f"a median velocity error of {np.median(errors):.2f} m/s, and "
        f"{np.mean(np.less(distances, WITHIN_95)):.1%} of errors within the covariance's 95%"
    )


def main() -> None:
    """Print the figures."""
    cv2.setNumThreads(1)
    detector = Detector()
    print("| Clip | Jitter of single frames | Filtered | Share |")
    for name in CLIPS:
        print(clip_row(name, detector), flush=True)
    print_walks(detector)


if __name__ == "__main__":
    main()
