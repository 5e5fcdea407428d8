"""The guidance image, and the plot of a lens's residuals."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Mask
from face_detection_situated.calibration.intrinsics.lens import LensCalibration
from face_detection_situated.calibration.intrinsics.solver import rms
from face_detection_situated.calibration.targets.board import BoardObservation
from face_detection_situated.calibration.targets.finding import SEARCH_SIDES, as_grey, shrunk
from face_detection_situated.formats.figure_file import write_figure

MISSING, KEPT, SEEN = (60, 60, 230), (90, 200, 90), (0, 220, 255)
LINE, LINES = 20, 4  # pixels; rows of text under the image


def guidance(
    image: NDArray[Any],
    views: Sequence[BoardObservation],
    seen: BoardObservation | None,
    covered: Mask | None,
    text: Sequence[str],
) -> Bytes:
    """Return a small BGR copy of an image, red where no view has been, with the text under it."""
    picture = cv2.cvtColor(shrunk(as_grey(image), SEARCH_SIDES[0]), cv2.COLOR_GRAY2BGR)
    height, width = picture.shape[:2]
    if covered is not None:
        open_cells = cv2.resize(np.uint8(1) * ~covered, (width, height), interpolation=0) > 0
        picture[open_cells] = (2 * picture[open_cells].astype(np.uint16) + MISSING) // 3
    for view, colour, radius in [(v, KEPT, 1) for v in views] + ([(seen, SEEN, 3)] if seen else []):
        for x, y in np.round(view.pixels * width / view.size[0]).astype(int).tolist():
            cv2.circle(picture, (x, y), radius, colour, -1)
    canvas = np.zeros((height + LINES * LINE + 8, SEARCH_SIDES[0], 3), np.uint8)
    canvas[:height, :width] = picture
    rows = [row for line in text for row in textwrap.wrap(line, 74)][:LINES]
    for index, row in enumerate(rows, 1):
        at = (8, height + index * LINE)
        cv2.putText(canvas, row, at, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255,) * 3, 1, cv2.LINE_AA)
    return canvas


def plot_residuals(path: Path, result: LensCalibration, author: str) -> None:
    """Draw each corner's error where it lies, all errors together, and each view's."""
    from matplotlib.figure import Figure  # noqa: PLC0415 - slow to import

    camera, errors = result.camera, np.vstack(result.residuals)
    pixels = np.vstack([view.pixels for view in result.views])
    gain = float(f"{0.015 * camera.width / max(result.error, 1e-3):.1g}")
    figure = Figure((10, 5), layout="constrained")
    cells = figure.add_gridspec(2, 2, width_ratios=(2, 1))
    where, cloud, each = (figure.add_subplot(c) for c in (cells[:, 0], cells[0, 1], cells[1, 1]))
    where.quiver(*pixels.T, *errors.T, angles="xy", scale_units="xy", scale=1 / gain, color="C0")
    where.set(xlim=(0, camera.width), ylim=(camera.height, 0), aspect="equal")
    where.set(title=f"Errors in the image, drawn {gain:g} times too long", xlabel="x", ylabel="y")
    cloud.plot(*errors.T, ".", markersize=2)
    cloud.set(aspect="equal", title=f"All corners: {result.error:.3f} px RMS", xlabel="px")
    each.bar(range(1, len(result.views) + 1), [rms(some) for some in result.residuals])
    each.locator_params(axis="x", integer=True)
    each.set(title="Each view that was used", ylabel="px RMS")
    write_figure(path, figure, author, dpi=90)
