"""Writing Matplotlib figures."""

import io
from pathlib import Path
from typing import Any

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import write_bytes
from face_detection_situated.formats.output_rules import signed


def check_plot_name(path: Path) -> None:
    """Refuse a name whose format cannot be drawn."""
    from matplotlib.backend_bases import FigureCanvasBase  # noqa: PLC0415 - slow to import

    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"cannot write {path}: end its name with .png, .jpg, .pdf or .svg")


def write_figure(path: Path, figure: Any, author: str = "", **options: Any) -> None:
    """Write a figure whole or not at all, signed by the command that made it."""
    check_plot_name(path)
    data, suffix = io.BytesIO(), path.suffix.lower()
    figure.savefig(data, format=suffix[1:], **options)
    write_bytes(path, signed(data.getvalue(), suffix, author))
