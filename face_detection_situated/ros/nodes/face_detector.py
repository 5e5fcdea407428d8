"""The `face_detector` node: camera topics in, tracked faces out."""

import sys
import time
from collections.abc import Callable
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.processes import run_aside
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.models import ModelChoice
from face_detection_situated.pipeline import FacePipeline, FrameResult, read_places, read_room
from face_detection_situated.ros.messages.detections import (
    DETECTIONS_2D,
    REJECTED_TOPIC,
    boxes_message,
)
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.outputs import OUTPUTS
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD, ROOM_TOPIC, room_from_cloud
from face_detection_situated.ros.nodes.detections import Detections, Picture
from face_detection_situated.ros.nodes.endpoints import ignore_clock, publisher
from face_detection_situated.ros.nodes.floor_link import FloorLink
from face_detection_situated.ros.nodes.health import Health
from face_detection_situated.ros.nodes.inputs import FLOWING, Input, camera_inputs
from face_detection_situated.ros.nodes.parameters import Values, bind_parameters
from face_detection_situated.ros.nodes.spin import spin_on_frames, steady_timer
from face_detection_situated.ros.stream.camera_stream import CameraStream, read_calibration
from face_detection_situated.ros.stream.checks import REMEDIES, Checks, Finding
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.synchroniser import SynchronisedMessages
from face_detection_situated.ros.stream.transforms import TransformBuffer
from face_detection_situated.search.coverage import coverage
from face_detection_situated.search.settings import Settings

CATCH_UP = 0.05  # seconds spent on waiting frames before skipping to the newest
REPORT_PERIOD = 1.0
FOLLOW_PERIOD = 0.2
SAVE_PERIOD = 60.0


