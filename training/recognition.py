"""The average face, and the ways in which faces most often vary.

    python -m training.recognition

It reads the training split of `faces_mtfl`. Run it after `training.parts`, which aligns the faces.
"""

import cv2
import numpy as np

from face_detection_situated.base.files import replacing
from face_detection_situated.evaluation.portraits import portraits
from face_detection_situated.parts.correlation import WEIGHTS, cut_out, measure

AXES = 128


def main() -> None:
    """Write weights that leave the same variance along each of the leading axes."""
    cv2.setNumThreads(1)
    faces = [cut_out(portrait.image, portrait.parts) for portrait in portraits("training")]
    rows = np.array([measure(face) for face in faces if face is not None])
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    damping = 1 - np.sqrt(variances[-AXES - 1] / variances[-AXES:])
    with replacing(WEIGHTS) as draft:
        np.savez_compressed(
            draft, mean=rows.mean(axis=0), axes=np.float16(axes.T[-AXES:]), damping=damping
        )
    print(len(rows), "faces")


if __name__ == "__main__":
    main()
