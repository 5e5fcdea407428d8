"""Sung and Poggio's model of faces and non-faces: Gaussian clusters by elliptical k-means."""

import numpy as np

from face_detection_situated.base.arrays import Floats, Indices

CLUSTERS = 6  # of each class
AXES = 75  # the leading eigenvectors that a cluster keeps
RIDGE = 2e-3  # on a covariance's diagonal; patterns have no plane, so it would be singular
OUTER, INNER = 5, 3  # passes of the two loops, at most


def _means(patterns: Floats, members: Indices, previous: Floats) -> Floats:
    belongs = np.equal.outer(np.arange(len(previous)), members).astype(np.float32)
    sizes = belongs.sum(axis=1, keepdims=True)
    return np.where(sizes > 0, belongs @ patterns / np.maximum(sizes, 1), previous)


def _covariances(patterns: Floats, members: Indices, means: Floats) -> Floats:
    offsets = [patterns[members == index] - mean for index, mean in enumerate(means)]
    ridge = RIDGE * np.eye(patterns.shape[1], dtype=np.float32)
    return np.array([rows.T @ rows / max(len(rows) - 1, 1) + ridge for rows in offsets])


def elliptical_k_means(
    patterns: Floats, random: np.random.Generator, count: int = CLUSTERS
) -> tuple[Floats, Floats]:
    """Return the means and covariances of clusters under the normalised Mahalanobis distance.

    Euclidean k-means starts it. The inner loop then moves the means, and the outer the covariances.
    """
    means = patterns[random.choice(len(patterns), count, replace=False)]
    for _ in range(15):
        members = ((means**2).sum(axis=1) - 2 * patterns @ means.T).argmin(axis=1)
        means = _means(patterns, members, means)
    for _ in range(OUTER):
        roots, before = np.linalg.cholesky(_covariances(patterns, members, means)), members
        whiteners = np.linalg.inv(roots)
        whitened = [patterns @ whitener.T for whitener in whiteners]
        volumes = 2 * np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
        for _ in range(INNER):
            centres = np.einsum("kij,kj->ki", whiteners, means)
            squares = [
                np.square(rows - c).sum(1) for rows, c in zip(whitened, centres, strict=True)
            ]
            members, last = (np.transpose(squares) + volumes).argmin(axis=1), members
            means = _means(patterns, members, means)
            if (members == last).all():
                break
        if (members == before).all():
            break
    return means, _covariances(patterns, members, means)


def model_classes(faces: Floats, others: Floats, random: np.random.Generator) -> dict[str, Floats]:
    """Return the `means`, leading `axes` and their `variances` of both classes' clusters."""
    fits = [elliptical_k_means(patterns, random) for patterns in (faces, others)]
    means, covariances = (np.concatenate(part) for part in zip(*fits, strict=True))
    variances, axes = np.linalg.eigh(covariances)
    axes = axes[..., -AXES:].swapaxes(1, 2).astype(np.float16)  # as they are stored
    return {"means": means, "axes": axes, "variances": variances[:, -AXES:]}


def distances(clusters: dict[str, Floats], patterns: Floats) -> Floats:
    """Return each pattern's distance in, and distance from, each cluster's leading eigenspace."""
    columns, energy = [], np.einsum("ij,ij->i", patterns, patterns)
    for mean, stored, variances in zip(
        *map(clusters.get, ("means", "axes", "variances")), strict=True
    ):
        axes = stored.astype(np.float32)
        along = np.square(patterns @ axes.T - axes @ mean)
        columns.append(0.5 * (along @ (1 / variances) + np.log(2 * np.pi * variances).sum()))
        columns.append(energy - 2 * (patterns @ mean) + mean @ mean - along.sum(axis=1))
    return np.column_stack(columns).astype(np.float32)
