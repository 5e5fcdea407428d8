"""The camera's place on the robot, as far as the observations of the floor determine it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Doubles, Mask
from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.estimates import Estimate, jacobian_of, least_squares
from face_detection_situated.calibration.extrinsics.model import (
    LENGTHS,
    NAMES,
    PAN_ZERO,
    YAW,
    MountModel,
)
from face_detection_situated.calibration.extrinsics.observations import (
    FloorObservation,
    Placement,
    angle_between,
)
from face_detection_situated.calibration.targets.board import Board
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.geometry.poses import Pose

_IS_LENGTH = np.array([name in LENGTHS for name in NAMES])
LIMITS = np.where(_IS_LENGTH, 0.02, math.radians(1))  # a wider margin than this is undetermined
DOUBTS = LIMITS  # the standard deviation of TF's error in what is not fitted
LOOSE = np.where(np.arange(len(NAMES)) < 3, 100, 10 * LIMITS)  # keeps the first fit well posed
FLOOR, HEAD = (0, 1, 2), (7, 8, 9)
STRAY, SLIGHT = 6.0, 0.004  # standard deviations; metres or radians that are never stray
GROSS_LENGTH, GROSS_ANGLE = 0.15, math.radians(12)

_DRIVE = "drive straight for half a metre with the board in view"
_PAN = "pan the head by 20 degrees each way with the board in view"
_TILT = "tilt the head through 25 degrees or more with the board in view"
_TURN = "turn the base by 20 degrees each way with the board in view"
WITH_HEAD = {"pan_zero": _DRIVE, "forward": _PAN, "left": _PAN, "yaw": _TILT, "above": _TILT}
WITHOUT_HEAD = {"yaw": _DRIVE, "forward": _TURN, "left": _TURN}


@dataclass(frozen=True, eq=False)
class Mount:
    """The result of calibrating a mount. Lengths are in metres, and angles in radians.

    Attributes:
        estimates: What the views determine, with the head as it is in `placement`.
        believed: What TF says of the same quantities; empty without TF.
        undetermined: The quantities that stay as TF has them, each with what would determine it.
        pose: The optical frame's pose in the floor frame, with the head as it is in `placement`.
        placement: TF's account of the view in which the camera looked most nearly ahead.
        head: The correction to the head's place, in the floor frame.
        correction: The correction to the camera's place, in its optical frame.
        observations: Those that were used.
        dropped: The name of each that was not, and why.
        notes: What would make the result better.
    """

    estimates: dict[str, Estimate]
    believed: dict[str, float]
    undetermined: dict[str, str]
    pose: Pose
    placement: Placement | None
    head: Pose
    correction: Pose
    observations: list[FloorObservation]
    dropped: list[tuple[str, str]]
    notes: list[str]

    @property
    def ground(self) -> Ground:
        """The floor, as the camera sees it."""
        return Ground.from_pose(self.pose)

    @property
    def tf_error(self) -> tuple[float, float] | None:
        """How far TF's camera is from the measured one, in metres and in radians."""
        if self.placement is None:
            return None
        believed = self.placement.camera
        return math.dist(believed[:3, 3], self.pose[:3, 3]), angle_between(believed, self.pose)

    def corrected(self, camera: Pose) -> Pose:
        """Return the true pose in the floor frame, for any pose that the present TF gives."""
        return np.asarray(self.head @ camera @ self.correction)


class _Fit:
    """Generalised least squares on those of a model's errors that are in `rows`."""

    def __init__(self, model: MountModel, values: Doubles, rows: Mask) -> None:
        self.model, self._rows, self.values = model, rows, values
        self._whiten = np.linalg.inv(np.linalg.cholesky(model.covariance(values)[rows][:, rows]))

    def errors(self, values: Doubles) -> Doubles:
        return np.asarray(self._whiten @ self.model.errors(values)[self._rows])

    def solve(self, free: Sequence[int], prior: Doubles | None = None) -> Doubles:
        """Return the best values, with those that are not `free` at zero."""
        spread = np.eye(len(NAMES))[:, list(free)]
        pull = 0 if prior is None else 1 / prior

        def errors(some: Doubles) -> Doubles:
            return np.append(self.errors(spread @ some), pull * (spread @ some))

        return np.asarray(spread @ least_squares(errors, self.values @ spread)[0])

    def stray(self, free: Sequence[int]) -> int | None:
        """Return the observation or the pair, counted in that order, that the others contradict.

        One stray can hide another, so up to a third are set aside in turn, and each is judged by
        the scatter of what then remains.
        """
        jacobian = jacobian_of(self.errors, self.values)[:, free]
        fitted = jacobian @ np.linalg.solve(
            jacobian.T @ jacobian + np.diag(LOOSE[free] ** -2), jacobian.T
        )
        weights = self._whiten.T @ (np.eye(len(jacobian)) - fitted) @ self._whiten
        errors = self.model.errors(self.values)[self._rows]
        blocks, freedom = np.arange(len(errors)).reshape(-1, 3), len(errors) - np.trace(fitted)
        ridge, order, gains = 1e-9 * np.abs(weights).max() * np.eye(3), list[int](), [0.0]
        while len(order) < len(blocks) // 3 and freedom - 3 * len(order) > 5.5:
            pulls = (weights @ errors).reshape(-1, 3, 1)
            inverses = np.linalg.inv(weights[blocks[..., None], blocks[:, None]] + ridge)
            gaps = inverses @ pulls
            gain = (gaps * pulls).sum(axis=(1, 2)) * (np.abs(gaps).max(axis=(1, 2)) > SLIGHT)
            if not gain[worst := int(gain.argmax())] > 0:
                break
            order.append(worst)
            gains.append(gain[worst])
            side = weights[:, blocks[worst]]
            weights = weights - side @ inverses[worst] @ side.T
        scatter = max(float(errors @ weights @ errors) / max(freedom - 3 * len(order), 1), 1)
        if max(gains) > STRAY**2 * scatter:
            return int(np.flatnonzero(self._rows[::3])[order[0]])
        return None


