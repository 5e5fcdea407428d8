"""`fds gallery`."""

import argparse
import json

from face_detection_situated.errors import InputError
from face_detection_situated.parts.gallery import (
    DEFAULT_GALLERY,
    editing_gallery,
    gallery_path,
    read_gallery,
    spelling_in,
)


def add_gallery_option(parser: argparse.ArgumentParser) -> None:
    """Declare which gallery to work on."""
    parser.add_argument(
        "--gallery",
        default=DEFAULT_GALLERY,
        metavar="FILE",
        help="Default: face_detection_situated/gallery.json in ~/.local/share.",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("action", nargs="?", choices=("list", "forget"), default="list")
    add("names", nargs="*", metavar="NAME", help="The people to forget.")
    add("--json", action="store_true", help="Print the list as one JSON object.")
    add_gallery_option(parser)


def run(args: argparse.Namespace) -> None:
    """Forget people if that was asked, and list those who are left."""
    if (args.action == "forget") != bool(args.names):
        raise InputError("use `fds gallery list`, or `fds gallery forget NAME...`")
    path = gallery_path(args.gallery)
    people = read_gallery(path)
    if args.names:
        with editing_gallery(path) as people:
            for name in {spelling_in(people, name) for name in args.names}:
                if people.pop(name, None) is None:
                    raise InputError(f"{path} holds nobody called {name!r}")
    counts = {name: len(people[name]) for name in sorted(people, key=str.casefold)}
    if args.json:
        print(json.dumps(counts))
    else:
        print("faces  name", *(f"{count:5}  {name}" for name, count in counts.items()), sep="\n")
