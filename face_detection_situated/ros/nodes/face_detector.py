"""The `face_detector` node: camera topics in, tracked faces out."""

import sys
import time
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.processes import run_silently
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.models import ModelChoice
from face_detection_situated.pipeline import FacePipeline, FrameResult, read_places, read_room
from face_detection_situated.ros.messages.detections import (
    DETECTIONS_2D,
    OUTPUTS,
    REJECTED_TOPIC,
    boxes_message,
)
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD, ROOM_TOPIC, room_from_cloud
from face_detection_situated.ros.nodes.health import Health
from face_detection_situated.ros.nodes.inputs import Input, camera_inputs, subscribe_to_tf
from face_detection_situated.ros.nodes.parameters import Values, bind_parameters
from face_detection_situated.ros.nodes.ros_messages import make, message_type
from face_detection_situated.ros.nodes.spin import spin, steady_timer
from face_detection_situated.ros.stream.camera_stream import CameraStream
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.synchroniser import SynchronisedMessages
from face_detection_situated.search.coverage import coverage
from face_detection_situated.search.settings import Settings

CATCH_UP = 0.05  # seconds spent on waiting frames before skipping to the newest
REPORT_PERIOD = 1.0
FOLLOW_PERIOD = 0.25
SAVE_PERIOD = 60.0


