"""`fds models`."""

import argparse

from face_detection_situated.detection.models import WINDOW_CLASSIFIERS, WINDOW_MODELS
from face_detection_situated.detection.yunet_file import URL, cache_path, fetch_yunet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("action", nargs="?", choices=("list", "fetch"), default="list")
    parser.add_argument(
        "--url", default=URL, help="A mirror of the authors' file. Its sha256 is still checked."
    )


def run(args: argparse.Namespace) -> None:
    """Download YuNet if asked, and list the models."""
    if args.action == "fetch":
        fetch_yunet(args.url)
    print("builtin  shipped with the package")
    print(
        "yunet   ", cache_path() if cache_path().is_file() else "run `fds models fetch` to get it"
    )
    print("\nWindow classifiers, also shipped. -side finds profiles, and -all both views.")
    for name, description in WINDOW_CLASSIFIERS.items():
        others = [other for other in WINDOW_MODELS if other.startswith(f"{name}-")]
        print(f"{name:<14} {description}" + f" ({', '.join(others)})" * bool(others))
