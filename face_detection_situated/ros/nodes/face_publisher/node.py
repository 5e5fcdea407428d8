"""The `face_publisher` node: detections in; a fixed frame, TF, REP-155, people and images out."""

import time
from collections import deque

from rclpy.node import Node

from face_detection_situated.detection.drawing import annotate
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import Pose
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.ros.messages.detections import (
    DETECTIONS_2D,
    DETECTIONS_3D,
    boxes_message,
    positions_message,
)
from face_detection_situated.ros.messages.headers import Message, frame_of, in_frame, seconds
from face_detection_situated.ros.messages.humans import frames_message
from face_detection_situated.ros.messages.images import IMAGE
from face_detection_situated.ros.messages.markers import MARKERS, markers_message
from face_detection_situated.ros.messages.people import ATTENDED_TOPIC, PEOPLE_TOPIC, people_message
from face_detection_situated.ros.messages.sensors import picture_message
from face_detection_situated.ros.nodes.detections import Detections, Picture
from face_detection_situated.ros.nodes.endpoints import ignore_clock, publisher
from face_detection_situated.ros.nodes.face_publisher import humans
from face_detection_situated.ros.nodes.face_publisher.detector_topics import DetectorTopics
from face_detection_situated.ros.nodes.face_publisher.gallery_topics import GalleryTopics
from face_detection_situated.ros.nodes.face_publisher.names import LiveGallery
from face_detection_situated.ros.nodes.face_publisher.persons import Persons
from face_detection_situated.ros.nodes.face_publisher.settings import PublisherSettings
from face_detection_situated.ros.nodes.health import Health
from face_detection_situated.ros.nodes.inputs import SILENCE, Input
from face_detection_situated.ros.nodes.parameters import Values, bind_parameters
from face_detection_situated.ros.nodes.spin import spin_on_frames, steady_timer
from face_detection_situated.ros.stream.checks import REMEDIES, Finding
from face_detection_situated.ros.stream.settings import floor_under
from face_detection_situated.ros.stream.transforms import (
    TF_MESSAGE,
    MissingTransformError,
    TransformBuffer,
)
from face_detection_situated.tracking.attention import Attention

FOLLOW_PERIOD, REPORT_PERIOD = 0.2, 1.0  # seconds
MAX_WAITING = 100  # frames that wait for TF


