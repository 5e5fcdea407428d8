"""The joints' goals for a target: led by its motion and the base's, and still in a dead band."""

import math
from collections.abc import Sequence

from face_detection_situated.geometry.poses import transform_point
from face_detection_situated.motion.following.neck import Neck, reach
from face_detection_situated.motion.following.surroundings import Surroundings, Target
from face_detection_situated.motion.servo import Goal

# In seconds. Motion is measured over a span for which TF has arrived. That ends at the newest
# image, or without a recent one a moment ago.
SPAN, MAX_IMAGE_AGE, TF_DELAY = 0.15, 0.3, 0.06
COAST = 1.0  # for which a face that is not seen is taken to keep its velocity
SETTLE = 0.6  # for which the aim must stay within half of the dead band, for the head to rest

MIN_DISTANCE = 0.25  # metres from the pan joint; a nearer target has no steady direction


class Aimer:
    """Works from the fixed frame, so the head's own motion and the camera's delay cancel."""

    def __init__(self, world: Surroundings, neck: Neck, mount: str) -> None:
        self._world, self._neck, self._mount = world, neck, mount
        self._pivot = neck.pan_frame[:3, 3].tolist()

    def goals(self, target: Target, pan: float, now: float, lead: float) -> list[Goal] | None:
        """Return where each joint should be `lead` seconds from now; None if that has no answer."""
        end = self._world.faces_stamp
        if not 0 <= now - end < MAX_IMAGE_AGE:
            end = now - TF_DELAY
        late = self._angles(target, end, now, pan)
        early = late and self._angles(target, end - SPAN, now, late[0])
        if not (late and early):
            return None
        goals = []
        for joint, first, last in zip(self._neck.joints, early, late, strict=True):
            speed, (low, high) = math.remainder(last - first, math.tau) / SPAN, reach(joint)
            position = last + speed * (now + lead - end)
            inside = low <= position <= high
            goals.append(Goal(position, speed) if inside else Goal(min(max(position, low), high)))
        return goals

    def _angles(self, target: Target, time: float, now: float, pan: float) -> list[float] | None:
        coasting = now - target.stamp < COAST
        age = time - target.stamp if coasting else COAST
        place = [p + v * age for p, v in zip(target.position, target.velocity, strict=True)]
        pose = self._world.pose(self._mount, self._world.settings.fixed_frame, time)
        point = transform_point(pose.tolist(), place)
        return self._neck.aim(point, pan) if math.dist(point, self._pivot) > MIN_DISTANCE else None


class DeadBand:
    """Holds the head still until its goal leaves a band, and again once the goal has settled."""

    def __init__(self, positions: Sequence[float]) -> None:
        self._held: list[float] | None = list(positions)
        self._anchor, self._since = list(positions), -math.inf

    def release(self) -> None:
        """Note that the head has gone elsewhere."""
        self._held, self._anchor = None, []

    def filter(self, goals: list[Goal], width: float, now: float) -> list[Goal]:
        """Return the goals to go by."""
        positions = [goal.position for goal in goals]
        if self._held is not None and math.dist(positions, self._held) > width:
            self.release()
        if self._held is None:
            if not self._anchor or math.dist(positions, self._anchor) > width / 2:
                self._anchor, self._since = positions, now
            elif now - self._since > SETTLE:
                self._held = positions
        return goals if self._held is None else [Goal(position) for position in self._held]
