"""`fds models`."""

import argparse

from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.models import WINDOW_CLASSIFIERS, WINDOW_MODELS
from face_detection_situated.formats.model_files import (
    INTEL_FILES,
    YUNET_FILES,
    ModelFiles,
    file_suffix,
)

_DOWNLOADS = {files.name: files for files in (YUNET_FILES, INTEL_FILES)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("action", nargs="?", choices=("list", "fetch"), default="list")
    add("name", nargs="?", choices=list(_DOWNLOADS), help="What to fetch. Default: both.")
    add(
        "--url",
        default="",
        help="A mirror: of one .onnx or .xml file, or a folder. The checksums still hold.",
    )


def _fetch(name: str | None, url: str) -> None:
    """Fetch each network that is meant, though another may fail."""
    if not name and (suffix := file_suffix(url)):
        name = (INTEL_FILES if suffix == ".xml" else YUNET_FILES).name
    problems = []
    for files in [_DOWNLOADS[name]] if name else _DOWNLOADS.values():
        try:
            files.fetch(url)
        except InputError as error:
            problems.append(f"{files.name}: {error}")
    if problems:
        raise InputError("; ".join(problems))


def _where(files: ModelFiles) -> object:
    return files.paths[0] if files.installed else "run `fds models fetch` to get it"


def run(args: argparse.Namespace) -> None:
    """Download other people's networks if asked, and list the models."""
    if args.action == "fetch":
        _fetch(args.name, args.url)
    print("builtin  shipped with the package")
    print("yunet   ", _where(YUNET_FILES))
    print("\nWindow classifiers, also shipped. -side finds profiles, and -all both views.")
    for name, description in WINDOW_CLASSIFIERS.items():
        others = [other for other in WINDOW_MODELS if other.startswith(f"{name}-")]
        print(f"{name:<14} {description}" + f" ({', '.join(others)})" * bool(others))
    print("\nRecognisers, for naming people.")
    print("intel       ", _where(INTEL_FILES))
    print("correlation  shipped with the package; only for one day's light")
