"""A board's ink, and a file that prints it at its true size."""

from pathlib import Path

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.targets.board import Board
from face_detection_situated.calibration.targets.markers import marker_cells
from face_detection_situated.formats.figure_file import write_figure

# Millimetres, from the smallest.
PAPERS = {
    "letter": (279.4, 215.9),
    "a4": (297, 210),
    "a3": (420, 297),
    "a2": (594, 420),
    "a1": (841, 594),
    "a0": (1189, 841),
}
MARGIN = 15  # millimetres that printers leave and that finders need
INCH = 25.4
MAX_PNG_PIXELS = 60e6


def ink(board: Board) -> list[Doubles]:
    """Return the black shapes as polygons, in squares in the board's frame."""
    if board.has_circles:
        turns = np.linspace(0, 2 * np.pi, 96, endpoint=False)
        ring = board.radius * np.column_stack([np.cos(turns), np.sin(turns)])
        return [centre + ring for centre in board.grid]
    unit = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
    shapes = [centre + unit for centre in board.squares(black=True)]
    for index, centre in enumerate(
        board.squares(black=False) if board.pattern == "charuco" else []
    ):
        cells = marker_cells(board, index)
        places = np.argwhere(cells == 0)[:, ::-1] - (len(cells) - 1) / 2
        shapes += [centre + (place + unit) * board.marker_share / len(cells) for place in places]
    return shapes


def _sheet(board: Board, paper: str) -> tuple[str, Doubles]:
    """Return the paper's name, and its width and height turned to suit the board."""
    needed = board.extent * board.square * 1000 + 2 * MARGIN
    turn = 1 if needed[0] >= needed[1] else -1
    sheets = {name: np.array(size[::turn], float) for name, size in PAPERS.items()}
    fitting = [name for name, size in sheets.items() if (size >= needed - 1e-6).all()]
    if paper and paper not in fitting:
        raise InputError(
            f"the board needs {needed[0]:.0f} x {needed[1]:.0f} mm with its margin, which {paper} "
            f"lacks; use smaller squares{' or ' + fitting[0] if fitting else ''}"
        )
    name = paper or next((name for name in fitting if name != "letter"), "")
    return (name, sheets[name]) if name else ("a custom sheet", needed + 1000 * board.square)


def write_board(path: Path, board: Board, paper: str = "", author: str = "") -> str:
    """Write a PDF, SVG or PNG, by default on the smallest A paper that fits; return the paper."""
    from matplotlib.figure import Figure  # noqa: PLC0415 - slow to import
    from matplotlib.patches import PathPatch  # noqa: PLC0415
    from matplotlib.path import Path as Outline  # noqa: PLC0415

    if path.suffix.lower() not in {".pdf", ".svg", ".png"}:
        raise InputError(f"cannot write {path}: end its name with .pdf, .svg or .png")
    paper, (width, height) = _sheet(board, paper)
    figure = Figure((width / INCH, height / INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    shapes = [shape * board.square * 1000 + (width / 2, height / 2) for shape in ink(board)]
    # One outline, because separate shapes leave hairlines where they meet.
    outlines = [Outline(np.vstack([shape, shape[:1]]), closed=True) for shape in shapes]
    axes.add_patch(PathPatch(Outline.make_compound_path(*outlines), fc="black", lw=0, snap=False))
    caption = f"--pattern {board.pattern} --size {board.size} --square {board.square:g}"
    if board.pattern == "charuco":
        caption += (
            f" --marker {board.marker_share * board.square:g} --dictionary {board.dictionary}"
        )
    axes.plot([MARGIN, MARGIN + 100], [height - 7] * 2, c="0.5", lw=1, solid_capstyle="butt")
    axes.text(MARGIN, 8, caption, size=7, color="0.5")
    axes.text(MARGIN + 102, height - 6.3, "100 mm when printed at 100%", size=7, color="0.5")
    dots = 10 if width * height * 100 < MAX_PNG_PIXELS else (MAX_PNG_PIXELS / width / height) ** 0.5
    write_figure(path, figure, author, dpi=dots * INCH)
    return paper
