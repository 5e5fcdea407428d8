"""Hand-held captures drawn from TUM RGB-D's freiburg1_rpy (Sturm et al., CC BY 4.0)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks import clips
from face_detection_situated import Camera
from face_detection_situated.base.arrays import Doubles
from face_detection_situated.geometry.poses import from_quaternion
from face_detection_situated.simulation.rendering.captures import Capture

# The data set's calibration. Most of its users leave the distortion out.
PINHOLE = Camera(640, 480, 517.3, 516.5, 318.6, 255.3)
DISTORTED = Camera(640, 480, 517.3, 516.5, 318.6, 255.3, (0.2624, -0.9531, -0.0054, 0.0026, 1.1633))
DEPTH_SCALE = 5000  # steps a metre
VIEWS = 7
MAX_TURN = math.radians(18)  # from the reference
MIN_SPAN, MAX_SPAN = 0.06, 0.11  # metres between the two views that are farthest apart
MAX_DRAWS = 100_000


@dataclass(frozen=True)
class Recording:
    """Each frame's stamp, colour and depth files, and pose by motion capture."""

    stamps: Doubles
    images: list[Path]
    depths: list[Path]
    poses: Doubles

    @classmethod
    def read(cls, folder: Path) -> "Recording":
        """Read a folder with TUM's `rgb.txt`, `depth.txt` and `groundtruth.txt`."""
        colour, depth = (np.loadtxt(folder / name, str) for name in ("rgb.txt", "depth.txt"))
        stamps, track = colour[:, 0].astype(float), np.loadtxt(folder / "groundtruth.txt")
        nearest = np.abs(stamps[:, None] - depth[:, 0].astype(float)).argmin(axis=1)
        # A quaternion and its negative are one rotation, but must not be averaged.
        flips = np.sign((track[1:, 4:] * track[:-1, 4:]).sum(axis=1))
        track[1:, 4:] *= np.cumprod(flips)[:, None]
        rows = np.column_stack([np.interp(stamps, track[:, 0], column) for column in track.T[1:]])
        return cls(
            stamps,
            [folder / name for name in colour[:, 1]],
            [folder / name for name in depth[nearest, 1]],
            np.array([from_quaternion(row[:3], row[3:]) for row in rows]),
        )

    @classmethod
    def excerpt(cls) -> "Recording":
        """Return the 150 frames that the test data has as `camera_rolling`."""
        clip = clips.records()["camera_rolling"]
        folder, frames = clips.FOLDER / clip["folder"], np.arange(clip["frames"])
        return cls(
            frames / clip["fps"],
            [folder / f"{frame:04}.jpg" for frame in frames],
            [folder / f"{frame:04}_depth.png" for frame in frames],
            np.array(clip["poses"]),
        )

    def draws(self, seed: int) -> Iterator[list[int]]:
        """Yield seven of the slowest third of the frames. The middle one is the reference."""
        random, rotations = np.random.default_rng(seed), self.poses[:, :3, :3]
        speeds = np.linalg.norm(np.gradient(rotations, self.stamps, axis=0), axis=(1, 2))
        slow = np.flatnonzero(speeds <= np.quantile(speeds, 1 / 3))
        for reference in random.choice(slow, MAX_DRAWS):
            cosines = ((rotations[slow] * rotations[reference]).sum(axis=(1, 2)) - 1) / 2
            facing = slow[(cosines >= math.cos(MAX_TURN)) & (slow != reference)]
            if len(facing) < VIEWS - 1:
                continue
            frames = sorted(random.choice(facing, VIEWS - 1, replace=False).tolist())
            frames.insert(VIEWS // 2, int(reference))
            places = self.poses[frames, :3, 3]
            if MIN_SPAN <= np.linalg.norm(places[:, None] - places, axis=2).max() <= MAX_SPAN:
                yield frames

    def capture(self, frames: list[int], camera: Camera) -> Capture:
        """Return these frames, with the Kinect's depth of the middle one as the truth."""
        depth = cv2.imread(str(self.depths[frames[VIEWS // 2]]), cv2.IMREAD_UNCHANGED)
        truth = np.where(depth > 0, depth / DEPTH_SCALE, np.nan).astype(np.float32)
        images = [cv2.imread(str(self.images[frame])) for frame in frames]
        return Capture(camera, images, list(self.poses[frames]), truth, [])
