"""The `camera_calibration` node: a camera's topics in, its lens or its mount out.

It needs no display, and it commands no motion.
"""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.intrinsics.lens import LensCalibration
from face_detection_situated.calibration.pictures import guidance, plot_residuals
from face_detection_situated.calibration.reports import describe
from face_detection_situated.calibration.settings import LensSettings, MountSettings
from face_detection_situated.calibration.targets.board import Board
from face_detection_situated.formats.camera_file import write_camera, write_keeping
from face_detection_situated.formats.output_rules import check_outputs
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.messages.images import IMAGE, decode_colour
from face_detection_situated.ros.messages.sensors import (
    info_message,
    picture_message,
)
from face_detection_situated.ros.nodes.camera_calibration.driver import Driver
from face_detection_situated.ros.nodes.camera_calibration.session import CalibratorSettings, Session
from face_detection_situated.ros.nodes.endpoints import read_clock
from face_detection_situated.ros.nodes.health import Health
from face_detection_situated.ros.nodes.inputs import LATCHED, camera_inputs
from face_detection_situated.ros.nodes.parameters import Values, bind_parameters
from face_detection_situated.ros.nodes.ros_messages import make, message_type
from face_detection_situated.ros.nodes.spin import spin, steady_timer
from face_detection_situated.ros.stream.camera_stream import CameraStream
from face_detection_situated.ros.stream.placements import placement
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.ros.stream.synchroniser import SynchronisedMessages
from face_detection_situated.ros.stream.transforms import MissingTransformError

AUTHOR = "camera_calibration"
GROUPS = (CalibratorSettings, Board, LensSettings, MountSettings, StreamSettings)
UNUSED = {"camera_height", "camera_tilt", "camera_roll", "map_file", "place_file", "max_rate"}
UNUSED |= {"camera_file", "fov"}
KEEPING_VIEWS = {"output", "camera_name", "model", "max_wait", "max_depth_skew"}
GUIDANCE_PERIOD = 0.09  # seconds


