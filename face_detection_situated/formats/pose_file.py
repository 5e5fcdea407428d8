"""Camera poses in a text file."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import read_text
from face_detection_situated.geometry.poses import Pose, as_pose, from_quaternion

_POSITION = re.compile(r"|t|p|prsr|.*(pos|trans|loc).*")  # "prsr" is EuRoC's p_RS_R
_OTHER_ROTATIONS = re.compile(r"(q|quat|e)\d|q?[ijk]|roll|pitch|yaw")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
# A lone comma among digits, in a line that another sign divides.
_DECIMAL_COMMA = re.compile(r"(^|[;\s])\"?-?\d+,\d+\"?[;\s]|[;\s]\"?-?\d+,\d+\"?$")
_IMAGE = re.compile(r".*\.(png|jpe?g|bmp|tiff?|p[gp]m|webp)\b", re.IGNORECASE)


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator), []) if separator else line.split()
    return [cell.strip() for cell in cells]


def _column(cell: str) -> tuple[str, str]:
    """Split a column's name, such as "q_RS_w []" or "Position.X (m)", into quantity and axis."""
    name = re.sub(r"\[.*?\]|\(.*?\)|[_ ](m|met(er|re)s)$", "", cell.lower()).strip()
    found = re.fullmatch(r"(.*)([xyzw])", name)
    if leading := re.fullmatch(r"([xyzw])[\W_]+(.+)", name):
        return re.sub(r"[\W_]", "", leading[2]), leading[1]
    return (re.sub(r"[\W_]", "", found[1]), found[2]) if found else ("", "")


def _places(cells: list[str]) -> list[int] | None:
    """Return the columns of x, y, z, qx, qy, qz and qw, if the cells name one such set."""
    columns = [_column(cell) for cell in cells]
    axes: dict[str, str] = {}
    for quantity, axis in columns:
        axes[quantity] = "".join(sorted(axes.get(quantity, "") + axis))
    rotations = [quantity for quantity in axes if axes[quantity] == "wxyz"]
    vectors = [quantity for quantity in axes if axes[quantity] == "xyz"]
    positions = vectors if len(vectors) == 1 else list(filter(_POSITION.fullmatch, vectors))
    if len(rotations) != 1 or len(positions) != 1:
        return None
    wanted = [(positions[0], axis) for axis in "xyz"] + [(rotations[0], axis) for axis in "xyzw"]
    return [columns.index(column) for column in wanted]


def _header(line: str) -> tuple[str, list[int]] | None:
    """Return the separator and the columns of a pose, if a line is a header that names them."""
    # A comment may introduce the names, as in "# columns: x y z".
    line = re.sub(r"^[#%/\s]*([\w ]+:\s)?", "", line)
    for separator in (",", ";", "\t", "|", ""):
        cells = _cells(line if separator else re.sub(r"\s+(?=[\[(])", "", line), separator)
        if places := _places(cells):
            return separator, places
    return None


def _orders_a_rotation(line: str) -> bool:
    """Return whether a line that is no known header gives a rotation another form than x y z w."""
    words = re.findall(r"[a-z]+\d*", line.lower())
    axes = "".join(word[-1] for word in words if word[-1] in "xyzw")
    other_names = [word for word in words if _OTHER_ROTATIONS.fullmatch(word)]
    return "wxyz" in words or "wxy" in axes or len(other_names) >= 3


def _rows(path: Path) -> Iterator[tuple[str, list[float]]]:
    """Yield the image that each line of numbers names, if any, and the numbers.

    Under a header they are taken by column. Without one, spaces, commas, semicolons and brackets
    separate them. Titles and comments are passed over.
    """
    table, started, unclear = None, False, 0
    for index, line in enumerate(read_text(path).splitlines(), 1):
        if len(line) < 1000 and (header := _header(line)):
            table = header
            continue
        if not started and len(line) < 1000 and _orders_a_rotation(line) and not _IMAGE.match(line):
            unclear = index
        content = line.partition("#")[0].rstrip()
        if table and len(content) < 1000:
            cells = _cells(content, table[0])
            image = next(filter(None, map(_IMAGE.match, cells)), None)
            words = [cells[at] for at in table[1] if at < len(cells)] if any(cells[1:]) else []
        else:
            spaced = re.sub(r"""[,;|\[\]"']""", " ", content).strip()
            image = _IMAGE.match(spaced)
            words = spaced[image.end() if image else 0 :].split()
        if _DECIMAL_COMMA.search(_IMAGE.sub("", content).strip()):
            raise InputError(f"{path}, line {index}: write numbers with decimal points")
        bad = [word for word in words if not _NUMBER.fullmatch(word)]
        if words and not bad and unclear and not table and len(words) in {7, 8}:
            raise InputError(
                f"{path}, line {unclear}: these columns are not understood; "
                "name them x, y, z, qx, qy, qz and qw, in any order"
            )
        if words and not bad:
            started = True
            yield Path(image[0]).name.lower() if image else "", list(map(float, words))
        elif words and (table or (started and (image or re.match(r"[-+.\d]", words[0])))):
            raise InputError(f"{path}, line {index}: {bad[0][:40]!r} is not a number")


def _pose(numbers: list[float], where: str) -> Pose:
    if len(numbers) == 7 and abs(np.linalg.norm(numbers[3:]) - 1) < 0.02:
        numbers = from_quaternion(numbers[:3], numbers[3:]).ravel().tolist()
    if len(numbers) not in {12, 16}:
        raise InputError(
            f"{where} holds {len(numbers)} numbers; a pose is a 4 x 4 matrix, or x y z and a unit "
            "quaternion x y z w, written with decimal points"
        )
    try:
        return as_pose(np.reshape([*numbers, 0, 0, 0, 1][:16], (4, 4)))
    except InputError as error:
        raise InputError(f"{where}: {error}, written with decimal points") from error


def read_pose(path: Path) -> Pose:
    """Return the pose in a file: a 4 x 4 or 3 x 4 matrix, or x y z qx qy qz qw."""
    return _pose([number for _, numbers in _rows(path) for number in numbers], str(path))


def read_poses(path: Path, images: Sequence[Path]) -> list[Pose]:
    """Return each image's pose, from a line that starts with its name, or else in order.

    A line may also start with a stamp or an index, and a 4 x 4 matrix may take four lines.
    """
    rows = list(_rows(path))
    if rows and all(len(numbers) == 4 for _, numbers in rows):
        flat = [number for _, numbers in rows for number in numbers]
        rows = [("", flat[first : first + 16]) for first in range(0, len(flat), 16)]
    poses = [
        (name, _pose(numbers[len(numbers) in {8, 13, 17} :], f"{path}: pose {index}"))
        for index, (name, numbers) in enumerate(rows, 1)
    ]
    if any(name for name, _ in poses):
        wanted = [image.name.lower() for image in images]
        for name in wanted:
            if (count := sum(name == own for own, _ in poses)) != 1 or wanted.count(name) > 1:
                raise InputError(f"{path} must name {name} once, for one image; it has {count}")
        return [dict(poses)[name] for name in wanted]
    if len(poses) != len(images):
        raise InputError(f"there are {len(images)} images, but {path} holds {len(poses)} poses")
    return [pose for _, pose in poses]
