"""Train one view's window classifiers by the bootstrap.

    python -m training.windows WORK VIEW FOLDER...

Each folder is any collection of photos. A classifier that is already in WORK is kept.
`training.window_thresholds` then sets the thresholds and writes the weights into the package.
"""

import argparse
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from face_detection_situated.base.arrays import Floats
from face_detection_situated.detection.windows.classifier import WindowClassifier
from face_detection_situated.detection.windows.levels import Levels
from face_detection_situated.detection.windows.patterns import Preprocessor
from face_detection_situated.detection.windows.views import VIEWS, FaceView
from training.window_clusters import distances, model_classes
from training.window_networks import Mixture, Network, Perceptron, Trainable, fit
from training.window_patterns import Scenery, face_patterns

RANDOM_PATTERNS = 1000
PHOTOS, MOST = 10, 250  # in a round, and false alarms taken from each
CHUNK = 8192  # windows tried between counts of the false alarms
RATE = 6e-3
CLUSTERED = 40_000  # patterns of each class


@dataclass(frozen=True)
class Plan:
    """How long one classifier trains."""

    rounds: int
    steps: int  # after each round
    last_steps: int
    windows: int = 100_000  # tried in each photo, at most


NETWORK, MIXTURE = Plan(100, 150, 10_000), Plan(80, 100, 10_000)
DISTANCE = Plan(50, 400, 20_000, windows=50_000)


class Distances(Perceptron):
    """The distance classifier: fixed clusters, and a perceptron on their 24 distances."""

    def __init__(self, faces: Floats, others: Floats, random: np.random.Generator) -> None:
        super().__init__(24, 18)
        samples = [rows[random.permutation(len(rows))[:CLUSTERED]] for rows in (faces, others)]
        self._clusters = model_classes(*samples, random)
        values = distances(self._clusters, np.concatenate(samples))
        # The distances rise and fall together, and the perceptron learns far faster without that.
        variances, axes = np.linalg.eigh(np.cov(values.T))
        self._middle, self._whitener = values.mean(axis=0), axes / np.sqrt(variances)

    def inputs(self, patterns: Floats) -> Floats:
        """Return the whitened distances."""
        values = distances(self._clusters, patterns) - self._middle
        return (values @ self._whitener).astype(np.float32)

    def arrays(self) -> dict[str, Floats]:
        """Return the weight file's contents, with the whitening folded into the hidden layer."""
        arrays = super().arrays()
        arrays["hidden_weights"] = (arrays["hidden_weights"] @ self._whitener.T).astype(np.float32)
        arrays["hidden_biases"] -= arrays["hidden_weights"] @ self._middle
        return arrays | self._clusters


@dataclass(frozen=True)
class Bootstrap:
    """Trains on the faces and on ever more of a classifier's own false alarms."""

    view: FaceView
    faces: Floats
    scenery: Scenery
    random: np.random.Generator

    def false_alarms(self, model: Trainable, windows: int) -> Floats:
        """Return a round's patterns, from windows taken at random."""
        arrays = {name: array.astype(np.float32) for name, array in model.arrays().items()}
        classifier, preprocessor = WindowClassifier(self.view, arrays), Preprocessor(self.view)
        patterns = []
        for _ in range(PHOTOS):
            photo = self.scenery.draw(self.random)
            levels = Levels(*photo.shape[::-1])
            atlas, every = levels.draw(photo), np.flatnonzero(levels.exist())
            every = self.random.choice(every, min(windows, len(every)), replace=False)
            hits = every[:0]
            for first in range(0, len(every), CHUNK):
                if len(hits) < MOST:
                    tried = np.sort(every[first : first + CHUNK])
                    hits = np.append(hits, tried[classifier.outputs(atlas, tried) > 0])
            patterns.append(preprocessor.patterns(atlas, self.random.permutation(hits)[:MOST]))
        return np.concatenate(patterns)

    def train(self, model: Trainable, plan: Plan, others: Floats | None = None) -> Floats:
        """Train `model`, from these non-faces or from random ones, and return all the non-faces."""
        optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.02, fused=True)
        faces, rates = model.inputs(self.faces), np.full(plan.steps, RATE / 2)
        if others is None:
            noise = self.random.uniform(-1, 1, (RANDOM_PATTERNS, self.faces.shape[1]))
            fit(optimiser, model, (faces, noise.astype(np.float32)), rates[:20], self.random)
            others = self.false_alarms(model, plan.windows)
        found, count = [others], len(others)
        seen = np.empty((count + plan.rounds * PHOTOS * MOST, faces.shape[1]), np.float32)
        seen[:count] = model.inputs(others)
        for index in range(plan.rounds):
            loss = fit(optimiser, model, (faces, seen[:count]), rates, self.random)
            found.append(self.false_alarms(model, plan.windows))
            seen[count : count + len(found[-1])] = model.inputs(found[-1])
            count += len(found[-1])
            if index % 10 == 9:
                print(f"  round {index + 1}: loss {loss:.3f}, {count} non-faces", flush=True)
        rates = RATE * np.linspace(1, 0, plan.last_steps)
        loss = fit(optimiser, model, (faces, seen[:count]), rates, self.random)
        print(f"  loss {loss:.3f} after {time.process_time():.0f} s", flush=True)
        return np.concatenate(found)


def main() -> None:
    """Train two networks, their mixture, the unshared twin and the front's distance classifier."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("view", choices=VIEWS)
    parser.add_argument("folders", type=Path, nargs="+")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    args.work.mkdir(parents=True, exist_ok=True)
    view, scenery = VIEWS[args.view], Scenery(args.folders)
    faces = face_patterns(args.view, np.random.default_rng(0))

    def file(name: str, suffix: str = "npz") -> Path:
        return args.work / f"{name}_{args.view}.{suffix}"

    def network(name: str) -> Network:
        model = Network(view)
        model.load_state_dict({k: torch.tensor(v) for k, v in np.load(file(name)).items()})
        return model

    def non_faces(*names: str) -> Floats:
        return np.concatenate([np.load(file(name, "npy")) for name in names]).astype(np.float32)

    networks = ["convolutional", "second", "mixture", "unshared"]
    for name in networks + ["distance"] * (args.view == "front"):
        if not file(name).exists():
            print(name, args.view, flush=True)
            seed = zlib.crc32(file(name).name.encode())
            torch.manual_seed(seed)
            bootstrap = Bootstrap(view, faces, scenery, np.random.default_rng(seed))
            if name == "mixture":
                model = Mixture(network("convolutional"), network("second"))
                plan, others = MIXTURE, non_faces("convolutional", "second")
            elif name == "distance":
                others = non_faces("unshared")
                model, plan = Distances(faces, others, bootstrap.random), DISTANCE
            else:
                model, plan, others = Network(view, shared=name != "unshared"), NETWORK, None
            np.save(file(name, "npy"), bootstrap.train(model, plan, others).astype(np.float16))
            np.savez(file(name), **model.arrays())


if __name__ == "__main__":
    main()
