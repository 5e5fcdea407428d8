"""The `calibrationdata.tar.gz` of ROS's camera calibrator. It is read, and never unpacked."""

import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from face_detection_situated.base.errors import InputError

MAX_BYTES, MAX_FILES = 2 << 30, 10_000  # of the whole archive, unpacked
_SUFFIXES = (".tar.gz", ".tgz", ".tar")


def is_archive(path: Path) -> bool:
    """Return whether a file is named as an archive. A browser may number it: `a.tar (1).gz`."""
    name = path.name.lower()
    return name.endswith(_SUFFIXES) or (name.endswith(".gz") and ".tar" in name)


def archived(path: Path, wanted: Callable[[str], bool], limit: int) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the contents of each wanted file, which may be `limit` bytes long."""
    try:
        with tarfile.open(path) as archive:
            for count, member in enumerate(archive, 1):
                if count > MAX_FILES or member.offset_data + member.size > MAX_BYTES:
                    raise InputError(
                        f"{path} is over the limit of {MAX_BYTES >> 30} GB and {MAX_FILES} files"
                    )
                name = PurePosixPath(member.name).name
                if not member.isfile() or name.startswith(".") or not wanted(name.lower()):
                    continue
                if member.size > limit:
                    raise InputError(f"{name} in {path} is over the limit of {limit >> 20} MB")
                if file := archive.extractfile(member):
                    yield name, file.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole tar archive") from error
