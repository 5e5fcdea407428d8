"""The slow part of `camera_calibration`, which runs beside the node: one image, then a new fit."""

import math
import time
from dataclasses import dataclass, field, replace

from face_detection_situated.base.arrays import Mask
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import Options, option
from face_detection_situated.calibration.extrinsics.mount import Mount
from face_detection_situated.calibration.extrinsics.observations import Placement
from face_detection_situated.calibration.extrinsics.views import MountViews
from face_detection_situated.calibration.intrinsics.lens import MIN_VIEWS, LensCalibration, fit_lens
from face_detection_situated.calibration.intrinsics.views import (
    BLURRED,
    KEPT,
    NO_BOARD,
    LensViews,
    coverage,
    next_view,
)
from face_detection_situated.calibration.settings import LensSettings, MountSettings
from face_detection_situated.calibration.targets.board import Board, BoardObservation
from face_detection_situated.calibration.targets.finding import other_board
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.ros.nodes.parameters import Values
from face_detection_situated.search.frame import Frame

ENOUGH = "there is enough: call ~/save"
HINT_PERIOD = 5.0  # seconds between looks for a board of another size
MAX_TURNING = math.radians(3)  # a second


@dataclass(frozen=True, kw_only=True)
class CalibratorSettings(Options):
    """What `camera_calibration` measures, and where it saves it."""

    method: str = option("lens", "lens, or mount.", choices=("lens", "mount"))
    output: str = option("camera.yaml", "The lens's file. The mount's report goes beside it.")
    max_blur: float = option(
        2.5, "The widest edge that is kept, in thousandths of the image's diagonal.", (0.1, 100)
    )


@dataclass(frozen=True, eq=False)
class Progress:
    """How far a calibration has come. `refusal` says why there is no result."""

    verdict: str = "no image yet"
    advice: str = "show the whole board to the camera"
    views: list[BoardObservation] = field(default_factory=list)
    count: int = 0
    seen: BoardObservation | None = None
    covered: Mask | None = None
    result: LensCalibration | Mount | None = None
    refusal: str = "there are no views yet"

    @property
    def lines(self) -> list[str]:
        """What the user is told."""
        state = f"{self.count} views"
        if isinstance(self.result, LensCalibration):
            state += f", fx {self.result.estimates['fx']} px"
        elif self.result is not None:
            state += f", height {self.result.estimates['height']} m"
        return [f"{state}; this image: {self.verdict}", self.advice]


class Session:
    """The views of one calibration. One thread at a time may call `take`."""

    def __init__(self, values: Values, lens: LensCalibration | None = None) -> None:
        """A `lens` that was just saved serves a mount in place of the CameraInfo."""
        self.settings, self.board = CalibratorSettings.pick(values), Board.pick(values)
        self.model, self.lens = LensSettings.pick(values).model, lens
        self._thickness = MountSettings.pick(values).thickness
        self._lens_views = LensViews(self.board, self.settings.max_blur)
        self._mount_views: MountViews | None = None
        self._solved_model = self.model
        self._hint, self._hinted_at = "", -math.inf
        self.progress = Progress()

    def take(self, frame: Frame, placement: Placement | None, name: str) -> None:
        """Look at an image, and replace `progress`."""
        if self.settings.method == "lens":
            progress = self._for_lens(frame, name)
        else:
            progress = self._for_mount(frame, placement, name)
        if progress.verdict == NO_BOARD and not progress.count:
            if time.monotonic() - self._hinted_at > HINT_PERIOD:
                self._hint, self._hinted_at = other_board(frame.image, self.board), time.monotonic()
            progress = replace(progress, advice=self._hint or progress.advice)
        self.progress = progress

    def _for_lens(self, frame: Frame, name: str) -> Progress:
        views, model, progress = self._lens_views, self.model, self.progress
        verdict = views.offer(frame.image, name)
        result = progress.result if isinstance(progress.result, LensCalibration) else None
        refusal = progress.refusal
        if verdict == KEPT or (model != self._solved_model and views.views):
            self._solved_model = model
            try:
                result = fit_lens(views.views, model)
            except InputError as error:
                result, refusal = None, str(error)
        kept = list(views.views)
        advice = next_view(kept, result) or f"{ENOUGH}, or ~/commit to set the driver's too"
        if result is None and len(kept) >= 2 * MIN_VIEWS:
            advice = refusal
        if verdict == BLURRED:
            verdict += "; hold the board still, or focus, or raise max_blur"
        covered = coverage(result.views if result else kept)
        return Progress(verdict, advice, kept, len(kept), views.seen, covered, result, refusal)

    def _for_mount(self, frame: Frame, placement: Placement | None, name: str) -> Progress:
        lens: LensCalibration | Camera | None = self.lens or frame.camera
        if lens is None:
            advice = "the mount needs the lens: calibrate it first, or publish its CameraInfo"
            return replace(self.progress, verdict="no lens", advice=advice, refusal=advice)
        if self._mount_views is None or (not self.lens and self._mount_views.camera != lens):
            self._mount_views, self.progress = (
                MountViews(self.board, lens, self._thickness),
                Progress(),
            )
        views, progress = self._mount_views, self.progress
        if placement is not None and placement.turning > MAX_TURNING:
            return replace(progress, verdict="the camera is turning; let it rest", seen=None)
        verdict = views.offer(frame.image, placement, frame.depth_image, name)
        progress = replace(
            progress, verdict=verdict, seen=views.seen, count=len(views.observations)
        )
        if not views.observations:
            advice = "; ".join(filter(None, ["lay the board on the floor", views.board_needed()]))
            return Progress(verdict, advice, refusal=advice)
        if verdict != KEPT:
            return progress
        progress = replace(progress, views=[s.view for s in views.observations if s.view])
        try:
            mount = views.solve()
        except InputError as error:
            return replace(progress, advice=str(error), result=None, refusal=str(error))
        more = [f"for {name}, {text}" for name, text in mount.undetermined.items()]
        return replace(progress, advice="; or, ".join([ENOUGH, *more[:1]]), result=mount)