class FaceDetector(LifecycleNode):  # type: ignore[misc]
    """A lifecycle node that starts itself. While inactive it subscribes to nothing."""

    def __init__(self) -> None:
        super().__init__("face_detector")
        self._stream = CameraStream(StreamSettings())
        self._pipeline = FacePipeline(name=self.resolve_topic_name("image"))
        self._inputs: dict[str, Input] = {}
        self._tf: list[Any] = []
        self._ticks: list[Any] = []
        self._frames = self._skipped = 0
        self._latest: FrameResult | None = None
        self._since, self._recent_frames, self._recent_seconds = time.monotonic(), 0, 0.0
        self._health = Health(self)
        bind_parameters(self, (ModelChoice, Settings, StreamSettings), self._apply)
        self._outputs = [
            (self.create_publisher(message_type(kind), topic, 10), build)
            for topic, (kind, build) in OUTPUTS.items()
        ]
        self._rejected = self.create_publisher(message_type(DETECTIONS_2D), REJECTED_TOPIC, 10)
        self.trigger_configure()
        self.trigger_activate()

    def _apply(self, values: Values) -> None:
        """Load whatever the new settings name, and only then put them in force."""
        model, settings = ModelChoice.pick(values).model, Settings.pick(values)
        new, old, pipeline = StreamSettings.pick(values), self._stream.settings, self._pipeline
        detector, room, prior = pipeline.detector, pipeline.room, pipeline.detector.prior
        if new.map_file != old.map_file:
            room = read_room(new.map_file, new.fixed_frame)
        if (new.place_file, new.fixed_frame) != (old.place_file, old.fixed_frame):
            self.save_places()
            prior = read_places(new.place_file, new.fixed_frame)
        if detector.model != model:
            detector = Detector(model)
        detector.warm_up()
        detector.settings, detector.prior = settings, prior
        pipeline.tracker.detector, pipeline.room = detector, room
        self._stream.configure(new)

    def save_places(self) -> None:
        """Write what has been learnt of where faces appear, if that is kept."""
        try:
            self._pipeline.save_places(self._stream.settings.place_file)
        except (InputError, OSError) as error:
            self._health.note("place_file", f"cannot save place_file: {error}")

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Subscribe."""
        self._inputs = camera_inputs(self, self._receive, with_depth=True)
        self._inputs["room"] = Input(self, ROOM_TOPIC, [POINT_CLOUD], self._receive_room)
        image, depth = self._inputs["image"].topic, self._inputs["depth"].topic
        self._stream = CameraStream(self._stream.settings, image, depth)
        self._tf = subscribe_to_tf(self, self._receive)
        self._deadline = steady_timer(self, 0.05, self._drain)
        self._deadline.cancel()
        self._ticks = [
            self._deadline,
            steady_timer(self, FOLLOW_PERIOD, self._follow),
            steady_timer(self, REPORT_PERIOD, self._report),
            steady_timer(self, SAVE_PERIOD, self.save_places),
        ]
        return super().on_activate(state)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Unsubscribe."""
        self.save_places()
        while self._inputs:
            self._inputs.popitem()[1].close()
        while self._tf:
            self.destroy_subscription(self._tf.pop())
        while self._ticks:
            self.destroy_timer(self._ticks.pop())
        return super().on_deactivate(state)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Unsubscribe, from whichever state."""
        self.on_deactivate(state)
        return super().on_shutdown(state)

    def _receive(self, role: str, message: Message) -> None:
        with self._health.surviving(role):
            self._stream.add(role, message, time.monotonic())
        if self._stream.waiting:
            self._drain()

    def _drain(self) -> None:
        start = time.monotonic()
        ready = list(self._stream.ready(start))
        for messages in ready:
            if messages is not ready[-1] and time.monotonic() - start > CATCH_UP:
                self._skipped += 1
                continue
            with self._health.surviving("image"):
                self._process(messages)
        if self._stream.waiting:
            self._deadline.reset()
        else:
            self._deadline.cancel()

    def _receive_room(self, cloud: Message) -> None:
        with self._health.surviving("room"):
            self._pipeline.room = room_from_cloud(cloud)

    def _process(self, messages: SynchronisedMessages) -> None:
        start = time.thread_time()
        decoded = self._stream.decode(messages)
        result = self._pipeline.process(decoded.frame, self._stream.fixed_frame_in)
        self._publish(messages.image.header, result)
        for name, problem in (decoded.problems | result.warnings).items():
            self._health.note(name, problem)
        if messages.depth is None and not self._inputs["depth"].silence():
            self._health.note("depth", "depth and image stamps differ by more than max_depth_skew")
        self._frames, self._latest = self._frames + 1, result
        self._recent_frames += 1
        self._recent_seconds += time.thread_time() - start

    def _publish(self, header: Message, result: FrameResult) -> None:
        """Send each output that has a subscriber."""
        in_image_frame = self._stream.settings.in_image_frame
        if self._rejected.get_subscription_count():
            self._rejected.publish(boxes_message(make, header, in_image_frame(result.rejected)))
        for publisher, build in self._outputs:
            if publisher.get_subscription_count():
                publisher.publish(build(make, header, in_image_frame(result.faces)))

    def _follow(self) -> None:
        for source in self._inputs.values():
            source.follow()

    def _report(self) -> None:
        image, depth, now = self._inputs["image"], self._inputs["depth"], time.monotonic()
        self._health.note("image_topic", image.silence())
        if depth.expected:
            self._health.note("depth_topic", depth.silence())
        if not self._stream.calibrated:
            self._health.note("info_topic", self._inputs["info"].silence())
        figures = {
            "frames": self._frames,
            "dropped": self._skipped + image.lost,
            "rate_hz": f"{self._recent_frames / (now - self._since):.1f}",
            "cpu_ms_per_frame": f"{1e3 * self._recent_seconds / max(self._recent_frames, 1):.2f}",
        }
        figures["room_points"] = len(self._pipeline.room or ())
        figures["rejected_faces"] = len(self._pipeline.tracker.rejected)
        if self._latest:
            space = self._pipeline.detector.search_space(self._latest.frame)
            height, width = self._latest.frame.image.shape[:2]
            share = coverage(space, width, height, columns=20).mean()
            figures["searched_percent"], self._latest = f"{100 * share:.0f}", None
        self._health.publish(figures, working=self._recent_frames > 0)
        self._since, self._recent_frames, self._recent_seconds = now, 0, 0.0


def main() -> None:
    """Run the node."""
    # On a first run the compiler would hold 60 MB for good, so a child fills its cache instead.
    fill_cache = "import face_detection_situated as fds; fds.Detector().warm_up()"
    run_silently([sys.executable, "-c", fill_cache])
    spin(FaceDetector, FaceDetector.save_places)


if __name__ == "__main__":
    main()
