"""Correcting the views' poses and shutters from the tracked corners: a small bundle adjustment.

A turn of the camera looks almost like a change in every depth, and a turn during a frame's readout
like a slope. Only the image's corners tell them apart. So the measured poses stay in the sum, and
what remains unknown is reported.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from face_detection_situated.base.arrays import Doubles, Mask
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.mapping.stereo import priors
from face_detection_situated.mapping.stereo.common_error import CommonError
from face_detection_situated.mapping.stereo.tracks import MIN_TRACKS, Tracks
from face_detection_situated.mapping.stereo.views import View
from face_detection_situated.mapping.stereo.warps import Warp, rotation_jacobian

UNTRACKED_PLAY = math.radians(0.3)  # each pose's error in rotation, if there are no tracks to show
LENS_ERROR = 0.15  # pixels by which a calibration may misplace a corner of the farthest view
# The fit keeps to that small error, so that the tracks still correct the poses. What is reported
# allows for more: so many times that error, and so many times the fitted one.
LENS_ALLOWANCE, LENS_DOUBT = 2.0, 2.0
MIN_SCATTER = 0.03  # pixels
OUTLIER = 2.0  # a track that misses by this many times the scatter has a quarter of the weight
MAX_INVERSE_DEPTH = 10.0  # 1 / m; the standard deviation of a corner's that no view determines
MIN_FORWARD = 0.1  # keeps a wild point in front of the camera
ROUNDS = 6
LEARNING_FROM = 2  # the round from which the fit is close enough to judge the errors' sizes by


@dataclass(frozen=True)
class Alignment:
    """The corrected views, and what is known of their errors.

    Attributes:
        views: With the poses that best explain the tracks.
        warps: The reference's, then each view's.
        skew: The pixels by which a typical frame's first and last rows are out of step.
        scatter: The pixels by which a typical track misses, weighted by the squared baselines.
        common_error: What the corrections leave uncertain in the inverse depths.
    """

    views: list[View]
    warps: list[Warp]
    skew: float
    scatter: float
    common_error: CommonError


def _cross(vectors: Doubles) -> Doubles:
    """Return the matrices that take a small turn to its effect on each vector."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    entries: Doubles = np.stack([0 * x, z, -y, -z, 0 * x, x, y, -x, 0 * x], -1)
    return entries.reshape(*vectors.shape, 3)


def _rotation(turn: Doubles) -> Doubles:
    return np.asarray(cv2.Rodrigues(turn)[0], float)


def _lens_errors(points: Doubles, shifts: Doubles, lens: Camera) -> Doubles:
    """Return three smooth ways (views, corners, 2, 3) for tracks to stray from their lines."""
    x, y = (points * (lens.fx, lens.fy) / (lens.width / 2, lens.height / 2)).T
    across = np.cross(shifts, (0, 0, 1))[:, :2] / np.linalg.norm(shifts[-1]) * LENS_ERROR / lens.fx
    return np.asarray(across[:, None, :, None] * np.column_stack([x * y, x * x, y * y])[:, None])


class _Bundle:
    """The unknowns, each corner's inverse depth, and the tracks that they are to explain."""

    def __init__(self, views: Sequence[View], tracks: Tracks, lens: Camera) -> None:
        self._views, self._lens = views, lens
        shifts, used = np.array([view.shift for view in views]), tracks.tracked.any(axis=0)
        self.corners, self.tracked = tracks.corners[used], tracks.tracked[:, used]
        self._found = np.nan_to_num(tracks.found[:, used])
        self._progress = priors.progress(shifts)
        self._by_lever = np.array([view.rotation.T for view in views]) - np.eye(3)
        self._by_lens = _lens_errors(self.corners, shifts, lens)
        self.unknowns = np.zeros(priors.PER_FRAME * (len(views) + 1) + priors.SHARED)
        self.inverse = np.zeros(len(self.corners))

    def warps(self) -> list[Warp]:
        """Return each frame's warp, the reference's first."""
        frames, shared = priors.split(self.unknowns)
        delay, intrinsics = shared[priors.SHARED_DELAY].item(), shared[priors.SHARED_INTRINSICS]
        return [Warp(self._lens, spin, delay, intrinsics) for spin in frames[:, priors.FRAME_SPIN]]

    def views(self) -> list[View]:
        """Return the views with their corrected poses."""
        frames, shared = priors.split(self.unknowns)
        turns = frames[:, priors.TURN] + shared[priors.SHARED_MOUNT]
        turns[1:] += np.outer(self._progress, shared[priors.SHARED_DRIFT])
        own, moves = _rotation(turns[0]), frames[1:, priors.SHIFT] - frames[0, priors.SHIFT]
        moves += self._by_lever @ shared[priors.SHARED_LEVER]
        return [
            replace(
                view,
                rotation=_rotation(turn) @ view.rotation @ own.T,
                shift=own @ (view.shift + move),
            )
            for view, turn, move in zip(self._views, turns[1:], moves, strict=True)
        ]

    def linearise(self) -> tuple[Doubles, Doubles, Doubles]:
        """Return the residuals (views, corners, 2), and their Jacobians by unknowns and by depth.

        A view's unknowns are the reference's, its own and the shared ones, in that order.
        """
        own_warp, *warps = self.warps()
        ideal = own_warp.undo(self.corners)
        rays = np.column_stack([ideal, np.ones(len(ideal))])
        own_jacobians, by_own_turn = own_warp.jacobians(ideal), -_cross(rays)
        lens_error = priors.split(self.unknowns)[1][priors.SHARED_LENS]
        predicted, by_unknowns, by_depth = [], [], []
        for view, warp, along, by_lens, by_lever in zip(
            self.views(), warps, self._progress, self._by_lens, self._by_lever, strict=True
        ):
            points = (rays + self.inverse[:, None] * view.shift) @ view.rotation.T
            forward = np.maximum(points[:, 2:], MIN_FORWARD)
            seen = points[:, :2] / forward
            by_ray = (view.rotation[:2] - seen[..., None] * view.rotation[2]) / forward[..., None]
            own_spin, own_delay, own_intrinsics = (-by_ray[..., :2] @ j for j in own_jacobians)
            spin, delay, intrinsics = warp.jacobians(seen)
            own_turn, turn = by_ray @ by_own_turn, rotation_jacobian(seen)
            shift = by_ray * self.inverse[:, None, None]
            columns = [own_turn, -shift, own_spin, turn, shift, spin]
            columns += [own_delay + delay, own_intrinsics + intrinsics]
            columns += [own_turn + turn, shift @ by_lever, along * turn, by_lens]
            predicted.append(warp.apply(seen) + by_lens @ lens_error)
            by_unknowns.append(np.concatenate(columns, axis=-1))
            by_depth.append(by_ray @ view.shift)
        return self._found - predicted, np.array(by_unknowns), np.array(by_depth)


