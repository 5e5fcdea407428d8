"""A bag of detections. It appears whole, or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from face_detection_situated.pipeline import FrameResult
from face_detection_situated.ros.bags.replay import Recorded
from face_detection_situated.ros.bags.writer import writing_bag
from face_detection_situated.ros.messages.headers import frame_of, in_frame
from face_detection_situated.ros.messages.outputs import OUTPUTS
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.runs.outputs import Output


@contextmanager
def bag_output(path: Path, settings: StreamSettings) -> Iterator[Output]:
    """Write the topics that `face_detector` would have published."""

    def write(recorded: Recorded, result: FrameResult | None) -> None:
        if result is None:
            return
        faces = settings.in_image_frame(result.faces)
        header = in_frame(recorded.image.header, frame_of(recorded.image))
        for topic, (kind, build) in OUTPUTS.items():
            bag.write_serialised(f"/{topic}", recorded.time, kind, build(header, faces))

    with writing_bag(path) as bag:
        yield write
