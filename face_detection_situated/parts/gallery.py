"""The file of known people: each name with its normalised faces."""

import base64
import json
import os
import reprlib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import locked, read_text, replacing
from face_detection_situated.base.options import Options, option
from face_detection_situated.parts.recognition import LAYOUT, MIN_SIMILARITY, UNKNOWN

FORMAT, VERSION = "face_detection_situated gallery", 1
MAX_PEOPLE, MAX_FACES, MAX_NAME, MAX_BYTES = 100, 50, 100, 1 << 26  # faces a person; characters
DEFAULT_GALLERY = "default"

People = dict[str, list[Bytes]]


@dataclass(frozen=True, kw_only=True)
class GallerySettings(Options):
    """Whom to name, and how readily."""

    gallery: str = option(
        "none", "Name the people in this file from `fds enroll`, or in `default`."
    )
    min_similarity: float = option(MIN_SIMILARITY, "Lowest correlation that gives a name.", (0, 1))

    @property
    def path(self) -> Path | None:
        """The gallery's file, if there is a gallery."""
        return None if self.gallery in {"", "none"} else gallery_path(self.gallery)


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
        entries = document["people"] if version == VERSION else []
        people = {clean_name(e["name"]): [_decoded(face) for face in e["faces"]] for e in entries}
        if len(people) != len(entries) or not all(people.values()):
            raise ValueError("a name is repeated, or has no face")
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a gallery, or is damaged") from error
    if version != VERSION:
        raise InputError(
            f"{path} is a gallery of version {reprlib.repr(version)}, "
            f"and this program reads version {VERSION}"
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
        entries = [
            {"name": name, "faces": [base64.b64encode(f.tobytes()).decode() for f in faces]}
            for name, faces in people.items()
        ]
        document = {"format": FORMAT, "version": VERSION, "people": entries}
        with replacing(path, mode=0o600) as draft:
            draft.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def _decoded(text: str) -> Bytes:
    pixels = np.frombuffer(base64.b64decode(text, validate=True), np.uint8)
    return pixels.reshape(LAYOUT.height, LAYOUT.width).copy()


def _check_size(people: People, path: Path) -> None:
    if len(people) > MAX_PEOPLE or any(len(faces) > MAX_FACES for faces in people.values()):
        raise InputError(
            f"{path}: a gallery holds at most {MAX_PEOPLE} people, with {MAX_FACES} faces each"
        )
