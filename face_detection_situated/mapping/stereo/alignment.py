"""Correcting the views' poses from the tracked corners: a small bundle adjustment.

A turn of the camera looks almost like a change in every depth, and only the image's corners tell
them apart. So the measured poses stay in the sum, and what remains unknown is reported.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.mapping.stereo.tracks import MIN_TRACKS
from face_detection_situated.mapping.stereo.views import View

PLAY = math.radians(0.3)  # each pose's own error in rotation, until the tracks have shown it
MIN_PLAY = math.radians(0.01)
TURN_ERROR = 0.02  # of the angle through which the path bends, which odometry had to measure
LENS_ERROR = 0.15  # pixels by which a calibration may misplace a corner of the farthest view
SLIP = 0.01  # each position's own error, as a share of its baseline
TRACK_FLOOR = 0.03  # pixels
ALIKE = 4.0  # so many tracks share one error, and count as one
ROUNDS = 6


@dataclass(frozen=True)
class Alignment:
    """The corrected views, and the standard deviation that all inverse depths have in common."""

    views: list[View]
    offset_sigma: float


def _cross(vectors: Doubles) -> Doubles:
    """Return the matrices that take a small turn to its effect on each vector."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    entries: Doubles = np.stack([0 * x, z, -y, -z, 0 * x, x, y, -x, 0 * x], -1)
    return entries.reshape(*vectors.shape, 3)


def _progress(shifts: Doubles) -> Doubles:
    """Return how far along the path each view is, with 1 for the last."""
    return np.asarray(shifts @ shifts[-1] / (shifts[-1] @ shifts[-1]))


def _bend(shifts: Doubles) -> float:
    """Return the radians through which the path turns between the reference and the last view."""
    along = _progress(shifts)
    basis = np.column_stack([along, along**2])
    if len(shifts) < 2 or np.linalg.cond(basis) > 100:
        return 0.0
    heading, curve = np.linalg.lstsq(basis, shifts, rcond=None)[0]
    return min(
        2 * float(np.linalg.norm(np.cross(heading, curve)) / (heading @ heading + 1e-12)), 1.5
    )


def _play(shifts: Doubles, turns: Doubles) -> float:
    """Return the size of the poses' errors, by those that no change of depth could mimic."""
    along, errors = np.append(_progress(shifts), 0), np.vstack([turns, np.zeros(3)])
    along, errors = along - along.mean(), errors - errors.mean(axis=0)
    axis = np.cross(shifts[-1], (0, 0, 1))
    axis /= np.linalg.norm(axis) + 1e-12
    errors -= np.outer(along, axis) * (along @ errors @ axis) / (along @ along)
    about_all = (errors**2).sum() / (3 * len(turns) - 1)
    about_axis = ((errors @ axis) ** 2).sum() / max(len(turns) - 1, 1)
    # A few samples may well fall short of their true spread.
    return max(math.sqrt(max(about_all, about_axis) * (1 + 4 / len(turns))), MIN_PLAY)


def _prior(shifts: Doubles, play: float) -> Doubles:
    """Return the inverse covariance of each view's turn and shift, then of the lens's errors."""
    count, along = len(shifts), _progress(shifts)
    turns = play**2 * np.eye(count) + (TURN_ERROR * _bend(shifts)) ** 2 * np.outer(along, along)
    own = np.diag((SLIP * np.linalg.norm(shifts, axis=1) + 3e-4) ** 2)
    # The reference's own error turns every view, and every shift, together.
    shared = np.concatenate([np.tile(np.eye(3), (count, 1, 1)), -_cross(shifts)], 1).reshape(-1, 3)
    apart = np.kron(turns, np.diag([1, 1, 1, 0, 0, 0])) + np.kron(own, np.diag([0, 0, 0, 1, 1, 1]))
    covariance = np.eye(6 * count + 3)
    covariance[:-3, :-3] = apart + play**2 * shared @ shared.T
    return np.asarray(np.linalg.inv(covariance), float)


def _lens_errors(rays: Doubles, shifts: Doubles, lens: Camera) -> Doubles:
    """Return three smooth ways (views, corners, 2, 3) for tracks to stray from their lines."""
    x, y = (rays[:, :2] * (lens.fx, lens.fy) / (lens.width / 2, lens.height / 2)).T
    across = np.cross(shifts, (0, 0, 1))[:, :2] / np.linalg.norm(shifts[-1]) * LENS_ERROR / lens.fx
    return np.asarray(across[:, None, :, None] * np.column_stack([x * y, x * x, y * y])[:, None])


