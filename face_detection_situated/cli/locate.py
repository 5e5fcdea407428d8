"""`fds locate`."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.cli.arguments import add_options, protect_files
from face_detection_situated.cli.cameras import CameraFitter
from face_detection_situated.detection.face import Face
from face_detection_situated.formats.camera_file import read_camera
from face_detection_situated.formats.depth_file import read_depth
from face_detection_situated.formats.image_file import read_image, write_image
from face_detection_situated.parts.locator.assembly import EVIDENCE
from face_detection_situated.parts.locator.explanation import explain
from face_detection_situated.parts.locator.locate import Location, LocatorSettings, locate_face
from face_detection_situated.parts.naming import Namer
from face_detection_situated.parts.normalisation import normalise
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.search.frame import Frame


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("image", type=Path, metavar="IMAGE")
    add("--explain", type=Path, metavar="FILE", help="Draw the proposals, zones and ratios.")
    add("--aligned", type=Path, metavar="FILE", help="Write the normalised face, 128 x 128.")
    add("--json", action="store_true", help="Print one JSON object.")
    add("--camera", type=Path, metavar="FILE", help="The calibration, for --depth.")
    add("--depth", type=Path, metavar="FILE", help="Registered depth, which gives the scale.")
    add_options(parser, "the camera", StreamSettings, ("depth_unit",))
    add_options(parser, "the locator", LocatorSettings)
    add_options(parser, "naming the person", GallerySettings)


def _frame(args: argparse.Namespace) -> Frame:
    if args.depth and not args.camera:
        raise InputError("depth needs the camera's calibration: add --camera")
    image = read_image(args.image)
    camera = CameraFitter(read_camera(args.camera) if args.camera else None)(image)
    unit = StreamSettings.pick(vars(args)).depth_unit
    return Frame(image, camera, read_depth(args.depth, unit) if args.depth else None)


def _record(frame: Frame, face: Location, namer: Namer | None) -> dict[str, Any]:
    record: dict[str, Any] = dict(zip(EVIDENCE, np.round(face.parts, 2).tolist(), strict=False))
    record["score"] = round(face.score, 2)
    record["evidence"] = {name: round(ratio, 2) for name, ratio in face.evidence.items()}
    if namer:
        named = Face((0, 0, 0, 0), 1.0, face.parts)
        namer.name(frame.image, [named])
        record |= {"name": named.name, "similarity": round(named.similarity, 3)}
    return record


def _table(record: dict[str, Any]) -> str:
    rows = [f"{'part':<10}{'x':>8}{'y':>8}  log ratio"]
    for name, ratio in record["evidence"].items():
        place = "".join(f"{value:8.1f}" for value in record.get(name, ()))
        rows.append(f"{name:<10}{place:<16}{ratio:11.1f}")
    rows.append(f"{'score':<26}{record['score']:11.1f}")
    if "name" in record:
        rows.append(f"{record['name']}, similarity {record['similarity']:.2f}")
    return "\n".join(rows)


def run(args: argparse.Namespace) -> None:
    """Print the face's parts, and write the pictures."""
    settings, naming = LocatorSettings.pick(vars(args)), GallerySettings.pick(vars(args))
    protect_files(vars(args), own=[args.explain, args.aligned])
    namer = Namer.of(naming)
    frame = _frame(args)
    face = locate_face(frame, form=settings.form, min_score=settings.min_score)
    if args.explain:
        best = face or locate_face(frame, form=settings.form, min_score=-math.inf)
        write_image(
            args.explain, explain(frame, best, settings.form, settings.min_score), args.command
        )
    if args.aligned:
        if face is None:
            raise InputError(f"no face was found in {args.image}, so {args.aligned} is not written")
        write_image(args.aligned, normalise(frame.image, face.parts), args.command)
    record = face and _record(frame, face, namer)
    if args.json:
        print(json.dumps({"image": str(args.image), "face": record}))
    else:
        print(_table(record) if record else "no face")
