"""Calibrate, capture, tour and replay; print the figures, and leave the video, plot and bag."""

import argparse
from pathlib import Path

import cv2

from benchmarks.launch_files import ROOT
from benchmarks.scenario import pictures, replay
from benchmarks.scenario.robot import DEPTH, IMAGES, INFO, SimulatedRobot
from benchmarks.scenario.setting_up import calibrate, capture
from benchmarks.scenario.tour import score, tour
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.messages.images import IMAGE


def run(folder: Path) -> dict[str, float]:
    """Run the scenario, and return its figures."""
    cv2.setNumThreads(1)
    figures: dict[str, float] = {}

    def note(more: dict[str, float]) -> None:
        figures.update(more)
        print(*(f"| {name} | {value:.3g} |" for name, value in more.items()), sep="\n", flush=True)

    with SimulatedRobot() as robot:
        note(calibrate(robot))
        for motion in ("rotate", "translate"):
            note(capture(robot, motion))
        tours = {"room map": tour(robot, "/faces/detections")}
        note(score(tours["room map"], "room map"))
        second = {"namespace": "rgbd", "detector_config": str(ROOT / "config/simulation.yaml")}
        robot.launch("detect", image=IMAGES, depth=DEPTH, use_sim_time="true", **second)
        robot.listen(DEPTH, IMAGE)
        robot.until(lambda: robot.heard[DEPTH])
        tours["live depth"] = moments = tour(robot, "/rgbd/faces/detections")
        note(score(moments, "live depth"))
    start, end = seconds(moments[0].image), seconds(moments[-1].image)
    topics = {t: [m for m in robot.heard[t] if start <= seconds(m) <= end] for t in (DEPTH, INFO)}
    topics |= {
        "/tf": robot.tf_between(start - 0.2, end + 0.2),
        "/tf_static": robot.heard["/tf_static"],
    }
    replay.record(folder / "bag", topics | {IMAGES: [moment.image for moment in moments]})
    pictures.film(tours, folder)
    pictures.plot(tours, folder / "positions.png")
    note(replay.compare(folder / "bag", folder / "faces.jsonl"))
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("fds_scenario"), help="A new folder.")
    out = parser.parse_args().out
    out.mkdir(parents=True)
    run(out)
