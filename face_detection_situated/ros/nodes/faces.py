"""`face_detector` and `face_publisher` in one process, with one TF buffer and no topics between."""

from face_detection_situated.ros.nodes.face_detector import FaceDetector, fill_compile_cache
from face_detection_situated.ros.nodes.face_publisher.node import FacePublisher
from face_detection_situated.ros.nodes.spin import FrameDriven, spin_on_frames


def _joined() -> list[FrameDriven]:
    detector, publisher = FaceDetector(), FacePublisher(subscribe=False)
    detector.listener = publisher.share
    return [detector, publisher]


def main() -> None:
    """Run both nodes."""
    fill_compile_cache()
    spin_on_frames(_joined)


if __name__ == "__main__":
    main()
