"""Looking round: the next view is the one that may show a face soonest."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from face_detection_situated.base.arrays import Doubles, Indices
from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.poses import Pose, transform
from face_detection_situated.motion.errors import MotionError
from face_detection_situated.motion.following.face_space import FaceSpace, face_space
from face_detection_situated.motion.following.neck import Neck
from face_detection_situated.motion.following.route import first_stop
from face_detection_situated.motion.following.surroundings import Surroundings, Target
from face_detection_situated.motion.following.views import View, Views

# Round after round, the share of the space or of the chance that makes a view worth a stop. The
# last corners take many views, so most rounds leave them out.
MIN_GAINS = (0.012, 0.0015, 0.012, 0.012)
SECOND_LOOK = 0.01  # of its chance that a place keeps once seen; so no view tilts more than it must
BESIDE, OPEN = 15, 0.5  # a view must show this share of the most space of any so many pans away
STRIDE = 3  # of the pans, one in so many is considered as a stop
MIN_IMAGES = 4  # of each view, for a slow camera; the tracker scans one in three
ARRIVED = 0.05  # radians from a view at which the dwell begins
SETTLING = 0.4  # seconds that a stop costs besides its travel and its dwell
OVERDUE = 2.0  # seconds past its time after which a view is taken as it is
FAR = 20.0  # metres to the point that keeps a view steady while the base moves
SAME_PLACE, NEARBY = 0.2, 1.0  # metres within which the space, and past views, still hold
MEMORY = 10.0  # seconds for which a view counts as recent when a search starts again
MAX_REMEMBERED = 64  # views


class _Look(NamedTuple):
    view: View
    pan_frame: Pose  # in the fixed frame
    time: float


class Search:
    """Works in rounds. Each covers the free space once, the likeliest parts first.

    Attributes:
        rounds: How many have been completed.
    """

    def __init__(self, world: Surroundings, neck: Neck, mount: str, now: float) -> None:
        """Refuse a head that cannot see any place where a face can be."""
        assert world.camera is not None
        self._world, self._neck, self._mount, self.rounds = world, neck, mount, 0
        self._views = Views(neck, world.camera, world.joints[neck.joints[0].name])
        self._looks: deque[_Look] = deque(maxlen=MAX_REMEMBERED)
        self._look: _Look | None = None
        self._target, self._arrived, self._due = Target((0, 0, 0)), math.inf, math.inf
        self._sampled: tuple[Doubles, object, object] | None = None
        pan_frame = self._refresh(now)
        cells = self._views.cells(self._space.points, pan_frame)
        if self._views.gains(cells, self._space.space).max() < min(MIN_GAINS):
            raise InputError(
                "there is nothing to search: within its limits the head sees no free place "
                "between min_face_height and max_face_height"
            )

    def target(self, angles: Sequence[float], now: float, lead: float) -> Target:
        """Return a far point in the view to take, going on to the next once it has been seen.

        The head will stay for another `lead` seconds, whatever it is told now.
        """
        world = self._world
        dwell = max(world.settings.dwell, MIN_IMAGES * world.faces_period)
        dwelt = now + lead >= self._arrived + dwell and world.faces_stamp >= self._arrived
        if self._look is not None and dwelt:
            self._looks.append(self._look._replace(time=now))
            self._unseen *= 1 - self._shown(self._look)
            self._look = None
        elif self._look is None and self._looks:
            self._forget(now - MEMORY)
        if self._look is None:
            self._choose(angles, now)
        return self._target

    def note_progress(self, left: float, now: float) -> None:
        """Take the radians that the head has still to turn."""
        if left < ARRIVED or now > self._due:
            self._arrived = min(self._arrived, now)

    def interrupt(self) -> None:
        """Give up the present view, since the head is wanted elsewhere."""
        self._look = None

    def _forget(self, before: float) -> None:
        while self._looks and self._looks[0].time < before:
            self._looks.popleft()
            self._sampled = None

    def _refresh(self, now: float) -> Pose:
        """Sample the space anew if what it rests on has changed. Return where the head now is."""
        world, neck, settings = self._world, self._neck, self._world.settings
        pan_frame = world.pose(settings.fixed_frame, self._mount, now) @ neck.pan_frame
        # Directions are taken from the point of the pan axis that is level with the camera.
        pan_frame[:3, 3] = eye = transform(pan_frame, (0, 0, neck.camera_at(0)[2, 3]))
        room, last = world.placed_room(now), self._sampled
        same = last and last[1] is room and last[2] == world.prior.revision
        if not (last and same and math.dist(last[0], eye) < SAME_PLACE):
            floor = world.pose(settings.fixed_frame, settings.floor_frame, now)[2, 3]
            self._space: FaceSpace = face_space(eye, floor, settings, room, world.prior)
            self._sampled = eye, room, world.prior.revision
            self._unseen = np.ones(len(self._space.points))
            for look in self._looks:
                if math.dist(look.pan_frame[:3, 3], eye) < NEARBY:
                    self._unseen *= 1 - self._shown(look)
        return pan_frame

    def _shown(self, look: _Look) -> Doubles:
        return self._views.shows(look.view, self._views.cells(self._space.points, look.pan_frame))

    def _step_times(self, starts: Doubles, ends: Doubles) -> Doubles:
        """Return the seconds to go from each row of pan and tilt to each, and to dwell there."""
        settings, times = self._world.settings, np.zeros((len(starts), len(ends)))
        for index, joint in enumerate(self._neck.joints):
            way, push = (
                np.abs(starts[:, index, None] - ends[:, index]),
                settings.max_turn_acceleration,
            )
            peak = np.clip(np.sqrt(way * push), 1e-6, min(settings.max_turn_speed, joint.max_speed))
            times = np.maximum(times, way / peak + peak / push)
        return times + SETTLING + settings.dwell

    def _next_view(self, cells: Indices, gains: Doubles, angles: Doubles) -> tuple[View, float]:
        """Return the first view of the best route, and the seconds that it will take."""
        views = self._views
        pans = sorted(
            {*range(0, len(views.pans), STRIDE), len(views.pans) - 1, gains.max(0).argmax()}
        )
        stops = [View(tilt, pan) for pan, tilt in zip(pans, gains[:, pans].argmax(0), strict=True)]
        stops = [stop for stop in stops if gains[stop]]
        places = np.array([(views.pans[pan], views.tilts[tilt]) for tilt, pan in stops])
        first = self._step_times(angles[None], places)[0]
        chance, shows = views.by_bearing(stops, cells, self._space.chance * self._unseen)
        best = first_stop(chance, shows, first, self._step_times(places, places))
        return stops[best], first[best]

    def _choose(self, angles: Sequence[float], now: float) -> None:
        pan_frame, views, settings = self._refresh(now), self._views, self._world.settings
        cells = views.cells(self._space.points, pan_frame)
        gains = self._worth(cells)
        for _ in MIN_GAINS:
            if gains.any():
                break
            self.rounds += 1
            self._looks.clear()
            self._unseen[:] = 1
            gains = self._worth(cells)
        if not gains.any():
            raise MotionError("there is nothing to search from here")
        view, seconds = self._next_view(cells, gains, np.array(angles))
        camera = self._neck.camera_at(views.tilts[view.tilt], views.pans[view.pan])
        mount = self._world.pose(settings.fixed_frame, self._mount, now)
        x, y, z = transform(mount @ self._neck.pan_frame @ camera, FAR * self._neck.centre).tolist()
        self._look, self._target = _Look(view, pan_frame, now), Target((x, y, z))
        self._arrived, self._due = math.inf, now + seconds + OVERDUE

    def _worth(self, cells: Indices) -> Doubles:
        """Return each view's chance of a face not yet seen, or 0 if it is not worth a stop."""
        gains, space, chance = self._views.gains, self._space.space, self._space.chance
        new = gains(cells, np.maximum(space, chance) * self._unseen)
        worth = gains(cells, chance * np.maximum(self._unseen, SECOND_LOOK))
        # A view that is mostly wall has a neighbour that shows the same and more.
        shown = gains(cells, space)
        useful = shown >= OPEN * cv2.dilate(shown, np.ones((1, 2 * BESIDE + 1), np.uint8))
        useful &= new > MIN_GAINS[self.rounds % len(MIN_GAINS)]
        return np.asarray(np.where(useful, worth, 0))
