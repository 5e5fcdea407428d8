"""One face followed over time."""

import math

from face_detection_situated.face import Face
from face_detection_situated.frame import Frame

Pixel = tuple[float, float]
Rows = list[list[float]]  # a pose. For so few numbers plain Python is several times NumPy's speed

VELOCITY_MEMORY = 0.12  # seconds
STEADY = 0.1  # the cost of believing the image's motion over the pose


class Track:
    """A face's last sighting, and two guesses at where it is now.

    One guess moves the face by the camera's pose and then by its own velocity. The other continues
    its motion in the image, and holds when the pose is missing, late or has jumped.
    """

    def __init__(self, name: str, face: Face, pose: Rows | None, stamp: float) -> None:
        self.id = name
        self._drift: Pixel | None = None  # pixels a second, in the image
        self._own: Pixel | None = None  # the same, less the camera's part
        self._remember(face, pose, stamp)

    def _remember(self, face: Face, pose: Rows | None, stamp: float) -> None:
        self.face, self.stamp = face, stamp
        self.guesses = [face.centre]
        self._still: Pixel | None = None
        self._point = None
        if pose and face.position is not None:
            x, y, z = face.position.tolist()
            self._point = [a * x + b * y + c * z + d for a, b, c, d in pose]

    def predict(self, frame: Frame, pose: Rows | None, stamp: float) -> None:
        """Set `guesses` for this frame, the more trusted one first."""
        elapsed = stamp - self.stamp
        # How many pixels off a guess can be: a person's swerve, plus a late pose.
        size = math.sqrt(self.face.box[2] * self.face.box[3])
        turn = 0.12 * (frame.camera.fx if frame.camera else frame.image.shape[1])
        self._reach = size * (1 + min(8 * elapsed, 3)) + turn * min(0.5 + 5 * elapsed, 1)
        self.guesses = [_moved(self.face.centre, self._drift, elapsed)]
        self._still = None
        if self._point and pose and (camera := frame.camera):
            u, v, w, _ = (at - row[3] for at, row in zip(self._point, pose, strict=True))
            x, y, z, _ = (a * u + b * v + c * w for a, b, c, _ in zip(*pose, strict=True))
            if z > 0.05:
                if camera.is_pinhole:
                    x, y = camera.fx * x / z + camera.cx, camera.fy * y / z + camera.cy
                else:
                    x, y = camera.project((x, y, z))[0].tolist()
                self._still = x + 0.5, y + 0.5
                self.guesses.insert(0, _moved(self._still, self._own, elapsed))

    def cost(self, face: Face, stamp: float) -> float:
        """Return how unlike this track `face` is. Above 1 it is somebody else."""
        old = self.face
        centre, guesses = face.centre, self.guesses
        by_pose, by_image = math.dist(centre, guesses[0]), math.dist(centre, guesses[-1])
        if by_pose > self._reach and by_image > self._reach:
            return math.inf
        steady = (by_image / self._reach) ** 2 + STEADY * (stamp - self.stamp)
        cost = min((by_pose / self._reach) ** 2, steady)
        growth = math.log(face.box[2] * face.box[3] / (old.box[2] * old.box[3])) / 2
        cost += (growth / (0.7 + stamp - self.stamp)) ** 2
        if face.position is not None and old.position is not None:
            assert face.covariance is not None and old.covariance is not None
            variance = face.covariance.item(8) + old.covariance.item(8)
            allowed = 36 * variance + (0.8 + 3 * (stamp - self.stamp)) ** 2
            cost += min(0.5, (face.position.item(2) - old.position.item(2)) ** 2 / allowed)
        return cost

    def correct(self, face: Face, pose: Rows | None, stamp: float) -> None:
        """Take `face` as this track's new sighting."""
        elapsed = stamp - self.stamp
        self._drift = _blend(self._drift, self.face.centre, face.centre, elapsed)
        if self._still is not None:
            misses = [math.dist(face.centre, guess) for guess in self.guesses]
            pose_agrees = misses[0] < misses[1] + face.box[2] / 2
            if pose_agrees:
                self._own = _blend(self._own, self._still, face.centre, elapsed)
        self._remember(face, pose, stamp)


def _moved(pixel: Pixel, velocity: Pixel | None, seconds: float) -> Pixel:
    x, y = velocity or (0, 0)
    return pixel[0] + x * seconds, pixel[1] + y * seconds


def _blend(velocity: Pixel | None, start: Pixel, end: Pixel, seconds: float) -> Pixel:
    """Return `velocity` drawn towards that of a move from `start` to `end`."""
    share = 1 - math.exp(-seconds / (VELOCITY_MEMORY if velocity else VELOCITY_MEMORY / 4))
    x, y = velocity or (0, 0)
    return (
        x + share * ((end[0] - start[0]) / seconds - x),
        y + share * ((end[1] - start[1]) / seconds - y),
    )
