"""The correlation matcher on ORL, in random pools of eight people.

    python -m benchmarks.recognition [--tuning]

People 1 to 20 chose the method and the threshold (`--tuning`). People 21 to 40 give the figures.
"""

import argparse
import time
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated import Detector, Frame
from face_detection_situated.base.arrays import Bytes
from face_detection_situated.evaluation.data import DATA
from face_detection_situated.evaluation.portraits import portraits, read_grey, records
from face_detection_situated.parts.correlation import MIN_SIMILARITY, cut_out, signature
from face_detection_situated.parts.locator.locate import locate_face

PEOPLE, PHOTOS, POOL, DRAWS = 20, 10, 8, 500
TUNED_STRANGERS = 2  # percent, which leaves room for other people to be more alike


def orl(*, tuning: bool) -> list[Bytes]:
    """Return twenty people's photos, each person's ten together."""
    files = sorted(record["file"] for record in records("orl"))
    half = files[: PEOPLE * PHOTOS] if tuning else files[PEOPLE * PHOTOS :]
    return [read_grey(DATA / "orl" / name) for name in half]


def trials(similarity: NDArray, enrolled: int = 5) -> tuple[NDArray, NDArray, NDArray]:
    """Return each known face's best similarity, whether it is to the right person, and strangers'.

    Each draw takes a pool, and splits every person's photos into enrolment and test.
    """
    similarity = similarity.reshape(PEOPLE, PHOTOS, PEOPLE, PHOTOS)
    random, known, right, strangers = np.random.default_rng(0), [], [], []
    for _ in range(DRAWS):
        people, photos = random.permutation(PEOPLE), random.permutation(PHOTOS)
        best = similarity[:, :, people[:POOL]][..., photos[:enrolled]].max(axis=-1)
        theirs = best[people[:POOL]][:, photos[enrolled:]]
        known.append(theirs.max(axis=-1))
        right.append((theirs.argmax(axis=-1) == np.arange(POOL)[:, None]) & (known[-1] > 0))
        strangers.append(best[people[POOL:]].max(axis=-1))
    return np.ravel(known), np.ravel(right), np.ravel(strangers)


def enrolled_face(image: Bytes, detector: Detector) -> Bytes:
    """Return a portrait's face as the part locator finds it, or else as the detector does."""
    location = locate_face(image)
    return cut_out(
        image, location.parts if location else detector.detect(Frame(image))[0].landmarks
    )


def signatures(images: list[Bytes], find: Callable, size: int) -> NDArray:
    """Return each image's signature; zeros, which match nobody, where no face is found."""
    faces = [
        None if (points := find(image)) is None else cut_out(image, points) for image in images
    ]
    return np.array([np.zeros(size) if face is None else signature(face) for face in faces])


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true")
    tuning = parser.parse_args().tuning
    cv2.setNumThreads(1)
    images, detector = orl(tuning=tuning), Detector()
    enrolled = np.array([signature(enrolled_face(image, detector)) for image in images])

    def located(image: Bytes) -> NDArray | None:
        return face.parts if (face := locate_face(image)) else None

    def detected(image: Bytes) -> NDArray | None:
        faces = detector.detect(Frame(image))
        return max(faces, key=lambda face: face.box[2]).landmarks if faces else None

    framed = [cv2.copyMakeBorder(image, *[40] * 4, cv2.BORDER_REPLICATE) for image in images]
    halved = [
        cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for image in framed
    ]
    print(
        f"Threshold {MIN_SIMILARITY}. The thesis: all located faces were recognised; no threshold."
    )
    print(
        "| Test faces | Enrolled | Found | Nearest is right | "
        "Named rightly | Named wrongly | Strangers named |"
    )
    for name, photos, find, counts in (
        ("located by parts", images, located, (5, 3, 1)),
        ("detector", images, detected, (5,)),
        ("detector, 40 px margin", framed, detected, (5,)),
        ("detector, margin, half size", halved, detected, (5,)),
    ):
        rows = signatures(photos, find, enrolled.shape[1])
        for count in counts:
            known, right, strangers = trials(rows @ enrolled.T, count)
            named = known >= MIN_SIMILARITY
            shares = (
                rows.any(axis=1),
                right,
                right & named,
                ~right & named,
                strangers >= MIN_SIMILARITY,
            )
            print(f"| {name} | {count} |", *(f"{share.mean():.1%} |" for share in shares))
            if tuning and count == 5:
                print(
                    f"  {TUNED_STRANGERS}% of strangers reach",
                    np.percentile(strangers, 100 - TUNED_STRANGERS).round(3),
                )

    others = portraits("tuning" if tuning else "test")
    start = time.process_time()
    rows = np.array([signature(cut_out(other.image, other.parts)) for other in others])
    print(f"{(time.process_time() - start) / len(rows) * 1e3:.1f} ms a face")
    pools = np.random.default_rng(0).permuted(np.tile(np.arange(len(rows)), (DRAWS, 1)), axis=1)
    named = [
        (rows[p[5 * POOL :]] @ rows[p[: 5 * POOL]].T).max(axis=1) >= MIN_SIMILARITY for p in pools
    ]
    print(f"LFW strangers named, against {5 * POOL} other LFW portraits: {np.mean(named):.1%}")


if __name__ == "__main__":
    main()
