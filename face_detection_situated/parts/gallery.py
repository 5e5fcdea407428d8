"""The file of known people: each name with pictures of its face."""

import base64
import json
import os
import reprlib
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import locked, read_text, replacing
from face_detection_situated.formats.image_file import decode_image
from face_detection_situated.parts import correlation
from face_detection_situated.parts.intel_network import LENGTH, SIDE

FORMAT, VERSION = "face_detection_situated gallery", 2
MAX_PEOPLE, MAX_FACES, MAX_NAME, MAX_BYTES = 100, 50, 100, 1 << 27  # faces a person; characters
DEFAULT_GALLERY = "default"
UNKNOWN = "unknown"
JPEG_QUALITY = 95
_GREY, _COLOUR = (correlation.LAYOUT.height, correlation.LAYOUT.width), (SIDE, SIDE, 3)


@dataclass(frozen=True)
class Portrait:
    """One enrolled face.

    Attributes:
        file: Its picture: a small grey PNG from the correlation matcher, or else a colour JPEG.
        key: That of the recogniser which made `vector`, if one has.
        vector: 16-bit floats.
    """

    file: bytes
    key: str = ""
    vector: bytes = b""

    @classmethod
    def of(cls, picture: Bytes) -> "Portrait":
        """Return the portrait of a recogniser's picture."""
        form = (
            (".png", [])
            if picture.ndim == 2
            else (".jpg", [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        )
        return cls(cv2.imencode(form[0], picture, form[1])[1].tobytes())

    @property
    def is_grey(self) -> bool:
        """Whether the picture is the correlation matcher's."""
        return self.file.startswith(b"\x89PNG")

    def picture(self) -> Bytes:
        """Return the pixels."""
        picture = decode_image(self.file, "a gallery's picture")
        if picture.shape not in {_GREY, _COLOUR} or picture.dtype != np.uint8:
            raise InputError("a gallery's picture is damaged")
        return picture


People = dict[str, list[Portrait]]


def gallery_path(gallery: str | os.PathLike[str]) -> Path:
    """Return a gallery's file. The default one is in the user's data folder."""
    if gallery != DEFAULT_GALLERY:
        return Path(os.path.expanduser(gallery))  # noqa: PTH111 - Path's raises on an unknown user
    folder = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(folder, "face_detection_situated", "gallery.json")


def clean_name(name: str) -> str:
    """Return a name in one Unicode form with single spaces, or say why it cannot be one."""
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= MAX_NAME or any(unicodedata.category(c) in {"Cc", "Cs"} for c in name):
        raise InputError(
            f"a name must be 1 to {MAX_NAME} printable characters, not {reprlib.repr(name)}"
        )
    if name.casefold() == UNKNOWN:
        raise InputError(f"{name!r} is what a stranger is called; choose another name")
    return name


def spelling_in(people: People, name: str) -> str:
    """Return a name as the gallery has it, in whatever letter case, or else as it was given."""
    name = clean_name(name)
    return next((known for known in people if known.casefold() == name.casefold()), name)


def read_gallery(path: Path) -> People:
    """Return the people in a gallery file."""
    if not path.exists():
        raise InputError(f"the gallery {path} does not exist; `fds enroll` makes one")
    text = read_text(path, MAX_BYTES)
    try:
        document = json.loads(text)
        if document["format"] != FORMAT:
            raise ValueError(FORMAT)
        version = document["version"]
        entries = document["people"] if version in _READERS else []
        people = {clean_name(e["name"]): [*map(_READERS[version], e["faces"])] for e in entries}
        if len(people) != len(entries) or not all(people.values()):
            raise ValueError("a name is repeated, or has no face")
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a gallery, or is damaged") from error
    if version not in _READERS:
        raise InputError(
            f"{path} is a gallery of version {reprlib.repr(version)}, "
            f"and this program reads up to version {VERSION}"
        )
    _check_size(people, path)
    return people


@contextmanager
def editing_gallery(path: Path) -> Iterator[People]:
    """Yield a gallery's people, none if it is new, and write them back if no error is raised.

    Only the owner can read the file. Programs that edit it at the same time take turns.
    """
    path.resolve().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(path):
        people = read_gallery(path) if path.exists() else {}
        yield people
        _check_size(people, path)
        entries = [{"name": name, "faces": [*map(_entry, faces)]} for name, faces in people.items()]
        document = {"format": FORMAT, "version": VERSION, "people": entries}
        with replacing(path, mode=0o600) as draft:
            draft.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def forget(path: Path, names: Iterable[str]) -> People:
    """Remove people with all their faces, or else nobody. Return those who are left."""
    read_gallery(path)  # to refuse a file that does not exist
    with editing_gallery(path) as people:
        for name in {spelling_in(people, name) for name in names}:
            if people.pop(name, None) is None:
                raise InputError(f"{path} holds nobody called {name!r}")
    return people


def _entry(portrait: Portrait) -> dict[str, str]:
    picture, vector = (base64.b64encode(data).decode() for data in (portrait.file, portrait.vector))
    return {"picture": picture, "recognizer": portrait.key, "vector": vector}


def _from_entry(entry: dict[str, str]) -> Portrait:
    file, vector = (base64.b64decode(entry[key], validate=True) for key in ("picture", "vector"))
    key = entry["recognizer"]
    if len(vector) != 2 * LENGTH * bool(key) or not np.isfinite(np.frombuffer(vector, "<f2")).all():
        raise ValueError("a vector is damaged")
    return Portrait(file, key, vector)


def _from_version_1(text: str) -> Portrait:
    return Portrait.of(
        np.frombuffer(base64.b64decode(text, validate=True), np.uint8).reshape(_GREY)
    )


_READERS: dict[int, Callable[[Any], Portrait]] = {1: _from_version_1, VERSION: _from_entry}


def _check_size(people: People, path: Path) -> None:
    if len(people) > MAX_PEOPLE or any(len(faces) > MAX_FACES for faces in people.values()):
        raise InputError(
            f"{path}: a gallery holds at most {MAX_PEOPLE} people, with {MAX_FACES} faces each"
        )
