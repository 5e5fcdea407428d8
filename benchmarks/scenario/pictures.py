"""What the scenario leaves to look at."""

from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from benchmarks.scenario.tour import Moment
from face_detection_situated.detection.drawing import annotate
from face_detection_situated.ros.messages.images import decode_colour
from face_detection_situated.simulation.gazebo.scene import DECOYS


def film(tours: dict[str, list[Moment]], folder: Path) -> None:
    """Write the tours as one video, and the last one's first frame as a picture."""
    video = cv2.VideoWriter(
        str(folder / "run.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 10, (640, 480)
    )
    for title, moments in tours.items():
        for moment in moments:
            picture = annotate(decode_colour(moment.image), moment.faces)
            if moment is moments[0]:
                cv2.imwrite(str(folder / "frame.jpg"), picture, (cv2.IMWRITE_JPEG_QUALITY, 85))
            video.write(
                cv2.putText(picture, title, (10, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (0, 0, 0), 2)
            )
    video.release()


def plot(tours: dict[str, list[Moment]], path: Path) -> None:
    """Draw the true and the detected positions from above."""
    figure = Figure((9, 5.6), layout="constrained")
    for axes, (title, moments) in zip(
        figure.subplots(1, len(tours), sharey=True), tours.items(), strict=True
    ):
        entries = [entry for moment in moments for entry in moment.people.values()]
        axes.plot(
            *np.transpose([at[:2] for _, face, at in entries if face]),
            ".",
            color="tab:orange",
            label="detected",
        )
        axes.plot(
            *np.transpose([true[:2] for true, _, _ in entries]), "k.", markersize=2.5, label="true"
        )
        axes.plot(*np.transpose([centre[:2] for centre, _ in DECOYS.values()]), "rx", label="decoy")
        axes.plot(*np.transpose([moment.eye[:2] for moment in moments]), label="camera")
        axes.set(title=title, aspect="equal", xlim=(-0.3, 4.7), ylim=(-2.5, 3.2), xlabel="x (m)")
    figure.axes[0].set_ylabel("y (m)")
    figure.axes[0].legend(loc="upper left")
    figure.savefig(path, dpi=80)