def _agreeing(
    observations: Sequence[FloorObservation], model: MountModel
) -> tuple[list[FloorObservation], Doubles]:
    """Return the largest group that sees about the same floor, and the values that it suggests."""
    starts = np.array([model.start(observation) for observation in observations])
    gaps = np.abs(starts[:, None, :3] - starts[:, :3])
    gaps[..., 2] = math.pi - np.abs(gaps[..., 2] % math.tau - math.pi)
    gaps[..., 2] *= np.hypot(
        *np.array([observation.ground.up[:2] for observation in observations]).T
    )
    distances = (gaps / (GROSS_LENGTH, GROSS_ANGLE, GROSS_ANGLE)).max(axis=2)
    middle = np.minimum(distances, 1).sum(axis=1).argmin()
    return [s for s, d in zip(observations, distances[middle], strict=True) if d < 1], starts[
        middle
    ]


def _robust_fit(
    given: Sequence[FloorObservation], board: Board, thickness: float
) -> tuple[_Fit, list[int]]:
    """Return a loose fit of all that may be unknown, without the stray observations and pairs."""
    period = math.pi / (2 if np.ptp(np.ptp(board.grid, axis=0)) == 0 else 1)
    observations, values = _agreeing(given, MountModel(given, thickness, period))
    while 2 * len(observations) > len(given):
        model = MountModel(observations, thickness, period)
        free = [i for i in range(len(NAMES)) if model.has_head or i not in {PAN_ZERO, *HEAD}]
        gross = np.abs(model.errors(values).reshape(-1, 3)) > (0.5, 0.5, 2 * GROSS_ANGLE)
        inliers = ~gross.any(axis=1) | (np.arange(len(gross)) < len(observations))
        while True:
            for _ in range(2):  # the covariance depends a little on the values
                fit = _Fit(model, values, np.repeat(inliers, 3))
                values = fit.values = fit.solve(free, LOOSE)
            if (stray := fit.stray(free)) is None:
                return fit, free
            if stray < len(observations):
                observations = [s for index, s in enumerate(observations) if index != stray]
                break
            inliers[stray] = False
    raise InputError(
        "the views disagree about the floor; lay the board flat on it, check the lens's "
        "calibration, and either keep the camera still or give its poses by TF"
    )


def fit_mount(
    observations: Sequence[FloorObservation], board: Board, thickness: float = 0
) -> Mount:
    """Return the mount that observations give. They are in the order in which they were made."""
    fit, unknown = _robust_fit(observations, board, thickness)
    model, errors = fit.model, fit.errors(fit.values)
    jacobian = jacobian_of(fit.errors, fit.values)
    # If the observations scatter more than they should, every interval widens with them.
    jacobian /= math.sqrt(max(float(errors @ errors) / max(len(errors) - len(unknown), 3), 1))

    def margins(free: list[int]) -> Doubles:
        normal = jacobian[:, free].T @ jacobian[:, free] + np.diag(LOOSE[free] ** -2 / 100)
        return np.asarray(1.96 * np.sqrt(np.diag(np.linalg.inv(normal))))

    free: list[int] = list(FLOOR)
    for index in unknown[len(FLOOR) :]:
        allowed = np.maximum(LIMITS[[*free, index]], np.append(1.2 * margins(free), 0))
        if (margins([*free, index]) < allowed).all():
            free.append(index)
    # The head's own place is changed only on clear evidence.
    values, doubts, determined = fit.solve(free), DOUBTS * np.isin(range(len(NAMES)), unknown), free
    for index, margin in zip(determined, margins(determined), strict=True):
        if index in HEAD and abs(values[index]) < max(1.5 * margin, LIMITS[index] / 10):
            free, doubts[index] = (
                [i for i in free if i != index],
                math.hypot(margin / 2, values[index]),
            )
    values, doubts[free] = fit.solve(free), 0
    if PAN_ZERO in free and YAW not in free:  # then the zero is where the camera itself looks ahead
        doubts[[YAW, HEAD[2]]] = 0

    solver = np.eye(len(NAMES))[:, free] @ np.linalg.pinv(jacobian[:, free])
    sources = np.hstack([solver, (solver @ jacobian - np.eye(len(NAMES))) * doubts])
    spreads = 1.96 * np.linalg.norm(jacobian_of(model.quantities, values) @ sources, axis=1)

    names, placement = (*NAMES, "above"), model.reference.placement
    possible = {NAMES[index] for index in unknown}
    known = {NAMES[index] for index in free}
    if placement is not None and placement.tilt is not None:
        possible.add("above")
        known |= {"above"} if HEAD[0] in determined else set()
    advice = WITH_HEAD if model.has_head else WITHOUT_HEAD
    if placement is None or placement.base is None:
        needy = [name for name, text in advice.items() if text in {_DRIVE, _TURN}]
        advice = advice | {name: f"give odometry by TF, and {advice[name]}" for name in needy}
    head, correction = model.corrections(values)
    found, believed = model.quantities(values), model.quantities(0 * values)
    return Mount(
        {
            n: Estimate(float(found[i]), float(spreads[i]))
            for i, n in enumerate(names)
            if n in known
        },
        {n: float(believed[i]) for i, n in enumerate(names) if n in known and placement},
        {name: text for name, text in advice.items() if name in possible - known},
        head @ model.reference.camera @ correction,
        placement,
        head,
        correction,
        list(model.observations),
        [(s.name, "at odds with the others") for s in observations if s not in model.observations],
        [],
    )
