"""The arithmetic that turns scores on held-out photos into the cascade's constants."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.detection.candidates import (
    HEIGHT,
    SCORE,
    WIDTH,
    Candidates,
    EvidenceWeights,
    X,
    Y,
    weigh,
)
from training.labels import Labels

PLAIN_TERMS = [EvidenceWeights(*row) for row in np.eye(4)[:3].tolist()]


def log_odds(scores: Doubles) -> Doubles:
    """Return the log odds of chances, finite at 0 and 1."""
    chances = np.clip(np.asarray(scores, np.float64), 1e-7, 1 - 1e-7)
    return np.log(chances / (1 - chances))


def matching(rows: Candidates, faces: Labels) -> NDArray[np.bool_]:
    """Return whether each row has its centre in each face's box, and within twice its width."""
    gap = np.abs(rows[:, None, X : Y + 1] - faces[:, X : Y + 1]) / faces[:, WIDTH : HEIGHT + 1]
    alike = np.abs(np.log2(rows[:, None, WIDTH] / faces[:, WIDTH])) < 1
    return alike & (gap.max(axis=2) < 0.5)


def best_scores(rows: Candidates, faces: Labels) -> Doubles:
    """Return, for each face, the best score among the rows that match it."""
    return (rows[:, None, SCORE] * matching(rows, faces)).max(axis=0, initial=0)


def evidence(results: Candidates, earlier: Candidates, smallest_size: float) -> Doubles:
    """Return, for each result, what each of `EvidenceWeights` multiplies when the cascade runs."""
    terms = np.ones((len(results), len(EvidenceWeights._fields)))
    for column, weights in enumerate(PLAIN_TERMS):
        weighed = results.copy()
        weigh(weighed, earlier, weights, smallest_size)
        terms[:, column] = log_odds(weighed[:, SCORE])
    return terms


def fit_weights(terms: Doubles, is_face: NDArray[np.bool_]) -> EvidenceWeights:
    """Return the weights of a logistic regression.

    No evidence may count against a face, so only the bias may be negative.
    """

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        odds = terms @ weights
        errors = np.logaddexp(0, odds) - is_face * odds
        return errors.mean(), (expit(odds) - is_face) @ terms / len(terms)

    bounds = [(0, None)] * len(PLAIN_TERMS) + [(None, None)]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-12)
    return EvidenceWeights(*fitted.x.round(3).tolist())


def threshold_losing(scores: Doubles, share: float) -> float:
    """Return the highest threshold that loses at most this share of the faces' scores."""
    return float(np.sort(scores)[int(share * len(scores))])


def threshold_passing(scores: Doubles, count: float) -> float:
    """Return a threshold that no more than `count` of the false alarms' scores exceed."""
    return float(np.sort(scores)[::-1][min(int(count), len(scores) - 1)])