class CameraCalibration(Node):  # type: ignore[misc]
    """Boards are searched for on a second thread, in the newest image whenever it is free."""

    def __init__(self) -> None:
        super().__init__("camera_calibration")
        self._health = Health(self)
        image, depth = self.resolve_topic_name("image"), self.resolve_topic_name("depth")
        self._stream = CameraStream(StreamSettings(), image, depth)
        self._values: Values = {}
        self._session: Session
        bind_parameters(self, GROUPS, self._apply, UNUSED)
        self._worker = ThreadPoolExecutor(1)
        self._job: Future[None] | None = None
        self._waiting: SynchronisedMessages | None = None
        self._info: Message | None = None
        self._frame_id, self._said, self._shown_at, self._images = "", "", 0.0, 0

        self._inputs = camera_inputs(self._health, self._receive, with_depth=True)

        self._driver = Driver(self, image)
        self._status = self.create_publisher(String, "~/status", LATCHED)
        self._guidance = self.create_publisher(message_type(IMAGE), "~/guidance", 2)
        services = MutuallyExclusiveCallbackGroup()
        for action in ("save", "commit", "reset"):
            self.create_service(
                Trigger, f"~/{action}", self._serving(action), callback_group=services
            )
        steady_timer(self, 0.05, self._drain)
        steady_timer(self, 0.25, self._follow)
        steady_timer(self, 1.0, self._report)

    def _apply(self, values: Values) -> None:
        for group in GROUPS:
            group.pick(values)
        changed = {name for name in values if self._values.get(name) != values[name]}
        if changed - KEEPING_VIEWS:
            self._session = Session(values, self._session.lens if self._values else None)
        self._session.model = LensSettings.pick(values).model
        self._values = dict(values)
        self._stream.configure(StreamSettings.pick(values))

    def _receive(self, role: str, message: Message) -> None:
        self._stream.add(role, message, time.monotonic())
        if role == "info":
            self._info = message
        elif role == "image":
            self._images, self._frame_id = self._images + 1, frame_of(message)
            self._show(message)

    def _show(self, image: Message) -> None:
        now, progress = time.monotonic(), self._session.progress
        if self._guidance.get_subscription_count() and now - self._shown_at > GUIDANCE_PERIOD:
            self._shown_at = now
            picture = guidance(
                decode_colour(image),
                progress.views,
                progress.seen,
                progress.covered,
                progress.lines,
            )
            self._guidance.publish(picture_message(image.header, picture))

    def _drain(self) -> None:
        read_clock(self)
        for source in self._inputs.values():
            source.poll()
        for messages in self._stream.ready(time.monotonic()):
            self._waiting = messages
        if self._job is not None and self._job.done():
            job, self._job = self._job, None
            with self._health.surviving("image"):
                job.result()
        if self._job is None and self._waiting is not None:
            messages, self._waiting = self._waiting, None
            with self._health.surviving("image"):
                self._start(messages)
        if (text := "\n".join(self._session.progress.lines)) != self._said:
            if text.partition("\n")[2] != self._said.partition("\n")[2]:
                self.get_logger().info(self._session.progress.advice)
            self._said = text
            self._status.publish(String(data=text))

    def _start(self, messages: SynchronisedMessages) -> None:
        decoded, place = self._stream.decode(messages), None
        if self._session.settings.method == "mount":
            for name in decoded.problems.keys() & (
                {"depth"} if self._session.lens else {"depth", "camera"}
            ):
                self._health.note(name, decoded.problems[name])
            try:
                mount = MountSettings.pick(self._values)
                place = placement(self._stream, messages.image, mount)
            except MissingTransformError as error:
                self._health.note("pose", str(error))
        name = f"the image at {seconds(messages.image):.2f}"
        self._job = self._worker.submit(self._session.take, decoded.frame, place, name)

    def _serving(self, action: str) -> object:
        async def serve(_: Message, response: Message) -> Message:
            done: list[str] = []
            try:
                if action == "reset":
                    self._session = Session(self._values, self._session.lens)
                    done.append("the views are forgotten")
                elif action == "save":
                    self._save(done)
                else:
                    await self._commit(done)
                response.success = True
            except (ValueError, RuntimeError, OSError) as error:
                done.append(f"error: {error}")
            response.message = "\n".join(done)
            self.get_logger().info(response.message)
            return response

        return serve

    def _output(self) -> Path:
        return Path(self._values["output"]).expanduser().absolute()

    def _save(self, done: list[str]) -> None:
        progress, path, stream = self._session.progress, self._output(), self._stream.settings
        if (result := progress.result) is None:
            raise InputError(progress.refusal)
        camera_frame = (stream.optical_frame and self._frame_id) or "camera_optical_frame"
        done.append(describe(result, (stream.floor_frame, camera_frame)))
        if isinstance(result, LensCalibration):
            kept = write_camera(path, result.camera, self._values["camera_name"])
            self._session.lens = result
        else:
            path = path.parent / f"{path.stem}_mount.txt"
            kept = write_keeping(path, done[0] + "\n")
        done.append(f"wrote {path}" + (f"; the old file is {kept}" if kept else ""))
        if isinstance(result, LensCalibration):
            plot = path.parent / f"{path.stem}_residuals.png"
            try:
                check_outputs(AUTHOR, [], own=[plot])
            except InputError as error:
                done.append(f"no plot: {error}")
            else:
                plot_residuals(plot, result, AUTHOR)

    async def _commit(self, done: list[str]) -> None:
        if self._session.settings.method != "lens":
            raise InputError("a driver takes only the lens; for the mount, call ~/save")
        self._save(done)
        lens, path = self._session.lens, self._output()
        assert lens is not None
        # The driver overwrites its own file, so what it publishes now is kept first.
        if old := self._driver.replaceable(self._info):
            path = path.parent / f"{path.stem}_before.yaml"
            write_camera(path, old, self._values["camera_name"])
            done.append(f"the driver's old calibration is in {path}")
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._frame_id)
        await self._driver.set_camera_info(info_message(make, header, lens.camera))
        done.append(f"{self._driver.service} took the calibration")

    def _follow(self) -> None:
        self._driver.follow()
        for source in self._inputs.values():
            source.follow()

    def _report(self) -> None:
        self._health.note("image_topic", silence := self._inputs["image"].silence())
        figures = {"images": self._images, "views": self._session.progress.count}
        self._health.publish(figures, working=not silence)


def main() -> None:
    """Run the node."""
    spin(CameraCalibration)
