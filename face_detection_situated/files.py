"""Reading users' files with clear errors, and writing files atomically."""

import io
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.errors import InputError
from face_detection_situated.geometry.camera import MAX_PIXELS, check_image_size

MAX_TEXT_BYTES = 1 << 20
MAX_IMAGE_BYTES = 1 << 28


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's contents, refusing more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(min(path.stat().st_size or limit, limit) + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    if len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit >> 20} MB")
    return data


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Return a UTF-8 file's text."""
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def parse_yaml(text: str, path: Path) -> Any:
    """Return the YAML or JSON document in `text`, which came from `path`."""
    from ruamel.yaml import YAML  # noqa: PLC0415 - slow to import, and seldom needed
    from ruamel.yaml.error import YAMLError  # noqa: PLC0415

    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or error
        raise InputError(f"{path}{where} is not valid YAML: {problem}") from error


def decode_image(data: Any, flags: int, what: str) -> NDArray[Any]:
    """Decode a PNG, a JPEG or the like. `what` names it in the error."""
    from PIL import Image  # noqa: PLC0415 - slow to import

    # A small file can describe a vast image, so its header is read first.
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            size = Image.open(io.BytesIO(data)).size
    except Image.DecompressionBombError as error:
        raise InputError(f"{what} is over the limit of {MAX_PIXELS >> 20} megapixels") from error
    except Exception:  # OpenCV knows more formats, and has the last word
        size = 1, 1
    check_image_size(*size)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{what} is not an image that can be decoded")
    check_image_size(image.shape[1], image.shape[0])
    return image


def read_image(path: Path, flags: int = cv2.IMREAD_ANYCOLOR) -> NDArray[Any]:
    """Return an image file as 8-bit BGR or grey, unless `flags` say otherwise."""
    return decode_image(read_bytes(path, MAX_IMAGE_BYTES), flags, str(path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same name, which becomes `path` if no error is raised."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it exists and is not a plain file")
    try:
        scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    with scratch as folder:
        draft = Path(folder, target.name)
        yield draft
        for part in [draft] if draft.is_file() else draft.iterdir():
            with part.open("rb") as file:
                os.fsync(file.fileno())
        draft.replace(target)


def write_bytes(path: Path, data: bytes) -> None:
    """Write a file whole or not at all."""
    with replacing(path) as draft:
        draft.write_bytes(data)


def write_image(path: Path, image: NDArray[Any]) -> None:
    """Write an image in the format that its suffix names."""
    if not cv2.haveImageWriter(path.name):
        raise InputError(f"cannot write {path}: end its name with .png or .jpg")
    write_bytes(path, cv2.imencode(path.suffix, image)[1].tobytes())


def refuse_clashes(inputs: list[Path], outputs: list[Path]) -> None:
    """Refuse an output that would replace an input, a part of one, or another output."""
    taken = {path.resolve(): path for path in inputs}
    for output in outputs:
        resolved = output.resolve()
        inside = resolved.exists() and taken.get(resolved.parent)
        if clash := taken.get(resolved) or inside:
            raise InputError(f"writing {output} would overwrite {clash}; choose another name")
        taken[resolved] = output
