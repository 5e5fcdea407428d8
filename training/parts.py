"""The part locator's statistics: PRODIGY's, the springs' and the whole-face check's.

    python -m training.parts [--out FILE]

It reads the training split of `faces_mtfl` and `no_faces`, and needs no PyTorch.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Indices
from face_detection_situated.base.files import replacing
from face_detection_situated.evaluation.portraits import TOLERANCE
from face_detection_situated.parts.locator import whole_face
from face_detection_situated.parts.locator.assembly import KINDS, Assembler
from face_detection_situated.parts.locator.control import SPRINGS
from face_detection_situated.parts.locator.locate import WEIGHTS
from face_detection_situated.parts.locator.prodigy import DEFAULT_FORM, FORMS, Prodigy
from face_detection_situated.parts.locator.proposals import PARTS, propose
from training.linear import logistic, moments, ridge
from training.part_samples import Sample, portrait_samples, scene_samples

Weights = dict[str, NDArray]
LOST_PARTS = 1.5  # percent of real parts that fall under the cut
LOST_FACES = 1.0  # percent of real combinations that each round of the check drops
# Eye distances within which a combination is real in each round, and beyond which it is false.
NEAR, FAR = (0.45, 0.35, 0.3), 0.7
WARPED_BY = (0, 1, 3)  # the eyes and the mouth
MOST_FALSE = 90_000
SLACK = 5.0  # under its cut that a round is trained on, or the last would see few false faces


def fit_parts(samples: list[Sample]) -> Weights:
    """Return the statistics of real and false eyes, noses and mouths, and each form's cuts."""
    real, false = [[], [], []], [[], [], []]
    for sample in samples:
        if sample.suits(0.7):
            proposals = propose(sample.image)
            for truth, kind in zip(sample.face.parts, KINDS, strict=True):
                misses = np.linalg.norm(proposals[kind].points - truth, axis=1)
                if misses.min(initial=99) < TOLERANCE * sample.face.eye_distance:
                    real[kind].append(proposals[kind].shares[misses.argmin()])
        elif sample.face is None and sample.image.size < 10_000:
            for kind, proposed in enumerate(propose(sample.image)):
                false[kind].append(proposed.shares)
    weights = {}
    for part, ours, others in zip(PARTS, real, false, strict=True):
        weights[f"{part}_means"], weights[f"{part}_covariances"] = moments(
            np.array(ours), np.vstack(others)
        )
    for form in FORMS:
        raters = [
            Prodigy.of(weights[f"{p}_means"], weights[f"{p}_covariances"], form) for p in PARTS
        ]
        ratios = [rater.ratios(np.array(ours)) for rater, ours in zip(raters, real, strict=True)]
        weights[f"{form}_cuts"] = np.array([np.percentile(r, LOST_PARTS) for r in ratios])
    return weights


def labels(
    sample: Sample, parts: NDArray, near: float, which: tuple[int, ...] = (0, 1, 2, 3)
) -> Indices:
    """Return 1 for each real combination, 0 for a false one, and -1 for those between."""
    if sample.face is None:
        return np.zeros(len(parts), int)
    worst = sample.face.errors(parts)[:, which].max(axis=1)
    # A small face beside the labelled one may be somebody else's.
    on_face = (
        np.linalg.norm(parts.mean(axis=1) - sample.face.parts.mean(axis=0), axis=1)
        < 1.3 * sample.face.eye_distance
    )
    return np.where(worst < near, 1, np.where((worst > FAR) & on_face, 0, -1))


def fit_springs(samples: list[Sample], weights: Weights) -> None:
    """Add the springs' statistics, and the weight that each form gives to each ratio."""
    useful = [s for s in samples if s.suits(0.7) or (s.face is None and s.image.size < 10_000)][::3]
    proposed = [propose(sample.image) for sample in useful]

    def gather(form: str) -> tuple[NDArray, NDArray, NDArray]:
        joiner = Assembler(weights, form)
        found = [joiner.combinations(proposals) for proposals in proposed]
        real = np.hstack(
            [labels(s, f.parts, TOLERANCE) for s, f in zip(useful, found, strict=True)]
        )
        stretches, evidence = (
            np.vstack([f.stretches for f in found]),
            np.vstack([f.evidence for f in found]),
        )
        return stretches[real >= 0, None], evidence[real >= 0], real[real >= 0] == 1

    weights["spring_means"] = np.zeros((2, 1, SPRINGS))
    weights["spring_covariances"] = np.tile(np.eye(SPRINGS), (2, 1, 1, 1))
    stretches, _, real = gather(DEFAULT_FORM)
    weights["spring_means"], weights["spring_covariances"] = moments(
        stretches[real], stretches[~real]
    )
    for form in FORMS:
        weights[f"{form}_mix"] = logistic(*gather(form)[1:], penalty=1)
        print(form, "weights", weights[f"{form}_mix"].round(2), flush=True)


