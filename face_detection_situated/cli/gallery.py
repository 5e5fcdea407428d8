"""`fds gallery`."""

import argparse
import json

from face_detection_situated.parts.gallery import (
    DEFAULT_GALLERY,
    forget,
    gallery_path,
    read_gallery,
)


def add_gallery_option(parser: argparse.ArgumentParser, default: str = DEFAULT_GALLERY) -> None:
    """Declare which gallery to work on."""
    parser.add_argument(
        "--gallery",
        default=default,
        metavar="FILE",
        help="Default: face_detection_situated/gallery.json in ~/.local/share.",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options, which may come before or after the action."""
    actions = parser.add_subparsers(metavar="ACTION")
    listing = actions.add_parser("list", help="List the people. This is the default.")
    forgetting = actions.add_parser("forget", help="Remove people, with all their faces.")
    forgetting.add_argument("names", nargs="+", metavar="NAME")
    for one in (parser, listing, forgetting):
        add_gallery_option(one, argparse.SUPPRESS)
        one.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="Print one JSON object."
        )
    parser.set_defaults(gallery=DEFAULT_GALLERY, json=False, names=[])


def run(args: argparse.Namespace) -> None:
    """Forget people if that was asked, and list those who are left."""
    path = gallery_path(args.gallery)
    people = forget(path, args.names) if args.names else read_gallery(path)
    counts = {name: len(people[name]) for name in sorted(people, key=str.casefold)}
    if args.json:
        print(json.dumps(counts))
    else:
        print("faces  name", *(f"{count:5}  {name}" for name, count in counts.items()), sep="\n")
