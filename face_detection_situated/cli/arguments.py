"""Command-line options and settings files, derived from the settings classes."""

import argparse
import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from face_detection_situated.base.options import Options, refuse_unknown
from face_detection_situated.cli.config_file import read_config
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.models import ModelChoice
from face_detection_situated.formats.output_rules import check_outputs
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.search.settings import Settings

_SHARED_WITH_THE_NODE = (ModelChoice, Settings, StreamSettings)
_OUTPUT_OPTIONS = {
    "aligned",
    "annotate",
    "explain",
    "map",
    "out",
    "out_bag",
    "plot",
    "residuals",
    "video",
    "visits",
}
_FILE_SETTINGS = ("map_file", "model", "peer", "recognizer")  # text that may name a file


def add_options(
    parser: argparse.ArgumentParser, title: str, group: type[Options], only: tuple[str, ...] = ()
) -> None:
    """Add an option for each setting of `group`, or for those in `only`."""
    section = parser.add_argument_group(title)
    for field in dataclasses.fields(group):
        if only and field.name not in only:
            continue
        kind = type(field.default)
        how: dict[str, Any] = {"type": kind, "metavar": "NAME" if kind is str else "N"}
        if kind is bool:
            how = {"action": argparse.BooleanOptionalAction}
        default = "" if field.default == "" else f" Default: {field.default}."
        section.add_argument(
            "--" + field.name.replace("_", "-"),
            default=argparse.SUPPRESS,
            help=field.metadata["description"] + default,
            **how,
        )


def add_detector_options(parser: argparse.ArgumentParser) -> None:
    """Add `--config`, `--model` and the detector's settings."""
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="Settings in YAML. Options override them."
    )
    parser.add_argument(
        "--namespace", metavar="NAME", help="Which camera, if --config has sections for several."
    )
    add_options(parser, "model", ModelChoice)
    add_options(parser, "what to look for", Settings)


def chosen(args: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that the user gave, by file and then by option."""
    settings = read_config(args.config, args.namespace) if args.config else {}
    known = [name for group in _SHARED_WITH_THE_NODE for name in group.names()]
    refuse_unknown(list(settings), known, str(args.config))
    return with_camera_file(settings | vars(args))


def with_camera_file(values: dict[str, Any]) -> dict[str, Any]:
    """Return the settings with the node's `camera_file` standing in for a missing `--camera`."""
    if values.get("camera_file") and not values.get("camera"):
        return values | {"camera": Path(str(values["camera_file"])).expanduser()}
    return values


def input_files(values: Mapping[str, Any]) -> list[Path]:
    """Return every file and folder that a command's options tell it to read."""
    given = [value for name, value in values.items() if name not in _OUTPUT_OPTIONS]
    paths = [x for value in given for x in (value if isinstance(value, list) else [value])]
    paths += [Path(values[name]).expanduser() for name in _FILE_SETTINGS if values.get(name)]
    if values.get("gallery"):
        paths.append(GallerySettings.pick(values).path)
    return [path for path in paths if isinstance(path, Path) and path.exists()]


def protect_files(
    values: Mapping[str, Any], named: Iterable[Path | None] = (), own: Iterable[Path | None] = ()
) -> None:
    """Apply `check_outputs` to a command's options. An output that is None was not asked for."""
    check_outputs(values["command"], input_files(values), filter(None, named), filter(None, own))


def detector_from(values: Mapping[str, Any]) -> Detector:
    """Return the detector that these settings describe."""
    return Detector(ModelChoice.pick(values).model, settings=Settings.pick(values))
