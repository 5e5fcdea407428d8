"""A node's gallery. It follows its file, and people can be enrolled and forgotten on topics."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.face import Face
from face_detection_situated.parts.enrolment import View, choose, enrol, view_of
from face_detection_situated.parts.gallery import (
    DEFAULT_GALLERY,
    People,
    clean_name,
    forget,
    read_gallery,
)
from face_detection_situated.parts.naming import Namer
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.ros.nodes.detections import Detections, Picture

VIEWS = 5  # that a live enrolment takes
VIEW_PERIOD, PATIENCE = 0.3, 6.0  # seconds: between them; and in all


@dataclass
class _Enrolment:
    name: str
    face: Face
    deadline: float
    next_view: float = 0.0
    views: list[View] = field(default_factory=list)


class LiveGallery:
    """The namer for a gallery file as it is now.

    Attributes:
        namer: None without a gallery. It knows nobody while its file cannot be read.
        problem: Why it cannot.
    """

    def __init__(self, settings: GallerySettings) -> None:
        self.settings = settings
        self._state = _state(settings.path)
        self.namer = Namer.of(settings, self._read()) if settings.path else None
        self.problem: str | None = None
        self._enrolment: _Enrolment | None = None

    def _read(self) -> People:
        """Return the file's people. The default gallery may be new, but a path may be mistyped."""
        path = self.settings.path
        assert path
        is_new = self.settings.gallery == DEFAULT_GALLERY and not path.exists()
        return {} if is_new else read_gallery(path)

    def follow(self) -> None:
        """Read the file again if it has changed."""
        if self.namer and self._state != (state := _state(self.settings.path)):
            self._state, self.problem = state, None
            try:
                self.namer.use(self._read())
            except InputError as error:
                self.namer.use({})
                self.problem = str(error)

    def _needed_namer(self) -> Namer:
        if not self.namer:
            raise InputError("there is no gallery; set the parameter `gallery`, such as to default")
        return self.namer

    def forget(self, name: str) -> str:
        """Remove somebody, and return a line that says so."""
        forget(self._needed_namer().path, [name])
        self.follow()
        return f"{clean_name(name)}: forgotten"

    def begin_enrolment(self, name: str, attended: Face | None) -> None:
        """Start to take views of the attended person."""
        self._needed_namer()
        if self._enrolment:
            raise InputError(f"{self._enrolment.name} is still being enrolled")
        if attended is None:
            raise InputError("nobody is in view")
        self._enrolment = _Enrolment(clean_name(name), attended, time.monotonic() + PATIENCE)

    def see(self, detections: Detections, picture: Picture) -> None:
        """Take a view of whoever is being enrolled, if one is due."""
        job = self._enrolment
        if not (job and self.namer) or time.monotonic() < job.next_view or len(job.views) == VIEWS:
            return
        for face in detections.faces:
            theirs = face.id == job.face.id or (face.person and face.person == job.face.person)
            if theirs and (view := view_of(picture.pixels(), face, self.namer.recognizer)):
                job.views.append(view)
                job.next_view = time.monotonic() + VIEW_PERIOD

    def finish_enrolment(self) -> str | None:
        """Store the views once there are enough or time is up, and return a line that says so."""
        job = self._enrolment
        if not job or (len(job.views) < VIEWS and time.monotonic() < job.deadline):
            return None
        self._enrolment, namer = None, self._needed_namer()
        if not job.views:
            raise InputError(f"{job.name} was not enrolled; come nearer, and look at the camera")
        views = choose([[view] for view in job.views], [], namer.recognizer)
        outcome = enrol(namer.path, job.name, [*filter(None, views)], namer.recognizer)
        self.follow()
        return outcome


def _state(path: Path | None) -> tuple[int, int] | None:
    try:
        status = path.stat() if path else None
    except (OSError, ValueError):
        return None
    return (status.st_ino, status.st_ctime_ns) if status else None
