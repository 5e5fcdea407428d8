"""The `face_detector` node: camera topics in, tracked faces out."""

import sys
import time
from functools import partial
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from face_detection_situated.classifiers.models import ModelChoice
from face_detection_situated.detector import Detector
from face_detection_situated.errors import InputError
from face_detection_situated.frame import Frame
from face_detection_situated.messages.detections import (
    DETECTIONS_2D,
    OUTPUTS,
    REJECTED_TOPIC,
    boxes_message,
)
from face_detection_situated.messages.frames import FrameBuilder
from face_detection_situated.messages.headers import Message
from face_detection_situated.messages.pairing import Bundle, Pairing
from face_detection_situated.messages.room_cloud import POINT_CLOUD, ROOM_TOPIC
from face_detection_situated.messages.stream_settings import StreamSettings
from face_detection_situated.nodes.health import Health
from face_detection_situated.nodes.inputs import Input, camera_inputs, subscribe_to_tf
from face_detection_situated.nodes.parameters import Values, bind_parameters
from face_detection_situated.nodes.ros_messages import make, message_type
from face_detection_situated.nodes.spin import spin, steady_timer
from face_detection_situated.processes import run_silently
from face_detection_situated.search.coverage import coverage
from face_detection_situated.settings import Settings
from face_detection_situated.tracker import Tracker

CATCH_UP = 0.05  # seconds spent on waiting frames before skipping to the newest
REPORT_PERIOD = 1.0
FOLLOW_PERIOD = 0.25
SAVE_PERIOD = 60.0


class FaceDetector(LifecycleNode):  # type: ignore[misc]
    """A lifecycle node that starts itself. While inactive it subscribes to nothing."""

    def __init__(self) -> None:
        super().__init__("face_detector")
        self._pairing = Pairing(StreamSettings())
        self._tracker: Tracker | None = None
        self._inputs: dict[str, Input] = {}
        self._tf: list[Any] = []
        self._ticks: list[Any] = []
        self._frames = self._skipped = 0
        self._latest: Frame | None = None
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
        model, settings = ModelChoice.pick(values).model, Settings.pick(values)
        stream = StreamSettings.pick(values)
        room = self._pairing.room
        if stream.map_file != self._pairing.settings.map_file:
            room = stream.saved_room()
        detector = self._tracker.detector if self._tracker else None
        prior, old = detector.prior if detector else None, self._pairing.settings
        if (stream.place_file, stream.fixed_frame) != (old.place_file, old.fixed_frame):
            self.save_places()
            prior = stream.saved_prior()
        if detector is None or detector.model != model:
            detector = Detector(model)
            detector.warm_up()
        self._tracker = self._tracker or Tracker(detector, name=self.resolve_topic_name("image"))
        self._tracker.detector, detector.settings, detector.prior = detector, settings, prior
        self._pairing.settings, self._pairing.room = stream, room

    def save_places(self) -> None:
        """Write what has been learnt of where faces appear, if that is kept."""
        if self._tracker and self._tracker.detector.prior and self._pairing.settings.place_path:
            try:
                self._tracker.detector.prior.merge_into(self._pairing.settings.place_path)
            except (InputError, OSError) as error:
                self._health.note("place_file", f"cannot save place_file: {error}")

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Subscribe."""
        room, self._pairing = self._pairing.room, Pairing(self._pairing.settings)
        self._pairing.room = room
        self._inputs = camera_inputs(self, self._receive, with_depth=True)
        self._inputs["room"] = Input(
            self, ROOM_TOPIC, [POINT_CLOUD], partial(self._receive, "room")
        )
        image, depth = self._inputs["image"].topic, self._inputs["depth"].topic
        self._builder = FrameBuilder(self._pairing, image, depth)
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
            self._pairing.add(role, message, time.monotonic())
        if len(self._pairing):
            self._drain()

    def _drain(self) -> None:
        start = time.monotonic()
        bundles = list(self._pairing.ready(start))
        for bundle in bundles:
            if bundle is not bundles[-1] and time.monotonic() - start > CATCH_UP:
                self._skipped += 1
                continue
            with self._health.surviving("image"):
                self._process(bundle)
        if len(self._pairing):
            self._deadline.reset()
        else:
            self._deadline.cancel()

    def _process(self, bundle: Bundle) -> None:
        assert self._tracker is not None
        start = time.thread_time()
        built = self._builder.build(bundle)
        faces = self._tracker.update(built.frame)
        if prior := self._tracker.detector.prior:
            prior.learn(built.frame, faces)
        faces = self._pairing.settings.in_image_frame(faces)
        if self._rejected.get_subscription_count():
            rejected = self._pairing.settings.in_image_frame(self._tracker.rejected)
            self._rejected.publish(boxes_message(make, bundle.image.header, rejected))
        for publisher, build in self._outputs:
            # Building a message costs more than finding its faces, so nobody's is not built.
            if publisher.get_subscription_count():
                publisher.publish(build(make, bundle.image.header, faces))
        for name, problem in (built.problems | self._tracker.doubts).items():
            self._health.note(name, problem)
        if bundle.depth is None and not self._inputs["depth"].silence():
            self._health.note("depth", "depth and image stamps differ by more than max_depth_skew")
        self._frames, self._latest = self._frames + 1, built.frame
        self._recent_frames += 1
        self._recent_seconds += time.thread_time() - start

    def _follow(self) -> None:
        for source in self._inputs.values():
            source.follow()

    def _report(self) -> None:
        image, depth, now = self._inputs["image"], self._inputs["depth"], time.monotonic()
        self._health.note("image_topic", image.silence())
        if depth.expected:
            self._health.note("depth_topic", depth.silence())
        if not self._pairing.has("info"):
            self._health.note("info_topic", self._inputs["info"].silence())
        figures = {
            "frames": self._frames,
            "dropped": self._skipped + image.lost,
            "rate_hz": f"{self._recent_frames / (now - self._since):.1f}",
            "cpu_ms_per_frame": f"{1e3 * self._recent_seconds / max(self._recent_frames, 1):.2f}",
        }
        figures["room_points"] = len(self._pairing.room or ())
        figures["rejected_faces"] = len(self._tracker.rejected) if self._tracker else 0
        if self._latest and self._tracker:
            space = self._tracker.detector.search_space(self._latest)
            height, width = self._latest.image.shape[:2]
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
