"""Reading users' files with clear errors, and writing files atomically."""

import fcntl
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from face_detection_situated.base.errors import InputError

MAX_TEXT_BYTES = 1 << 20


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


def refuse_unwritable(path: Path) -> None:
    """Refuse to replace anything but a plain file that its owner may write."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it exists and is not a plain file")
    # Replacing a file needs only its folder's permission, and root needs none, so this must ask.
    if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(f"cannot write {path}: it is read-only")


@contextmanager
def replacing(path: Path, *, like: Path | None = None, mode: int | None = None) -> Iterator[Path]:
    """Yield a scratch path with the same name, which becomes `path` if no error is raised.

    The new file gets the mode and the owner of the one that it replaces, or of `like`, unless a
    `mode` is given.
    """
    refuse_unwritable(path)
    target = path.resolve()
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
        if (model := like or target).is_file():
            old = model.stat()
            with suppress(OSError):  # only root may give a file away, and FAT has no owners
                os.chown(draft, old.st_uid, old.st_gid)
            mode = stat.S_IMODE(old.st_mode) if mode is None else mode
        if mode is not None and mode != stat.S_IMODE(draft.stat().st_mode):
            draft.chmod(mode)
        draft.replace(target)


def write_bytes(path: Path, data: bytes, *, like: Path | None = None) -> None:
    """Write a file whole or not at all."""
    with replacing(path, like=like) as draft:
        draft.write_bytes(data)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make programs that read, change and write back a file take turns."""
    folder = os.open(path.resolve().parent, os.O_RDONLY)  # the file itself gets replaced
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


@contextmanager
def plain_name(path: Path) -> Iterator[str]:
    """Yield an ASCII name that leads to `path`. OpenCV crashes on one that is not UTF-8."""
    with tempfile.TemporaryDirectory(prefix="fds-") as folder:
        link = Path(folder, "file" + (path.suffix if path.suffix.isascii() else ""))
        link.symlink_to(path.resolve())
        yield str(link)
