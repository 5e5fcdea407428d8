"""The window classifiers' kernels against plain NumPy, and the thesis's counts."""

import numpy as np
import pytest

from face_detection_situated import InputError
from face_detection_situated.detection.cascade.network import read_weights
from face_detection_situated.detection.models import WINDOW_MODELS
from face_detection_situated.detection.windows.architectures import GROUPS, MAPS
from face_detection_situated.detection.windows.classifier import WindowClassifier
from face_detection_situated.detection.windows.evidence import Evidence
from face_detection_situated.detection.windows.levels import Levels
from face_detection_situated.detection.windows.patterns import Preprocessor
from face_detection_situated.detection.windows.views import FRONT, PROFILE, VIEWS
from face_detection_situated.simulation.rendering.people import stock_portrait
from training.window_clusters import distances, elliptical_k_means

GREY = np.ascontiguousarray(stock_portrait()[0][::8, ::8, 1])
LEVELS = Levels(*GREY.shape[::-1])
ATLAS = LEVELS.draw(GREY)
POSITIONS = np.random.default_rng(0).permutation(np.flatnonzero(LEVELS.exist()))[:777]


def test_the_thesis_counts():
    assert (len(FRONT.rows), len(PROFILE.rows)) == (320, 234)
    shapes = [feature_map.fields(FRONT).shape for feature_map in MAPS]
    assert shapes == [(8, 18 * 6), (7, 6 * 20), (56, 6 * 6)]
    assert GROUPS * sum(units * pixels + units + 1 for units, pixels in shapes) == 7588
    for view in VIEWS:
        for kind, count in (("convolutional", 825), ("unshared", 7737), ("mixture", 2 * 825 + 13)):
            assert sum(array.size for array in read_weights(f"{kind}_{view}").values()) == count
    weights = read_weights("distance_front")
    assert (len(weights["means"]), weights["hidden_weights"].shape) == (12, (18, 24))
    vga = Levels(640, 480)
    assert vga.count == vga.exist().sum() == pytest.approx(887_221, rel=1e-4)


@pytest.mark.parametrize("view", [FRONT, PROFILE, PROFILE.mirrored()])
def test_patterns_are_the_ranks_of_what_the_plane_leaves(view):
    pixels = ATLAS.ravel()[POSITIONS[:, None] + view.rows * ATLAS.shape[1] + view.columns].T
    plane = np.column_stack([np.ones(len(pixels)), view.rows, view.columns])
    left = (pixels - plane @ np.linalg.lstsq(plane, pixels, rcond=None)[0]).T
    ranks = left[left.std(axis=1) >= 3].argsort().argsort()
    errors = Preprocessor(view).patterns(ATLAS, POSITIONS) - (2 * (ranks + 0.5) / len(pixels) - 1)
    assert np.abs(errors).mean() < 0.04


def test_a_ramp_with_faint_noise_is_gated():
    ramp = np.add.outer(np.arange(40), 3 * np.arange(40)) + np.arange(1600).reshape(40, 40) % 3
    classifier = WindowClassifier(FRONT, read_weights("convolutional_front"))
    assert (classifier.outputs(ramp.astype(np.uint8), np.arange(20)) == -np.inf).all()


def network(view, weights, patterns, prefix=""):
    images = np.zeros((len(patterns), 20, 20))
    images[:, view.rows, view.columns] = patterns
    summaries = []
    for name, width, height in (("rows", 18, 6), ("columns", 6, 20), ("squares", 6, 6)):
        corners = [(y, x) for y in range(0, 21 - height, 2) for x in range(1, 20 - width, 2)]
        fields = np.stack([images[:, y : y + height, x : x + width] for y, x in corners], 1)
        sums = fields.reshape(len(images), 1, len(corners), -1) * weights[f"{prefix}{name}_kernels"]
        units = np.tanh(sums.sum(axis=3) + weights[f"{prefix}{name}_biases"])
        total = (units * weights[f"{prefix}{name}_weights"]).sum(axis=2)
        summaries.append(np.tanh(total + weights[f"{prefix}{name}_bias"]))
    output = np.hstack(summaries) @ weights[f"{prefix}output_weights"]
    return output + weights[f"{prefix}output_bias"]


