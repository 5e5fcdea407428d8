"""The fit of the cascade's constants, and that the cascade uses what was fitted."""

import numpy as np
import pytest
from scipy.special import expit

from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    SCORE,
    WIDTH,
    EvidenceWeights,
    weigh,
)
from face_detection_situated.detection.cascade.network import read_weights
from face_detection_situated.detection.models import checksums, load_model
from training import fitting

SMALLEST = 14.0


def candidates(random, count):
    rows = np.zeros((count, COLUMNS), np.float32)
    rows[:, SCORE] = expit(random.normal(0, 2, count))
    rows[:, WIDTH : HEIGHT + 1] = random.uniform(10, 80, (count, 1))
    return rows


def test_the_fit_recovers_the_weights_that_the_cascade_would_apply():
    random, weights = np.random.default_rng(0), EvidenceWeights(0.9, 0.3, 0.5, -1.2)
    results, earlier = candidates(random, 40_000), candidates(random, 40_000)
    terms = fitting.evidence(results, earlier, SMALLEST)
    weigh(results, earlier, weights, SMALLEST)
    fitted = fitting.fit_weights(terms, random.random(len(results)) < results[:, SCORE])
    assert fitted == pytest.approx(weights, abs=0.08)


def test_no_evidence_counts_against_a_face():
    terms = np.c_[np.random.default_rng(1).normal(size=(500, 3)), np.ones(500)]
    assert fitting.fit_weights(terms, terms[:, 1] < 0).earlier == 0


def test_thresholds_keep_to_their_allowance():
    scores = np.random.default_rng(2).random(1000)
    assert (scores < fitting.threshold_losing(scores, 0.01)).sum() == 10
    assert (scores > fitting.threshold_passing(scores, 7.5)).sum() == 7


@pytest.mark.parametrize("last", ["mirrored", "yunet"])
def test_both_models_take_their_constants_from_the_fitted_file(last, request):
    name = "builtin" if last == "mirrored" else str(request.getfixturevalue("yunet"))
    fitted, cascade = read_weights("thresholds"), load_model(name)
    assert cascade.proposal_threshold == fitted["proposal_threshold"]
    for stage, key in zip(cascade.stages, ("sieve", "verifier", last), strict=True):
        assert list(stage.weights) == fitted[f"{key}_weights"].tolist()
        assert stage.threshold == fitted.get(f"{key}_threshold", 0)
    assert "thresholds.npz" in checksums(name)