def combine(samples: list[Sample], weights: Weights) -> list[tuple[Sample, NDArray, NDArray]]:
    """Return each sample with the parts and the scores that it hands to the whole-face check."""
    joiner, handed = Assembler(weights, DEFAULT_FORM), []
    for sample in samples:
        found = joiner.combinations(propose(sample.image))
        chosen, scores = joiner.best(found, sample.image.size)
        handed.append((sample, found.parts[chosen], scores))
    return handed


def fit_check(
    handed: list[tuple[Sample, NDArray, NDArray]], weights: Weights, random: np.random.Generator
) -> None:
    """Add each round of the whole-face check, trained on what the round before lets through."""
    names = ("face_weights", "face_offsets", "face_carry", "face_cuts")
    weights.update({name: [] for name in names})
    for index in range(whole_face.ROUNDS):
        marks = [labels(sample, parts, NEAR[index], WARPED_BY) for sample, parts, _ in handed]
        every, all_scores = np.hstack(marks), np.hstack([scores for _, _, scores in handed])
        best_real = [
            s[m == 1].max()
            for (x, _, s), m in zip(handed, marks, strict=True)
            if (m == 1).any() and x.suits(0.7)
        ]
        cut = np.percentile(best_real, LOST_FACES)
        floor = cut - SLACK
        share = min(1, MOST_FALSE / np.count_nonzero((every == 0) & (all_scores > floor)))
        rows, real, earlier, places = [], [], [], []
        for (sample, parts, scores), mark in zip(handed, marks, strict=True):
            used = (scores > floor) & (
                (mark == 1) | (mark == 0) & (random.random(len(mark)) < share)
            )
            if used.any():
                described, transforms = whole_face.describe(sample.image, parts[used])
                rows.append(described)
                real.append(mark[used] == 1)
                earlier.append(scores[used])
                if sample.face:
                    back = np.linalg.inv(transforms[:, :, :2]).transpose(0, 2, 1)
                    places.append(
                        ((sample.face.parts - transforms[:, None, :, 2]) @ back)[real[-1]].reshape(
                            -1, 8
                        )
                    )
        rows, real = np.vstack(rows), np.hstack(real)
        moves = ridge(rows[real], np.vstack(places), penalty=20)
        odds = logistic(np.column_stack([rows, np.hstack(earlier)]), real, penalty=3)
        fitted = (
            np.column_stack([odds[:-2], moves[:-1]]),
            np.r_[odds[-1] + np.log(share), moves[-1]],
            odds[-2],
            cut,
        )
        for name, value in zip(names, fitted, strict=True):
            weights[name].append(np.float32(value))
        print(f"round {index}: {real.sum()} real, {(~real).sum() / share:.0f} false", flush=True)
        handed = [
            (sample, *whole_face.one_round(weights, index, sample.image, parts[kept], scores[kept]))
            for sample, parts, scores in handed
            if (kept := scores > floor).any()
        ]


def main() -> None:
    """Train everything, and write the weights."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--copies", type=int, default=4, help="Variants of each portrait.")
    parser.add_argument("--most", type=int, help="Use only so many photos of each kind.")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    random = np.random.default_rng(0)
    samples = [*portrait_samples(random, args.copies, args.most), *scene_samples(random, args.most)]
    weights = fit_parts(samples)
    fit_springs(samples, weights)
    fit_check(combine(samples, weights), weights, random)
    with replacing(args.out) as draft:
        np.savez_compressed(draft, **weights)


if __name__ == "__main__":
    main()
