"""A node's gallery, which follows its file so that enrolling and forgetting need no restart."""

from pathlib import Path

from face_detection_situated.base.errors import InputError
from face_detection_situated.parts.gallery import GallerySettings
from face_detection_situated.parts.naming import Namer


class LiveGallery:
    """The namer for a gallery file as it is now.

    Attributes:
        namer: None without a gallery, and while its file cannot be read.
        problem: Why it cannot.
    """

    def __init__(self, settings: GallerySettings) -> None:
        self.settings = settings
        self._state = _state(settings.path)
        self.namer = Namer.of(settings)
        self.problem: str | None = None

    def follow(self) -> None:
        """Read the file again if it has changed."""
        if self._state != (state := _state(self.settings.path)):
            self._state, self.namer, self.problem = state, None, None
            try:
                self.namer = Namer.of(self.settings)
            except InputError as error:
                self.problem = str(error)


def _state(path: Path | None) -> tuple[int, int] | None:
    try:
        status = path.stat() if path else None
    except (OSError, ValueError):
        return None
    return (status.st_ino, status.st_ctime_ns) if status else None