def _scatters(squares: Doubles, tracked: Mask, lens: Camera) -> Doubles:
    """Return each view's median squared residual. A blurred view's is larger, and weighs less."""
    overall = max(np.median(squares[tracked]), (MIN_SCATTER / lens.fx) ** 2)
    own = [
        np.median(row[on]) if on.sum() >= MIN_TRACKS else 0
        for row, on in zip(squares, tracked, strict=True)
    ]
    return np.asarray(np.maximum(own, overall))


def _normal_equations(
    residuals: Doubles, jacobians: Doubles, by_depth: Doubles, weights: Doubles, count: int
) -> tuple[Doubles, Doubles, Doubles]:
    """Return the unknowns' normal matrix and gradient, and their coupling with each depth."""
    frames, shared = priors.split(np.arange(count))
    normal, gradient = np.zeros((count, count)), np.zeros(count)
    coupling = np.zeros((weights.shape[1], count))
    for view, jacobian in enumerate(jacobians):
        place = np.concatenate([frames[0], frames[view + 1], shared])
        weighted = jacobian * weights[view, :, None, None]
        # einsum, because a matrix product of this size would wake BLAS's threads.
        normal[np.ix_(place, place)] += np.einsum("nij,nik->jk", weighted, jacobian)
        gradient[place] += np.einsum("nij,ni->j", weighted, residuals[view])
        coupling[:, place] += np.einsum("nij,ni->nj", weighted, by_depth[view])
    return normal, gradient, coupling


def align(views: Sequence[View], tracks: Tracks, lens: Camera, *, moving: bool) -> Alignment:
    """Return the views, which come nearest first, corrected. `moving` is as for `Prior`."""
    bundle, shifts = _Bundle(views, tracks, lens), np.array([view.shift for view in views])
    if len(bundle.corners) < MIN_TRACKS:
        offset = CommonError.offset(UNTRACKED_PLAY / views[-1].baseline)
        return Alignment(list(views), bundle.warps(), 0, 0, offset)
    prior = priors.Prior(shifts, moving=moving)
    for step in range(ROUNDS):
        residuals, jacobians, by_depth = bundle.linearise()
        squares = (residuals**2).sum(axis=2)
        scatters = _scatters(squares, bundle.tracked, lens)[:, None]
        weights = bundle.tracked / (scatters * tracks.per_error)
        if step:
            weights /= (1 + squares / (OUTLIER**2 * scatters)) ** 2
        information = np.einsum("vn,vni->n", weights, by_depth**2) + MAX_INVERSE_DEPTH**-2
        depth_steps = np.einsum("vn,vni->n", weights, by_depth * residuals) / information
        if not step:  # the first round only finds the depths
            bundle.inverse += depth_steps
            continue
        normal, gradient, coupling = _normal_equations(
            residuals, jacobians, by_depth, weights, len(bundle.unknowns)
        )
        # The Schur complement eliminates the depths.
        effects = coupling / information[:, None]
        normal -= np.einsum("ni,nj->ij", effects, coupling)
        gradient += normal @ bundle.unknowns - depth_steps @ coupling
        if step >= LEARNING_FROM:
            prior.learn(normal, gradient)
        unknowns, covariance = prior.posterior(normal, gradient)
        bundle.inverse += depth_steps - effects @ (unknowns - bundle.unknowns)
        bundle.unknowns = unknowns

    # If the lens error is larger than fitted, the poses have absorbed the rest of it.
    lens_errors = priors.split(np.arange(len(unknowns)))[1][priors.SHARED_LENS]
    by_lens, fitted = covariance[:, lens_errors], unknowns[lens_errors]
    further = LENS_ALLOWANCE**2 * np.eye(3) + LENS_DOUBT**2 * np.outer(fitted, fitted)
    covariance += by_lens @ further @ by_lens.T
    common = CommonError.fitted(bundle.corners, bundle.inverse, information, effects, covariance)
    spins = priors.split(unknowns)[0][:, priors.FRAME_SPIN]
    skew = lens.fx * math.sqrt(spins.var(axis=0).sum())
    scatter = lens.fx * math.sqrt(np.average(scatters[:, 0], weights=(shifts**2).sum(axis=1)))
    return Alignment(bundle.views(), bundle.warps(), skew, scatter, common)
