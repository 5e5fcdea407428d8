"""Fit the cascade's constants on held-out photos: `python -m training.thresholds WORK MODELS`.

This writes `thresholds.npz` beside the weights, and prints what each stage keeps. A stage's
evidence weights are a logistic regression. Its threshold is the highest that loses no more than
its share of the faces. Last, the scores are shifted so that at the default `min_score` there is a
set share of whole-frame YuNet's false alarms. A false alarm is a box that the teachers reject.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    OVERLAP,
    SCORE,
    WIDTH,
    Candidates,
    EvidenceWeights,
    X,
    Y,
    non_maximum_suppression,
)
from face_detection_situated.detection.cascade import proposal
from face_detection_situated.detection.cascade.cascade import LOOSE_OVERLAP, Cascade, Stage
from face_detection_situated.detection.cascade.network import WEIGHTS
from face_detection_situated.detection.cascade.pyramid import CELL, Pyramid
from face_detection_situated.detection.cascade.tile_networks import (
    TileNetwork,
    TileStage,
    YuNetTiles,
)
from face_detection_situated.detection.face import SURE as SURE_SCORE
from face_detection_situated.detection.placement import NARROW_ENOUGH
from face_detection_situated.search.constraints import WINDOW_WIDTH, WINDOW_X, WINDOW_Y
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.settings import Settings
from face_detection_situated.search.space import SearchSpace
from training import fitting
from training.corpus import Corpus
from training.labels import DOUBT, SURE, Labels, apart
from training.mining import turned
from training.networks import Net
from training.teachers import YUNET_FILE, Teachers

# The share of the findable faces that each threshold may lose. More is faster.
LOSSES = {"gate": 0.004, "proposal": 0.012, "sieve": 0.006, "verifier": 0.01}
FINDABLE = 0.7  # the verifier's score on a face's true box
FAINTEST = 1e-4  # a lower score is as good as none
FALSE_ALARM_SHARE = 0.5  # of whole-frame YuNet's
SCALES = (0.8, 2.0)  # by which a stored photo is enlarged
PORTRAIT = 0.3  # a face this share of its photo's width is unlike a robot's view
ROLLED_SHARE, MAX_TURN = 0.15, np.radians(50)
WORTH_CHECKING = 0.3  # the score from which the teachers are asked about an unlabelled box
VGA = 640 * 480
SETTINGS = Settings()


@dataclass
class Scene:
    """A held-out photo, and the candidates that the stages so far have left in it."""

    image: Bytes
    labels: Labels
    faces: Labels  # the sure labels that are wide enough to be searched for
    upright: bool
    findable: NDArray[np.bool_] = field(init=False)
    rows: Candidates = field(init=False)

    def search(self, cascade: Cascade) -> tuple[Pyramid, SearchSpace]:
        """Return the filled pyramid and the search space."""
        space = SearchSpace(Frame(self.image), SETTINGS, Cascade.fit)
        pyramid = cascade.pyramid(self.image, space)
        pyramid.fill(self.image)
        return pyramid, space

    def false(self, rows: Candidates, teachers: Teachers | None = None) -> NDArray[np.bool_]:
        """Return which rows are no face. The teachers may add labels that they had missed."""
        if teachers:
            suspects = rows[apart(rows, self.labels) & (rows[:, SCORE] >= WORTH_CHECKING)]
            seen = teachers.examine(self.image, suspects)
            seen[:, X : HEIGHT + 1] = suspects[:, X : HEIGHT + 1]
            self.labels = np.vstack([self.labels, seen[seen[:, SCORE] >= DOUBT]])
        return apart(rows, self.labels)


def held_out_scenes(work: Path) -> Iterator[Scene]:
    """Yield the held-out photos but the portraits, each at a random scale, and some turned."""
    corpus, random = Corpus.load(work, held_out=True), np.random.default_rng(4)
    for photo, stored in zip(corpus.photos, corpus.faces, strict=True):
        if (stored[:, WIDTH] > PORTRAIT * photo.shape[1]).any():
            continue
        scale = np.exp(random.uniform(*np.log(SCALES)))
        turn = random.uniform(-MAX_TURN, MAX_TURN) * (random.random() < ROLLED_SHARE)
        image, moved = turned(photo, turn, scale)
        labels = stored.copy()
        labels[:, X : Y + 1] = stored[:, X : Y + 1] @ moved[:, :2].T + moved[:, 2]
        labels[:, WIDTH : HEIGHT + 1] *= scale
        centres = labels[:, X : Y + 1]
        wanted = ((centres > 0) & (centres < image.shape[1::-1])).all(axis=1)
        wanted &= (labels[:, SCORE] >= SURE) & (labels[:, WIDTH] >= SETTINGS.min_face_pixels)
        yield Scene(image, labels, labels[wanted], upright=not turn)


class Fit:
    """Takes the scenes through the cascade a stage at a time, and fits each on the way."""

    def __init__(self, scenes: Sequence[Scene], teachers: Teachers) -> None:
        self.constants: dict[str, float | EvidenceWeights] = {}
        self._scenes = sorted(scenes, key=lambda scene: scene.image.shape)  # to share pyramids
        self._teachers, self._cascade = teachers, Cascade([])
        self._frames = sum(scene.image.size / 3 / VGA for scene in scenes)

    def _report(self, name: str, found: Sequence[Candidates]) -> None:
        pairs = list(zip(self._scenes, found, strict=True))
        hits = np.hstack([fitting.best_scores(rows, scene.faces) > 0 for scene, rows in pairs])
        false = sum(scene.false(rows).sum() for scene, rows in pairs)
        print(f"| {name} | {hits.mean():.1%} of {len(hits)} | {false / self._frames:.3f} |")

    @torch.no_grad()
    def proposals(self) -> None:
        """Fit the scanner's two thresholds, and leave its proposals in the scenes."""
        scanner, verifier, cells = Net.shipped("scanner"), TileNetwork("verifier"), []
        for scene in self._scenes:
            pyramid, _ = scene.search(self._cascade)
            boxes = np.ascontiguousarray(scene.faces[:, :COLUMNS])
            scene.findable = verifier.verify(scene.image, pyramid, boxes)[:, SCORE] >= FINDABLE
            if scene.findable.any():
                outputs, gate = scanner(torch.from_numpy(pyramid.atlas[None]))
                at = np.divmod(pyramid.cells, pyramid.atlas.shape[1] // CELL)
                odds = np.column_stack([gate[0].numpy()[at], outputs[0, SCORE].numpy()[at]])
                windows = pyramid.windows[[WINDOW_X, WINDOW_X, WINDOW_Y, WINDOW_WIDTH]].T
                cells += [odds[near] for near in fitting.matching(windows, boxes[scene.findable]).T]
        best = np.array([odds[:, 1].max(initial=-np.inf) for odds in cells])
        cut = fitting.threshold_losing(best, LOSSES["proposal"])
        gates = [odds[odds[:, 1] >= cut, 0].max() for odds in cells if (odds[:, 1] >= cut).any()]
        proposal.GATE_THRESHOLD = fitting.threshold_losing(np.array(gates), LOSSES["gate"])
        self._cascade.proposal_threshold = float(expit(cut))
        self.constants["gate_threshold"] = proposal.GATE_THRESHOLD
        self.constants["proposal_threshold"] = self._cascade.proposal_threshold
        for scene in self._scenes:
            scene.rows = self._cascade.propose(*scene.search(self._cascade))
        self._report("scanner", [scene.rows for scene in self._scenes])

    def _weights(self, network: TileStage, *, checked: bool) -> EvidenceWeights:
        terms, truths = [], []
        for scene in self._scenes:
            if len(scene.rows):
                pyramid, _ = scene.search(self._cascade)
                results = network.verify(scene.image, pyramid, scene.rows)
                # Where YuNet sees nothing, it gives no box.
                boxes = np.where(results[:, [WIDTH]] > 0, results, scene.rows)
                false = scene.false(boxes, self._teachers if checked else None)
                true = fitting.matching(boxes, scene.faces).any(axis=1) & ~false
                evidence = fitting.evidence(results, scene.rows, pyramid.smallest_size)
                terms.append(evidence[true | false])
                truths.append(true[true | false])
        return fitting.fit_weights(np.vstack(terms), np.hstack(truths))

    def _run(self, stage: Stage, overlap: float) -> list[Candidates]:
        return [
            non_maximum_suppression(
                stage.apply(scene.image, scene.search(self._cascade)[0], scene.rows),
                FAINTEST,
                overlap,
            )
            for scene in self._scenes
        ]

    def early_stage(self, name: str) -> None:
        """Fit the sieve's or the verifier's stage, and leave its survivors in the scenes."""
        network = TileNetwork(name)
        weights = self._weights(network, checked=name == "verifier")
        pairs = list(
            zip(self._scenes, self._run(Stage(network, weights), LOOSE_OVERLAP), strict=True)
        )
        scores = np.hstack([fitting.best_scores(rows, s.faces[s.findable]) for s, rows in pairs])
        threshold = fitting.threshold_losing(scores[scores > 0], LOSSES[name])
        self.constants |= {f"{name}_weights": weights, f"{name}_threshold": threshold}
        for scene, rows in pairs:
            scene.rows = rows[rows[:, SCORE] >= threshold]
        self._report(name, [scene.rows for scene in self._scenes])

    def _false_scores(self, found: Sequence[Candidates]) -> Doubles:
        """Return the scores of the false alarms in the scenes that YuNet is made for."""
        pairs = zip(self._scenes, found, strict=True)
        return np.hstack(
            [rows[s.false(rows, self._teachers), SCORE] for s, rows in pairs if s.upright]
        )

    def allowed_false_alarms(self) -> float:
        """Return the set share of whole-frame YuNet's false alarms."""
        found = [_wide(self._teachers.yunet.detect(scene.image)) for scene in self._scenes]
        count = len(self._false_scores(found))
        self._report("whole-frame YuNet", found)
        return FALSE_ALARM_SHARE * count

    def last_stage(
        self, name: str, network: TileStage, allowed: float, early_accept: float | None = None
    ) -> None:
        """Fit a last stage that gives the `allowed` number of false alarms."""
        stage = Stage(network, self._weights(network, checked=False))
        scores = self._false_scores([*map(_wide, self._run(stage, OVERLAP))])
        cut = fitting.threshold_passing(scores, allowed)
        shift = fitting.log_odds(SETTINGS.min_score) - fitting.log_odds(cut)
        weights = stage.weights._replace(bias=stage.weights.bias + float(shift))
        self.constants[f"{name}_weights"] = weights
        found = self._run(replace(stage, weights=weights, early_accept=early_accept), OVERLAP)
        for score in (SETTINGS.min_score, SURE_SCORE):
            self._report(f"{name}, from {score}", [_wide(r[r[:, SCORE] >= score]) for r in found])


def _wide(rows: Candidates) -> Candidates:
    return rows[rows[:, WIDTH] >= NARROW_ENOUGH * SETTINGS.min_face_pixels]


def main() -> None:
    """Fit every stage of both models, and write the constants into the package."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("models", type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    fit = Fit(list(held_out_scenes(args.work)), Teachers(args.models))
    print("| After | Faces kept | Other boxes, a VGA frame |\n| --- | --- | --- |")
    fit.proposals()
    fit.early_stage("sieve")
    fit.early_stage("verifier")
    allowed = fit.allowed_false_alarms()
    fit.last_stage("mirrored", TileNetwork("verifier", mirrored=True), allowed, SURE_SCORE)
    fit.last_stage("yunet", YuNetTiles(args.models / YUNET_FILE), allowed)
    arrays = {name: np.array(value, np.float32) for name, value in fit.constants.items()}
    np.savez(WEIGHTS / "thresholds.npz", **arrays)
    for name, value in arrays.items():
        print(name, value.round(3))


if __name__ == "__main__":
    main()
