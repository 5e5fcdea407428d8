"""Visits as a CSV table."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path

from face_detection_situated.tracking.visits import Visit

ENCODING = "utf-8-sig"  # without the mark, Excel misreads names
COLUMNS = "person name start end seconds frame x y z nearest looking_seconds"


def _as_text(cell: str) -> str:
    """Return a cell that no spreadsheet takes for a formula, a number, a date or a truth value."""
    plain = cell[:1].isalpha() and not any(c.isdigit() or c in ";=" for c in cell)
    return cell if not cell or (plain and cell.upper() not in {"TRUE", "FALSE"}) else f"'{cell}"


def _row(visit: Visit, frame: str) -> list[str | float]:
    times = [round(value, 3) for value in (visit.start, visit.end, visit.end - visit.start)]
    place: list[str | float] = [""] * 4
    if visit.place is not None:
        place = [frame if frame[:1].isalpha() else _as_text(frame), *visit.place.round(2).tolist()]
    nearest = round(visit.nearest, 2) if math.isfinite(visit.nearest) else ""
    return [visit.person, _as_text(visit.name), *times, *place, nearest, round(visit.looking, 2)]


def write_visits(path: Path, visits: Sequence[Visit], frame: str) -> None:
    """Write a row for each visit. `frame` names that of the places."""
    with path.open("w", encoding=ENCODING, newline="") as file:
        table = csv.writer(file)
        table.writerows([COLUMNS.split(), *(_row(visit, frame) for visit in visits)])
