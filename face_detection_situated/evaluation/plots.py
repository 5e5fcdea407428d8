"""Plots of recall."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from face_detection_situated.evaluation.scoring import Tally
from face_detection_situated.formats.figure_file import write_figure


def plot_recall(tallies: Mapping[str, Tally], path: Path, author: str) -> None:
    """Draw each detector's recall against its false alarms."""
    figure = Figure(figsize=(6.4, 4.2))
    axes = figure.subplots()
    for name, tally in tallies.items():
        false_alarms, recall = tally.curve()
        axes.step(false_alarms, 100 * recall, where="post", label=name.replace("$", r"\$"))
    first = next(iter(tallies.values()))
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(
        xlabel=f"False alarms in {first.frames} images",
        ylabel=f"Recall of {first.faces} faces (%)",
        xlim=(0, None),
        ylim=(0, 101),
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    write_figure(path, figure, author, dpi=120, bbox_inches="tight")
