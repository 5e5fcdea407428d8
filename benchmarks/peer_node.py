"""`face_detector` with whole-frame YuNet in place of its search. All else is the same."""

from collections.abc import Iterator

from face_detection_situated import Detector, Face, Frame
from face_detection_situated.evaluation.benchmark import whole_frame_yunet
from face_detection_situated.evaluation.data import YUNET
from face_detection_situated.ros.nodes import face_detector


class WholeFrame(Detector):
    """Gives no positions, which is to the peer's advantage."""

    def __init__(self, model: str) -> None:
        super().__init__(model)
        self._find = whole_frame_yunet(YUNET)

    def search(self, frame: Frame, budget: float | None = None, **_: object) -> Iterator[Face]:
        """Yield YuNet's faces."""
        yield from self._find(frame)


if __name__ == "__main__":
    face_detector.Detector = WholeFrame
    face_detector.main()