@pytest.mark.parametrize("name", sorted({f for m in WINDOW_MODELS.values() for f in m.values()}))
def test_the_circuit_computes_the_classifier(name):
    kind, view_name = name.split("_")
    weights, view = read_weights(name), VIEWS[view_name]
    patterns = Preprocessor(view).patterns(ATLAS, POSITIONS)
    if kind in {"mixture", "distance"}:
        if kind == "distance":
            values = distances(weights, patterns)
        else:
            values = np.tanh([network(view, weights, patterns, p) for p in ("first.", "second.")]).T
        hidden = np.tanh(values @ weights["hidden_weights"].T + weights["hidden_biases"])
        expected = hidden @ weights["output_weights"] + weights["output_bias"]
    else:
        expected = network(view, weights, patterns)
    outputs = WindowClassifier(view, weights).outputs(ATLAS, POSITIONS)
    assert outputs[np.isfinite(outputs)] == pytest.approx(expected, abs=0.01)


def test_elliptical_k_means_keeps_a_tight_cluster_beside_a_broad_one():
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(0, 1, (900, 2)), random.normal((2.5, 0), 0.15, (900, 2))])
    means, covariances = elliptical_k_means(points.astype(np.float32), random, 2)
    order = means[:, 0].argsort()
    assert means[order, 0] == pytest.approx([0, 2.5], abs=0.12)
    assert np.sqrt(covariances[order, 0, 0]) == pytest.approx([1, 0.15], rel=0.12)


def test_a_neighbourhood_is_every_window_within_its_pixels_and_levels():
    every = np.flatnonzero(LEVELS.exist())
    boxes = LEVELS.boxes(every)
    for position in (every[0], every[-1], *POSITIONS[:20]):
        x, y, width = LEVELS.boxes(np.array([position]))[0]
        pixels = np.hypot(boxes[:, 0] - x, boxes[:, 1] - y) / (boxes[:, 2] / 20)
        close = np.abs(np.log(boxes[:, 2] / width)) < 3.5 * np.log(1.2)
        near = set(LEVELS.near(position, 3, 3))
        assert set(every[close & (pixels < 2.9)]) <= near <= set(every[close & (pixels < 3.1)])


def merged(blobs, order):
    """Search a made-up image in which each blob is so many hits in rows of four."""
    levels, tested = Levels(120, 80), []
    outputs = np.full(levels.shape, -1, np.float32)
    for x, y, hits in blobs:
        for index in range(hits):
            outputs[y + index // 4, x + index % 4] = 2 if index == 5 else 1

    def classify(positions):
        tested.extend(positions.tolist())
        return outputs.ravel()[positions]

    evidence = Evidence(levels, classify, 0.5)
    batches = np.array_split(np.flatnonzero(levels.exist())[::order], 40)
    counts = [cluster.count for batch in batches for cluster in evidence.faces(batch)]
    assert len(set(tested)) == len(tested) == evidence.tested
    return sorted(counts), levels.count - len(tested)


@pytest.mark.parametrize("order", [1, -1])
def test_eight_hits_confirm_a_face_and_the_stronger_of_two_readings_wins(order):
    assert merged([(20, 20, 7)], order) == ([], 0)
    counts, spared = merged([(20, 20, 8)], order)
    assert counts == [8]
    assert spared > 0
    assert merged([(20, 20, 8), (20, 28, 12)], order)[0] == [12]
    assert merged([(20, 20, 8), (42, 20, 12)], order)[0] == [8, 12]


def test_a_huge_image_is_refused_with_the_remedy():
    with pytest.raises(InputError, match="min_face_pixels"):
        Levels(8000, 8000)
    assert Levels(8000, 8000, 40).count > 0