def _linearise(
    rays: Doubles, inverse: Doubles, shifts: Doubles, change: Doubles
) -> tuple[Doubles, Doubles, Doubles]:
    """Return each corner in each view, with its derivatives by the view and by inverse depth."""
    turns = np.array([cv2.Rodrigues(turn)[0] for turn in change[:, :3].copy()])
    moved = shifts + change[:, 3:]
    points = (rays + inverse[:, None] * moved[:, None]) @ turns.transpose(0, 2, 1)
    nearness = 1 / np.maximum(points[..., 2:], 0.1)
    seen = points[..., :2] * nearness
    lens = np.zeros((*seen.shape, 3))
    lens[..., 0, 0] = lens[..., 1, 1] = nearness[..., 0]
    lens[..., 2] = -seen * nearness
    by_view = np.concatenate([lens @ _cross(points), lens * inverse[:, None, None]], axis=-1)
    return seen, by_view, np.einsum("vnij,vj->vni", lens, moved)


def align(views: Sequence[View], corners: Doubles, found: Doubles, lens: Camera) -> Alignment:
    """Return the views, which come nearest first, with the poses that best explain the tracks."""
    shifts, count = np.array([view.shift for view in views]), len(views)
    tracked = np.isfinite(found[..., 0])
    used = tracked.any(axis=0)
    if used.sum() < MIN_TRACKS:
        return Alignment(list(views), PLAY / views[-1].baseline)
    centre, focal = (lens.cx, lens.cy), (lens.fx, lens.fy)
    rays = np.column_stack([(corners[used] - centre) / focal, np.ones(used.sum())])
    measured, tracked = np.nan_to_num((found[:, used] - centre) / focal), tracked[:, used]
    inverse, unknowns = np.zeros(len(rays)), np.zeros(6 * count + 3)
    change, by_lens = unknowns[:-3].reshape(count, 6), _lens_errors(rays, shifts, lens)
    places = [[*range(6 * view, 6 * view + 6), -3, -2, -1] for view in range(count)]
    prior = _prior(shifts, PLAY)
    for step in range(ROUNDS):
        if step == ROUNDS - 2:
            prior = _prior(shifts, _play(shifts, change[:, :3]))
        seen, by_view, by_depth = _linearise(rays, inverse, shifts, change)
        misses = measured - seen - by_lens @ unknowns[-3:]
        squares = (misses**2).sum(axis=2)
        scatter = max(np.median(squares[tracked]), (TRACK_FLOOR / lens.fx) ** 2)
        weights = tracked / (1 + bool(step) * squares / (4 * scatter)) ** 2 / (scatter * ALIKE)
        sharpness = np.einsum("vn,vni->n", weights, by_depth**2) + 0.01
        pull = np.einsum("vn,vni->n", weights, by_depth * misses)
        normal, gradient = prior.copy(), -prior @ unknowns
        coupling = np.zeros((len(rays), len(unknowns)))
        for view, place in enumerate(places):
            jacobian = np.concatenate([by_view[view], by_lens[view]], axis=-1)
            weighted = jacobian * weights[view, :, None, None]
            normal[np.ix_(place, place)] += weighted.reshape(-1, 9).T @ jacobian.reshape(-1, 9)
            gradient[place] += misses[view].ravel() @ weighted.reshape(-1, 9)
            coupling[:, place] += np.einsum("nij,ni->nj", weighted, by_depth[view])
        # The depths are eliminated. einsum, because a matrix product would wake BLAS's threads.
        effects = coupling / sharpness[:, None]
        normal -= np.einsum("ni,nj->ij", effects, coupling)
        update = np.linalg.solve(normal, gradient - pull @ effects) * bool(step)
        unknowns += update
        inverse += (pull - coupling @ update) / sharpness

    effect = effects.mean(axis=0) * [*[1, 1, 1, 0, 0, 0] * count, 0, 0, 0]  # scale comes later
    corrected = [
        replace(view, rotation=view.rotation @ cv2.Rodrigues(turn)[0], shift=view.shift + moved)
        for view, turn, moved in zip(views, change[:, :3].copy(), change[:, 3:], strict=True)
    ]
    return Alignment(corrected, math.sqrt(effect @ np.linalg.solve(normal, effect)))