class FaceDetector(LifecycleNode):  # type: ignore[misc]
    """A lifecycle node that starts itself. While inactive it subscribes to nothing.

    Attributes:
        listener: In the same process, it gets each frame's faces, its image and the TF.
    """

    def __init__(self) -> None:
        super().__init__("face_detector")
        self.listener: Callable[[Detections, Picture, TransformBuffer], None] | None = None
        self._stream = CameraStream(StreamSettings())
        self._pipeline = FacePipeline(name=self.resolve_topic_name("image"))
        self._inputs: dict[str, Input] = {}
        self._with_image: list[Input] = []  # the inputs that are read when an image has come
        self._ticks: list[Any] = []
        self._frames = self._skipped = 0
        self._latest: FrameResult | None = None
        self._stamp: Message = None
        self._since, self._recent_frames, self._recent_seconds = time.monotonic(), 0, 0.0
        self._health, self._checks, self._floor_link = Health(self), Checks(), FloorLink(self)
        bind_parameters(self, (ModelChoice, Settings, StreamSettings), self._apply)
        self._outputs = [
            (publisher(self, kind, topic, 10), build) for topic, (kind, build) in OUTPUTS.items()
        ]
        self._rejected = publisher(self, DETECTIONS_2D, REJECTED_TOPIC, 10)
        ignore_clock(self)
        self.trigger_configure()
        self.trigger_activate()

    def _apply(self, values: Values) -> None:
        """Load whatever the new settings name, and only then put them in force."""
        model, settings = ModelChoice.pick(values).model, Settings.pick(values)
        new, old, pipeline = StreamSettings.pick(values), self._stream.settings, self._pipeline
        detector, room, prior = pipeline.detector, pipeline.room, pipeline.detector.prior
        calibration = self._stream.calibration
        if new.camera_file != old.camera_file:
            calibration = read_calibration(new.camera_file, self.resolve_topic_name("image"))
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
        self._stream.calibration = calibration

    def save_places(self) -> None:
        """Write what has been learnt of where faces appear, if that is kept."""
        try:
            self._pipeline.save_places(self._stream.settings.place_file)
        except (InputError, OSError) as error:
            self._health.event("place_file", f"cannot save place_file: {error}")

    def finish(self) -> None:
        """Save the places."""
        self.save_places()

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Subscribe."""
        self._inputs = camera_inputs(self._health, self._receive, with_depth=True)
        self._with_image = [each for role, each in self._inputs.items() if role != "image"]
        self._inputs["room"] = Input(
            self._health, "room", ROOM_TOPIC, [POINT_CLOUD], self._receive_room
        )
        image, depth = self._inputs["image"].topic, self._inputs["depth"].topic
        settings, calibration = self._stream.settings, self._stream.calibration
        self._stream = CameraStream(settings, image, depth, calibration=calibration)
        self._ticks = [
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
        while self._ticks:
            self.destroy_timer(self._ticks.pop())
        return super().on_deactivate(state)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Unsubscribe, from whichever state."""
        self.on_deactivate(state)
        return super().on_shutdown(state)

    def awaited(self) -> list[Input]:
        """Return the image, and while one is held also what it may be waiting for."""
        roles = ("image", "depth", "tf") if self._stream.waiting else ("image",)
        return [self._inputs[role] for role in roles] if self._inputs else []

    def step(self) -> None:
        """Search the images that are ready, skipping to the newest if there is a backlog."""
        if not self._inputs:
            return
        self._inputs["image"].poll()
        if not self._stream.waiting:
            return
        for source in self._with_image:
            source.poll()
        start = time.monotonic()
        ready = list(self._stream.ready(start))
        for messages in ready:
            if messages is not ready[-1] and time.monotonic() - start > CATCH_UP:
                self._skipped += 1
                continue
            with self._health.surviving("image"):
                self._process(messages)

    def _receive(self, role: str, message: Message) -> None:
        self._stream.add(role, message, time.monotonic())

    def _receive_room(self, cloud: Message) -> None:
        self._pipeline.room = room_from_cloud(cloud)

    def _process(self, messages: SynchronisedMessages) -> None:
        start = time.thread_time()
        if self._stream.settings.camera_height:
            self._floor_link.update(messages.image, self._stream)
        decoded = self._stream.decode(messages, self._pipeline.detector.settings.least_focal_length)
        result = self._pipeline.process(decoded.frame, self._stream.fixed_frame_in)
        self._publish(messages.image, result, decoded.reduction)
        for name, problem in decoded.problems.items():
            self._health.note(name, str(Finding(name, problem, REMEDIES[name])))
        for name, warning in result.warnings.items():
            self._health.note(name, str(Finding.of_warning(name, warning)))
        if messages.depth is None and self._inputs["depth"].is_alive():
            self._health.note("depth", "depth and image stamps differ by more than max_depth_skew")
        self._frames, self._latest = self._frames + 1, result
        self._stamp = messages.image.header.stamp
        self._recent_frames += 1
        self._recent_seconds += time.thread_time() - start

    def _publish(self, image: Message, result: FrameResult, reduction: int) -> None:
        """Send each output that has a subscriber, in the image's own pixels and frame."""
        faces, rejected = (
            self._stream.settings.in_image_frame(
                [face.enlarged(reduction) for face in some] if reduction > 1 else some
            )
            for some in (result.faces, result.rejected)
        )
        if self._rejected.get_subscription_count():
            self._rejected.publish(boxes_message(image.header, rejected))
        for output, build in self._outputs:
            if output.get_subscription_count():
                output.publish(build(image.header, faces))
        if self.listener:
            picture = Picture(image, result.frame.image if reduction == 1 else None)
            self.listener(
                Detections(image.header, faces, rejected), picture, self._stream.transforms
            )

    def _follow(self) -> None:
        """Adapt to the publishers, and read what no image has made this node read."""
        for role, source in self._inputs.items():
            source.follow()
            if role == "room" or (role != "image" and not self._inputs["image"].is_alive(FLOWING)):
                source.poll()

    def _check(self, latest: FrameResult) -> None:
        """Run the doctor's checks. They are kept off the path of each frame."""
        self._checks.sample(latest, self._stream)
        findings = list(self._checks.findings(self._stream))
        for role, info in (("image", "info"), ("depth", "depth_info"), ("tf_static", "")):
            findings += self._inputs[role].findings(self._inputs.get(info))
        for finding in findings:
            if finding.remedy:
                self._health.note(finding.subject, str(finding))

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
            with self._health.surviving("image"):
                self._check(self._latest)
            space = self._pipeline.detector.search_space(self._latest.frame)
            height, width = self._latest.frame.image.shape[:2]
            share = coverage(space, width, height, columns=20).mean()
            figures["searched_percent"], self._latest = f"{100 * share:.0f}", None
        self._health.publish(figures, working=self._recent_frames > 0, stamp=self._stamp)
        ignore_clock(self)
        self._since, self._recent_frames, self._recent_seconds = now, 0, 0.0


def fill_compile_cache() -> None:
    """Compile in a child if the cache is cold. The compiler would keep 60 MB of this process."""
    script = (
        "import sys; from face_detection_situated.base import compiled;"
        "compiled.announce_compiling(sys.stdout);"
        "import face_detection_situated as f; f.Tracker(f.Detector()).detector.warm_up();"
        "from face_detection_situated.formats import depth_png; depth_png.warm_up()"
    )
    run_aside([sys.executable, "-c", script])


def main() -> None:
    """Run the node alone."""
    fill_compile_cache()
    spin_on_frames(lambda: [FaceDetector()])


if __name__ == "__main__":
    main()
