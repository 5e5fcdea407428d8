"""The classifiers on CMU/MIT and on profiles, and their speed."""

import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from face_detection_situated import Detector, Frame, Settings
from face_detection_situated.detection.cascade.network import read_weights
from face_detection_situated.detection.models import WINDOW_CLASSIFIERS, WINDOW_MODELS
from face_detection_situated.detection.windows.classifier import WindowClassifier
from face_detection_situated.detection.windows.levels import Levels
from face_detection_situated.detection.windows.views import FRONT
from face_detection_situated.evaluation.data import DATA, is_held_out
from face_detection_situated.evaluation.labelled import Example, read_examples
from face_detection_situated.evaluation.plots import save
from face_detection_situated.evaluation.scoring import Tally, matches

PROFILE_WIDTH = 40  # pixels


@dataclass(frozen=True)
class Published:
    """A published result, and the model of ours that stands beside it."""

    name: str
    model: str
    rate: float
    false_alarms: int
    mit_only: bool = False


RESULTS = (
    Published("F1", "convolutional", 0.832, 5571),
    Published("F4", "unshared", 0.736, 9887),
    Published("FM1", "mixture", 0.821, 3821),
    Published("NFM1", "mixture", 0.667, 526),
    Published("Distance", "distance", 0.819, 326, mit_only=True),
    Published("Rowley, one network", "builtin", 0.903, 440),
    Published("Rowley, three", "builtin", 0.836, 10),
)


def _cmu(*, mit_only: bool = False) -> list[Example]:
    return [e for e in read_examples(DATA / "cmu_mit") if e.record["subset"] == "B" or not mit_only]


@cache
def score(model: str, mit_only: bool, min_score: float = Settings().min_score) -> Tally:
    """Search each CMU/MIT image as a bare frame."""
    detector, tally = Detector(model, settings=Settings(min_score=min_score)), Tally()
    for example in _cmu(mit_only=mit_only):
        tally.add(detector.detect(example.frame()), example.labels)
    return tally


def _curve(result: Published) -> Tally:
    return score(result.model, result.mit_only, 0.05 if result.model == "builtin" else 0.25)


def cmu_table() -> None:
    """Print each model at its default threshold, and at the published detection rate."""
    print(
        "| Published | Detected | False alarms | Ours | Detected | False alarms "
        "| False alarms at the published rate |\n" + "| --- " * 7 + "|"
    )
    for result in RESULTS:
        tally, (false_alarms, recall) = score(result.model, result.mit_only), _curve(result).curve()
        equal = f"{false_alarms[recall >= result.rate][0]:,}" if recall[-1] >= result.rate else "-"
        print(
            f"| {result.name}{', MIT images' * result.mit_only} | {result.rate:.1%} "
            f"| {result.false_alarms:,} | `{result.model}` | {len(tally.hits) / tally.faces:.1%} "
            f"| {len(tally.false_alarms):,} | {equal} |",
            flush=True,
        )


def plot(path: Path) -> None:
    """Draw our curves, with the published results as points in their colours."""
    figure = Figure(figsize=(8, 4.8))
    axes, colours = figure.subplots(), {}
    for result in RESULTS:
        if result.model not in colours:
            false_alarms, recall = _curve(result).curve()
            name = result.model + " (23 MIT images)" * result.mit_only
            [line] = axes.step(false_alarms, 100 * recall, where="post", label=name)
            colours[result.model] = line.get_color()
        point, rowley = (result.false_alarms, 100 * result.rate), result.model == "builtin"
        axes.plot(*point, "s" if rowley else "o", color="k" if rowley else colours[result.model])
        label = {"textcoords": "offset points", "ha": "center", "size": 8}
        if result.false_alarms < 100:  # among the curves
            axes.annotate(result.name, point, (35, -90), arrowprops={"arrowstyle": "-"}, **label)
        else:
            axes.annotate(result.name, point, (0, -13), **label)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(xlabel="False alarms", ylabel="Faces detected (%)", xlim=(0, 20_000), ylim=(30, 100))
    axes.set_title("CMU/MIT: our curves, and the published points")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    save(figure, path)


def profile_table() -> None:
    """Print the recall of held-out MTFL profiles, and the false alarms on CMU/MIT."""
    profiles = []
    for example in read_examples(DATA / "faces_mtfl"):
        if is_held_out(example.path) and "profile" in example.record["faces"][0]["pose"]:
            scale = PROFILE_WIDTH / example.labels[0].box[2]
            image = cv2.resize(example.frame().image, None, None, scale, scale, cv2.INTER_AREA)
            profiles.append((Frame(image), tuple(scale * np.array(example.labels[0].box))))
    print(f"| Model | Of {len(profiles)} profiles | False alarms, MIT images | All of CMU/MIT |")
    print("| --- " * 4 + "|")
    for model in ("mixture", *(name for name in WINDOW_MODELS if name.endswith("-side"))):
        detector = Detector(model)
        found = [any(matches(f, box) for f in detector.detect(frame)) for frame, box in profiles]
        few = len(score(model, True).false_alarms)
        every = f"{len(score(model, False).false_alarms):,}" if model == "mixture-side" else ""
        print(f"| `{model}` | {np.mean(found):.1%} | {few} | {every} |", flush=True)


def speed_table() -> None:
    """Print each classifier's rate, preprocessing included, and its time on real frames."""
    examples = [e for e in read_examples(DATA / "rgbd_people") if e.record.get("ground")][::8]
    frames = [example.frame() for example in examples]
    levels = Levels(*frames[0].image.shape[1::-1])
    atlas = levels.draw(cv2.cvtColor(frames[0].image, cv2.COLOR_BGR2GRAY))
    positions = np.random.default_rng(0).permutation(np.flatnonzero(levels.exist()))
    print("| Model | Million windows a second | ms, bare VGA image | ms, with depth and floor |")
    print("| --- " * 4 + "|")
    for kind in WINDOW_CLASSIFIERS:
        classifier, detector = (
            WindowClassifier(FRONT, read_weights(f"{kind}_front")),
            Detector(kind),
        )
        detector.warm_up()
        start = time.process_time()
        classifier.outputs(atlas, positions)
        cells = [f"{len(positions) / (time.process_time() - start) / 1e6:.2f}"]
        bare = [Frame(frame.image) for frame in frames]
        for given in (bare, frames):
            start = time.process_time()
            list(map(detector.detect, given))
            cells.append(f"{1000 * (time.process_time() - start) / len(given):.0f}")
        print(f"| `{kind}` | {' | '.join(cells)} |", flush=True)