class FacePublisher(Node):  # type: ignore[misc]
    """Shares the detector's faces with the rest of the robot.

    Args:
        subscribe: Whether the faces come on topics. Otherwise they are given to `share`.
    """

    def __init__(self, *, subscribe: bool = True) -> None:
        super().__init__("face_publisher")
        self._health = Health(self)
        self._settings = PublisherSettings(humans_prefix="")
        self._gallery = LiveGallery(GallerySettings())
        self._humans: humans.Humans | None = None
        self._persons: Persons | None = None
        self._attention = Attention()
        self._attended: Face | None = None
        self._placed_attended: tuple[Message, Face] | None = None
        bind_parameters(self, [PublisherSettings], self._apply)
        self._fixed = publisher(self, DETECTIONS_3D, "faces/fixed", 10)
        self._people = publisher(self, DETECTIONS_3D, PEOPLE_TOPIC, 10)
        self._attended_output = publisher(self, DETECTIONS_3D, ATTENDED_TOPIC, 10)
        self._gallery_topics = GalleryTopics(self)
        self._named = publisher(self, DETECTIONS_2D, "faces/named", 10)
        self._markers = publisher(self, MARKERS, "faces/markers", 10)
        self._annotated = publisher(self, IMAGE, "faces/image", 2)
        self._frames = publisher(self, TF_MESSAGE, "/tf", 100)
        self._topics = None
        if subscribe:
            self._topics = DetectorTopics(self._health, self._take_faces, self._take_picture)
        self._transforms = self._topics.transforms if self._topics else TransformBuffer()
        self._waiting: deque[tuple[Detections, float]] = deque(maxlen=MAX_WAITING)
        self._stamp: Message = None
        self._heard = 0.0
        ignore_clock(self)
        steady_timer(self, FOLLOW_PERIOD, self._follow)
        steady_timer(self, REPORT_PERIOD, self._report)

    def _apply(self, values: Values) -> None:
        settings = PublisherSettings.pick(values)
        if (naming := GallerySettings.pick(values)) != self._gallery.settings:
            self._gallery = LiveGallery(naming)
        if humans.AVAILABLE and (prefix := settings.humans_prefix) != self._settings.humans_prefix:
            if self._humans and self._persons:
                self._humans.close()
                self._persons.close()
            self._humans = humans.Humans(self, prefix) if prefix else None
            self._persons = Persons(self, prefix) if prefix else None
        if self._gallery.namer:
            self._gallery.namer.memory = settings.person_timeout
        self._settings = settings

    def share(self, detections: Detections, picture: Picture, transforms: TransformBuffer) -> None:
        """Take a frame from a detector in this process."""
        self._transforms = transforms
        self._take_faces(detections, picture)
        with self._health.surviving("image"):
            self._take_picture(detections, picture)

    def awaited(self) -> list[Input]:
        """Return the inputs on which a message means work now."""
        return self._topics.awaited(tf=bool(self._waiting)) if self._topics else []

    def step(self) -> None:
        """Publish what has become complete."""
        if self._topics:
            self._topics.step()
        self._place_ready()

    def finish(self) -> None:
        """Do nothing: this node keeps no file."""

    def _take_faces(self, detections: Detections, sample: Picture | None) -> None:
        """Publish what needs no pixels. `sample` is any recent image, for its size."""
        self._stamp, self._heard = detections.header.stamp, time.monotonic()
        if self._gallery.namer:  # the image may be late or lost; earlier ones gave the names
            self._gallery.namer.name(None, detections.faces, seconds(detections))
        attended = self._attention.choose(detections.faces, seconds(detections))
        detections.attended = self._attended = attended
        self._waiting.append((detections, time.monotonic()))
        self._place_ready()
        if self._humans and self._persons:
            with self._health.surviving("detections"):
                timeouts = self._settings.track_timeout, self._settings.person_timeout
                self._persons.update(detections, *timeouts)
                self._humans.update(detections, self._settings.track_timeout)
            if sample and self._humans.has_topics:
                with self._health.surviving("image"):
                    self._humans.send_points(detections, sample)

    def _take_picture(self, detections: Detections, picture: Picture) -> None:
        faces = detections.faces
        if self._humans and self._humans.has_topics:
            size = self._settings.crop_width, self._settings.crop_height
            self._humans.send_pictures(detections, picture, size)
        if self._gallery.namer:
            self._gallery.namer.name(picture.pixels, faces, seconds(detections))
            self._gallery.see(detections, picture)
            if self._named.get_subscription_count():
                self._named.publish(boxes_message(detections.header, faces))
        if self._annotated.get_subscription_count():
            drawn = annotate(picture.pixels(), faces, rejected=detections.rejected)
            self._annotated.publish(picture_message(picture.header, drawn))

    def _place_ready(self) -> None:
        """Place the faces whose TF has come, or that have waited long enough for it."""
        while self._waiting:
            detections, received = self._waiting[0]
            where = self._settings.fixed_frame, frame_of(detections), seconds(detections)
            late = self._transforms.awaits(*where, predict=True)
            if late and time.monotonic() - received < self._settings.max_wait:
                return
            with self._health.surviving("detections"):
                self._place(self._waiting.popleft()[0])

    def _frame_for(self, detections: Detections) -> tuple[str, Pose | None]:
        """Return the frame to publish in, and the camera's pose there if that is known.

        Where TF has never heard of `fixed_frame`, the floor under the camera will do.
        """
        fixed, camera, transforms = (
            self._settings.fixed_frame,
            frame_of(detections),
            self._transforms,
        )
        if not fixed:
            return "", None
        try:
            return fixed, transforms.lookup(fixed, camera, seconds(detections))
        except MissingTransformError as error:
            floor = floor_under(camera)
            alone = transforms.knows(floor) and not transforms.knows(fixed)
            if not (alone and fixed == PublisherSettings.fixed_frame):
                self._health.note("pose", str(Finding("pose", str(error), REMEDIES["pose"])))
            return floor, transforms.lookup(floor, camera, seconds(detections)) if alone else None

    def _place(self, detections: Detections) -> None:
        settings, (frame, pose) = self._settings, self._frame_for(detections)
        header, faces = detections.header, detections.faces
        if pose is not None:
            header, faces = in_frame(header, frame), [f.moved(pose) for f in faces]
            if self._fixed.get_subscription_count():
                self._fixed.publish(positions_message(header, faces))
            if self._markers.get_subscription_count():
                self._markers.publish(markers_message(header, faces))
        self._send_people(header, dict(zip(detections.faces, faces, strict=True)), detections)
        # One subscriber of TF is this process itself.
        placed = any(face.position is not None for face in faces)
        if settings.publish_tf and placed and self._frames.get_subscription_count() > 1:
            how = {
                "optical": settings.optical_frame,
                "persons": bool(self._persons and self._persons.is_publishing),
            }
            self._frames.publish(frames_message(detections.header, detections.faces, pose, **how))

    def _send_people(
        self, header: Message, placed: dict[Face, Face], detections: Detections
    ) -> None:
        """Publish everybody, and the attended person: as last seen, if they are missed."""
        if detections.attended in placed:
            self._placed_attended = header, placed[detections.attended]
        if self._people.get_subscription_count():
            self._people.publish(people_message(header, [*placed.values()]))
        if self._attended_output.get_subscription_count():
            seen, face = self._placed_attended or (header, None)
            held = detections.attended and seen.frame_id == header.frame_id
            attended = [face] if face and held else []
            self._attended_output.publish(people_message(header, attended, seen))

    def _follow(self) -> None:
        self._gallery.follow()
        with self._health.surviving("gallery"):
            recent = time.monotonic() - self._heard < SILENCE
            self._gallery_topics.serve(self._gallery, self._attended if recent else None)
        if self._persons:
            wanted, timeout = self._settings.publish_persons, self._settings.track_timeout
            self._persons.follow(wanted=wanted, timeout=timeout)
        if self._humans:
            self._humans.follow(self._settings.track_timeout)
        if self._topics:
            clients = self._annotated.get_subscription_count() or self._gallery.namer
            self._topics.follow(
                pictures=bool(clients or (self._humans and self._humans.has_clients))
            )

    def _report(self) -> None:
        self._health.note("gallery", self._gallery.problem)
        silence = self._topics.boxes.silence() if self._topics else None
        self._health.note("detections_topic", silence)
        figures = {
            "dropped": self._topics.boxes.lost if self._topics else 0,
            "rep_155": bool(self._humans),
        }
        self._health.publish(figures, working=not silence, stamp=self._stamp)
        ignore_clock(self)


def main() -> None:
    """Run the node alone."""
    spin_on_frames(lambda: [FacePublisher()])
