"""A lens with no calibration board: from a grid, a drive forward and a rectangle."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.estimates import Estimate
from face_detection_situated.calibration.targetless.expansion import focus_of_expansion, track
from face_detection_situated.calibration.targetless.grid_map import (
    GridMap,
    fit_distortion,
    fit_grid_map,
)
from face_detection_situated.calibration.targetless.lattice import find_lattice
from face_detection_situated.calibration.targetless.rectangles import find_rectangle
from face_detection_situated.calibration.targetless.vanishing import (
    MIN_VIEWS,
    focal_length,
    refocused,
)
from face_detection_situated.calibration.targets.finding import as_grey
from face_detection_situated.geometry.camera import Camera

Images = Iterable[NDArray[Any]]

MAX_GRIDS, MAX_RECTANGLES = 8, 60
MIN_GRID_SHARE = 0.35  # of the image
# Standard deviations of what is not measured.
CENTRE_DOUBT = 0.02  # of the image's width
DISTORTION_DOUBT = 0.1  # k1, for a focal length of the image's width
AIM_DOUBT = math.radians(0.5)  # between the camera's axis and the drive


@dataclass(frozen=True, eq=False)
class BoardlessCalibration:
    """The result of calibrating with no board.

    Attributes:
        camera: The calibration; None while nothing has given the focal length.
        estimates: What was measured, with 95% intervals.
        maps: Each grid's polynomial map.
        notes: What was used, and what was assumed.
    """

    camera: Camera | None
    estimates: dict[str, Estimate]
    maps: list[GridMap]
    notes: list[str]


class _OneSize:
    """Passes images on as grey, and refuses one of another size than those before it."""

    def __init__(self, camera: Camera | None) -> None:
        self.size = None if camera is None else (camera.width, camera.height)

    def __call__(self, images: Images | None) -> Iterator[Bytes]:
        for grey in map(as_grey, () if images is None else images):
            size = grey.shape[1], grey.shape[0]
            if size != (self.size or size):
                raise InputError(
                    "an image is {}x{}, but the camera is {}x{}".format(*size, *self.size or ())
                )
            self.size = size
            yield grey


def _grid_maps(images: Iterator[Bytes], sizes: _OneSize) -> list[GridMap]:
    lattices = filter(None, map(find_lattice, images))
    maps = list(islice(filter(None, (fit_grid_map(*found) for found in lattices)), MAX_GRIDS))
    cells = np.vstack([np.zeros((0, 2)), *(grid.pixels for grid in maps)]).astype(np.float32)
    area = cv2.contourArea(cv2.convexHull(cells)) if maps else 0
    if area < MIN_GRID_SHARE * math.prod(sizes.size or (1,)):
        raise InputError(
            f"{'the grid is too small' if maps else 'no regular grid was found'}; fill the image "
            "with flat tiles, squares or dots, at least 8 across"
        )
    return maps


def _rectangles(images: Iterator[Bytes]) -> list[list[Doubles]]:
    kept: list[list[Doubles]] = []
    places: list[Doubles] = []
    for sides in filter(None, map(find_rectangle, images)):
        # The same view again would narrow the interval and add nothing.
        place = np.sort([side.mean(axis=0) for side in sides], axis=0)
        if all(
            np.abs(place - other).max() > 0.02 * np.ptp(place, axis=0).max() for other in places
        ):
            kept.append(sides)
            places.append(place)
    if len(kept) < MIN_VIEWS:
        raise InputError(
            f"too few views: {len(kept)} different ones show a rectangle, and {MIN_VIEWS} are "
            "needed; take 10 or more of a whole, flat rectangle that stands out from its background"
        )
    return kept[:: math.ceil(len(kept) / MAX_RECTANGLES)]


def calibrate_boardless(
    *,
    grid: Images | None = None,
    drive: Images | None = None,
    rectangles: Images | None = None,
    start: Camera | None = None,
) -> BoardlessCalibration:
    """Return a `plumb_bob` lens from any of three series of images.

    Args:
        grid: A flat, regular grid that fills the image. It gives the distortion.
        drive: In order, while the camera moves along its axis. They give the centre.
        rectangles: A rectangle, seen corner first from several sides. They give the focal length.
        start: A calibration that supplies what is not measured.
    """
    if start is not None and start.model == "equidistant":
        raise InputError("a fisheye lens needs a board: these methods fit plumb_bob")
    greys, notes = _OneSize(start), list[str]()
    maps = [] if grid is None else _grid_maps(greys(grid), greys)
    stretches = list(track(greys(drive)))
    shapes = [] if rectangles is None else _rectangles(greys(rectangles))
    if greys.size is None:
        raise InputError("there are no images")
    width, height = greys.size
    long = max(greys.size)
    camera = guess = start or Camera(width, height, long, long, (width - 1) / 2, (height - 1) / 2)
    doubt = np.full(2, CENTRE_DOUBT * long)
    covariance = np.diag([*doubt, DISTORTION_DOUBT, 0]) ** 2 * (start is None)

    if maps:
        camera, covariance = fit_distortion(maps, guess, doubt)
        best = max(maps, key=lambda one: len(one.pixels))
        notes.append(
            f"a map of degree {best.degree} straightens {len(best.pixels)} cells from "
            f"{best.bend:.2f} px to {best.error:.2f} px"
        )
    if drive is not None:
        (x, y), spread = focus_of_expansion(stretches, camera)
        doubt = np.hypot(spread, AIM_DOUBT * camera.fx)
        notes.append(
            f"the focus of expansion is at {Estimate(x, 1.96 * spread[0])}, "
            f"{Estimate(y, 1.96 * spread[1])}; it is the centre only if the camera faced the way "
            "that it moved, so the intervals allow for 1 degree"
        )
        gaps = np.array([x - camera.cx, y - camera.cy])
        if not maps:
            camera, covariance[:2, :2] = replace(camera, cx=x, cy=y), np.diag(doubt**2)
        elif (gaps**2 / (doubt**2 + np.diag(covariance)[:2])).sum() < 14:
            camera, covariance = fit_distortion(maps, replace(guess, cx=x, cy=y), doubt)
        else:
            notes.append("the grid's centre of distortion contradicts it, and is used in its place")

    estimates, factor = {}, Estimate(1, 0)
    if shapes:
        factor, count = focal_length(shapes, camera, covariance)
        estimates = {"fx": factor.scaled(camera.fx), "fy": factor.scaled(camera.fy)}
        camera = refocused(camera, factor.value)
        notes.append(f"{count} views of a rectangle give the focal length")
    margins = 1.96 * np.sqrt(np.diag(covariance))
    if maps or drive is not None:
        estimates |= {"cx": Estimate(camera.cx, margins[0]), "cy": Estimate(camera.cy, margins[1])}
    elif start is None:
        notes.append(
            "the centre is taken as the image's middle, and the lens as free of distortion"
        )
    if maps and (shapes or start):
        for name, value, margin, power in zip(
            ("k1", "k2"), camera.distortion, margins[2:], (2, 4), strict=False
        ):
            by_focal = value * power * factor.margin / factor.value
            estimates[name] = Estimate(value, math.hypot(margin * factor.value**power, by_focal))
    return BoardlessCalibration(camera if shapes or start else None, estimates, maps, notes)
