"""`fds enroll`."""

import argparse
from pathlib import Path

import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.cli.gallery import add_gallery_option
from face_detection_situated.detection.detector import Detector
from face_detection_situated.formats.image_file import read_image
from face_detection_situated.parts.enrolment import sole_face
from face_detection_situated.parts.gallery import (
    clean_name,
    editing_gallery,
    gallery_path,
    spelling_in,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("name", metavar="NAME")
    add("images", type=Path, nargs="+", metavar="IMAGE", help="About five, of this person alone.")
    add_gallery_option(parser)


def _face_in(path: Path, detector: Detector) -> Bytes:
    image = read_image(path)
    try:
        return sole_face(image, detector)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def run(args: argparse.Namespace) -> None:
    """Add the face in every image to the person, or else add nothing."""
    name, path, detector = clean_name(args.name), gallery_path(args.gallery), Detector()
    faces = [_face_in(image, detector) for image in args.images]
    with editing_gallery(path) as people:
        name = spelling_in(people, name)
        theirs = people.setdefault(name, [])
        before = len(theirs)
        for face in faces:
            if not any(np.array_equal(face, known) for known in theirs):
                theirs.append(face)
    print(f"{name}: {len(theirs) - before} added, {len(theirs)} in all, in {path}")
