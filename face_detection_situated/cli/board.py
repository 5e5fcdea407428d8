"""`fds board`."""

import argparse
from pathlib import Path

from face_detection_situated.calibration.targets.board import Board
from face_detection_situated.calibration.targets.printing import PAPERS, write_board
from face_detection_situated.cli.arguments import add_options, protect_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="A .pdf, .svg or .png.")
    add("--paper", type=str.lower, choices=PAPERS, help="By default the smallest A size that fits.")
    add_options(parser, "the board", Board)


def run(args: argparse.Namespace) -> None:
    """Write the board."""
    board = Board.pick(vars(args))
    protect_files(vars(args), own=[args.out])
    paper = write_board(args.out, board, args.paper or "", args.command)
    print(f"wrote {args.out}: a {board} on {paper}; print it at 100%, and measure a square")
