"""The recognisers by name, and the settings that choose one and a gallery."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import Options, option
from face_detection_situated.formats.model_files import INTEL_FILES
from face_detection_situated.parts.correlation import MIN_SIMILARITY, CorrelationRecognizer
from face_detection_situated.parts.gallery import gallery_path
from face_detection_situated.parts.intel_network import MIN_COSINE, PARTS, IntelRecognizer

CORRELATION = "correlation"
RECOGNIZER_HELP = (
    "intel (after `fds models fetch`), the path of that network's .xml file, or correlation."
)


class Recognizer(Protocol):
    """Turns a face into a unit vector. Those of one person have a high dot product.

    Attributes:
        key: Names the vectors that a gallery keeps for it. Empty if none are kept.
        threshold: The similarity to a gallery's person that gives a name.
        lead: By which it must also exceed that of the person to others in the gallery.
        same: The similarity from which two views are of one person.
        different: And that under which they are of two.
        grey_handicap: Taken off the similarity to a gallery's grey pictures.
    """

    key: str
    threshold: float
    lead: float
    same: float
    different: float
    grey_handicap: float

    def cut_out(self, image: Bytes, points: ArrayLike) -> Bytes | None:
        """Return the picture of a face with these landmarks, if it is fit to be compared."""

    def describe(self, picture: Bytes) -> Floats:
        """Return the vector of a picture from any recogniser's `cut_out`."""


@dataclass(frozen=True, kw_only=True)
class GallerySettings(Options):
    """Whom to name, with what, and how readily."""

    gallery: str = option(
        "none", "Name the people in this file from `fds enroll`, or in `default`."
    )
    recognizer: str = option(INTEL_FILES.name, RECOGNIZER_HELP)
    min_cosine: float = option(
        MIN_COSINE, "Lowest similarity that gives a name, for intel.", (0, 1)
    )
    min_similarity: float = option(MIN_SIMILARITY, "The same for correlation.", (0, 1))

    @property
    def path(self) -> Path | None:
        """The gallery's file, if there is a gallery."""
        return None if self.gallery in {"", "none"} else gallery_path(self.gallery)

    def load_recognizer(self) -> Recognizer:
        """Return the recogniser, or say how to get it."""
        if self.recognizer == CORRELATION:
            return CorrelationRecognizer(PARTS + 0.5, self.min_similarity)
        path = INTEL_FILES.named(self.recognizer)
        if not path.suffix:
            raise InputError(f"there is no recognizer {self.recognizer!r}; use {RECOGNIZER_HELP}")
        return IntelRecognizer(path, self.min_cosine)
