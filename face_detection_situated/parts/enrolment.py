"""Finding one person's face among photos or frames that may show others too, and storing it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.face import Face
from face_detection_situated.parts.gallery import (
    MAX_FACES,
    Portrait,
    editing_gallery,
    spelling_in,
)
from face_detection_situated.parts.locator.locate import locate_face
from face_detection_situated.parts.naming import view_quality
from face_detection_situated.parts.pool import described
from face_detection_situated.parts.recognizers import Recognizer
from face_detection_situated.search.frame import Frame

RIVAL = 0.6  # somebody else who is at least this prominent leaves it unclear who is meant
MAX_VIEWS = 8  # the largest faces of an image, which are considered
FACE_OVER_EYES = 2.6  # a face's size over the distance between its eyes


@dataclass(frozen=True, eq=False)
class View:
    """One face of one image, as the recogniser sees it."""

    picture: Bytes
    vector: Floats
    size: float
    quality: float


def view_of(image: Bytes, face: Face, recognizer: Recognizer) -> View | None:
    """Return a face's view, unless it is too small or too far turned."""
    quality = view_quality(face)
    picture = recognizer.cut_out(image, face.landmarks) if quality else None
    if picture is None:
        return None
    return View(picture, recognizer.describe(picture), face.size, quality)


def views_in(image: Bytes, detector: Detector, recognizer: Recognizer) -> list[View]:
    """Return the views of an image's largest faces, or say why there is none."""
    frame = Frame(image)
    faces = sorted(detector.detect(frame), key=lambda face: -face.size)
    # The part locator finds a face that fills the photo, which the detector can miss.
    if not faces and (location := locate_face(frame)):
        size = FACE_OVER_EYES * float(np.linalg.norm(location.parts[1] - location.parts[0]))
        faces = [Face((0, 0, size, size), 1.0, location.parts)]
    if not faces:
        raise InputError("no face was found")
    views = [view for face in faces[:MAX_VIEWS] if (view := view_of(frame.image, face, recognizer))]
    # Otherwise a bystander would stand in for somebody who is turned away.
    if not views or views[0].size < RIVAL * faces[0].size:
        raise InputError("the face is too small, or too far turned, to be recognised")
    return views


def choose(
    images: Sequence[Sequence[View]], known: Sequence[Floats], recognizer: Recognizer
) -> list[View | None]:
    """Return each image's view of the person who is meant, or None if it does not show them.

    That is whoever is like the `known` vectors, or else is the most prominent over all the images.
    """
    views = [view for image in images for view in image]
    vectors = np.array([view.vector for view in views])
    starts = np.cumsum([0, *map(len, images[:-1])])
    prominence = np.array([view.size / image[0].size for image in images for view in image])
    alike = vectors @ vectors.T >= recognizer.same
    support = np.maximum.reduceat(alike * prominence, starts, axis=1).sum(axis=1)
    if len(known):
        support += (
            2 * len(images) * ((vectors @ np.transpose(known)).max(axis=1) >= recognizer.same)
        )
    theirs = vectors[alike[support.argmax()]]
    similarity = dict(zip(views, (vectors @ theirs.T).max(axis=1).tolist(), strict=True))

    chosen: list[View | None] = []
    for image in images:
        view = max(image, key=similarity.__getitem__)
        alone = all(other is view or other.size < RIVAL * view.size for other in image)
        # A poor photo of the person is more likely than one that shows only somebody else.
        least = (recognizer.same + recognizer.different) / 2 if alone else recognizer.same
        chosen.append(view if similarity[view] >= least else None)
    others = [view not in chosen and similarity[view] < recognizer.same for view in views]
    if (support[others] >= RIVAL * support.max()).any():
        raise InputError(
            "it is unclear who is meant, as two people show about equally; "
            "add a photo of the person alone, or crop the others away"
        )
    return chosen


def enrol(path: Path, name: str, views: Sequence[View], recognizer: Recognizer) -> str:
    """Add the best views that there is room for to a gallery, and return a line that says so."""
    best_first = sorted(views, key=lambda view: -view.quality)
    with editing_gallery(path) as people:
        name = spelling_in(people, name)
        theirs = people.setdefault(name, [])
        files, before = {portrait.file for portrait in theirs}, len(theirs)
        new = [
            p
            for p in dict.fromkeys(Portrait.of(v.picture) for v in best_first)
            if p.file not in files
        ]
        if new and before == MAX_FACES:
            raise InputError(f"{name} has the most faces that a gallery holds, {MAX_FACES}")
        theirs += new[: MAX_FACES - before]
        for portraits in people.values():
            portraits[:] = [described(portrait, recognizer) for portrait in portraits]
    return f"{name}: {len(theirs) - before} added, {len(theirs)} in all, in {path}"
