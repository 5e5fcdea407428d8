"""Print the follower's figures: `python -m benchmarks.following [PART...]`."""

import argparse
import statistics
from pathlib import Path

import numpy as np

from benchmarks.following import searching, tracking
from benchmarks.following.searching import PLAIN, RASTERS, TRIALS, Oracle, Situated

EXPOSURES = {"1/60 s": 1 / 60, "1/30 s": 1 / 30}
STARTS = (-2.5, 0.0, 2.5)  # pans


def row(*cells: object) -> None:
    """Print one row of a table."""
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def search(_: argparse.Namespace) -> None:
    """Print the mean and the longest time to find somebody, and ours as a share of each."""
    for title, exposure in EXPOSURES.items():
        methods = {
            "follower": Situated(),
            "with no prior": Situated(prior=False),
            "with no map either": Situated(room=False, prior=False),
            "plain raster": PLAIN,
            **{name: searching.tuned(*start, exposure) for name, start in RASTERS.items()},
            "told where the person is": Oracle(),
        }
        times = {name: searching.times(each, TRIALS, exposure) for name, each in methods.items()}
        row(f"Exposure {title}", "Mean (s)", "Longest (s)", "Ours over it", "95% interval", "")
        picks = np.random.default_rng(0).integers(len(TRIALS), size=(2000, len(TRIALS)))
        ours = np.take(times["follower"], picks).mean(axis=1)
        for name, taken in times.items():
            low, high = np.percentile(ours / np.take(taken, picks).mean(axis=1), (2.5, 97.5))
            ratio = statistics.mean(times["follower"]) / statistics.mean(taken)
            interval = f"{low:.2f} to {high:.2f}"
            row(name, statistics.mean(taken), max(taken), ratio, interval, methods[name])


def follow(_: argparse.Namespace) -> None:
    """Print how well the modelled robot follows."""
    row("Case", "Within 5 degrees (%)", "Worst (degrees)", "The head's range (degrees)")
    for name, case in tracking.CASES.items():
        row(name, *tracking.follow(*case))


def cost(_: argparse.Namespace) -> None:
    """Print the CPU time that the follower adds."""
    from benchmarks.following.cost import CASES, measure  # noqa: PLC0415 - needs ROS

    row("Case", "Without (ms a frame)", "Added (ms a frame)", "Commands a second")
    for name, figures in zip(CASES, measure(list(CASES.values())), strict=True):
        row(name, *figures)


def gazebo(args: argparse.Namespace) -> None:
    """Print the figures from Gazebo, with the real detector."""
    from benchmarks.scenario import following  # noqa: PLC0415 - needs ROS

    with following.FollowingScenario(live_depth=str(not args.plain).lower()) as robot:
        for run, amount in (
            (following.survey, STARTS[1:2] if args.plain else STARTS),
            (following.follow_stander, 6),
            (following.follow_walker, 12),
        ):
            for figure in run(robot, amount).items():
                row(*figure)


def animation(args: argparse.Namespace) -> None:
    """Film the follower in Gazebo."""
    from benchmarks.scenario.animation import film  # noqa: PLC0415 - needs ROS

    film(args.out)


PARTS = {part.__name__: part for part in (search, follow, cost, gazebo, animation)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Of: {', '.join(PARTS)}.")
    parser.add_argument("--plain", action="store_true", help="In Gazebo, use no depth camera.")
    parser.add_argument("--out", type=Path, default=Path("following.webp"), help="The animation.")
    arguments = parser.parse_args()
    for name in arguments.parts or list(PARTS)[:-1]:
        PARTS[name](arguments)
