"""The first thesis's tables, ours beside its own: `python -m benchmarks.thesis [TABLE...]`."""

import argparse
from pathlib import Path

import cv2

from benchmarks import thesis_classifiers, thesis_search
from face_detection_situated.evaluation.plots import check_plot_name

TABLES = {
    "speed": thesis_classifiers.speed_table,
    "cmu": thesis_classifiers.cmu_table,
    "profiles": thesis_classifiers.profile_table,
    "search": thesis_search.search_tables,
    "prior": thesis_search.prior_table,
}


def main() -> None:
    """Print the tables that are named, or all of them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"Any of {', '.join(TABLES)}.")
    parser.add_argument("--plot", type=Path, help="Where to draw the CMU/MIT curves.")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()!r}; use {', '.join(TABLES)}")
    if args.plot:
        check_plot_name(args.plot)
    cv2.setNumThreads(1)
    for name in args.tables or TABLES:
        print(f"\n## {name}\n", flush=True)
        TABLES[name]()
    if args.plot:
        thesis_classifiers.plot(args.plot)


if __name__ == "__main__":
    main()
