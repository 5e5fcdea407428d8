"""The two face nodes and `face_follower` in one process, which then needs no second copy of TF."""

import time

from face_detection_situated.ros.nodes.detections import Detections, Picture
from face_detection_situated.ros.nodes.face_detector import FaceDetector, fill_compile_cache
from face_detection_situated.ros.nodes.face_follower.node import FaceFollower, spin_with_follower
from face_detection_situated.ros.nodes.face_publisher.node import FacePublisher
from face_detection_situated.ros.nodes.spin import FrameDriven
from face_detection_situated.ros.stream.transforms import TransformBuffer


def _joined() -> tuple[list[FrameDriven], FaceFollower]:
    detector, publisher = FaceDetector(), FacePublisher(subscribe=False)

    def pause(seconds: float) -> None:
        time.sleep(seconds)
        detector.step()
        publisher.step()

    follower = FaceFollower(subscribe=False, pause=pause)

    def share(detections: Detections, picture: Picture, transforms: TransformBuffer) -> None:
        publisher.share(detections, picture, transforms)  # which names them, and attends to one
        follower.topics.share(detections, transforms)

    detector.listener = share
    return [detector, publisher], follower


def main() -> None:
    """Run the three nodes."""
    fill_compile_cache()
    spin_with_follower(_joined)


if __name__ == "__main__":
    main()
