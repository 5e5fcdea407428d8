"""For a `face_publisher` that runs alone: the detector's topics, joined by their stamps."""

import time
from collections import deque
from collections.abc import Callable

from face_detection_situated.detection.face import Face
from face_detection_situated.ros.messages.detections import (
    BOXES_TOPIC,
    DETECTIONS_2D,
    DETECTIONS_3D,
    LANDMARKS_TOPIC,
    REJECTED_TOPIC,
    faces_from_messages,
)
from face_detection_situated.ros.messages.headers import Message, nanoseconds, seconds
from face_detection_situated.ros.messages.people import TRACKS_TOPIC, people_from_message
from face_detection_situated.ros.nodes.detections import Detections, Picture
from face_detection_situated.ros.nodes.health import Health
from face_detection_situated.ros.nodes.inputs import Input, tf_inputs
from face_detection_situated.ros.stream.transforms import TransformBuffer

KEPT = 10  # messages of each kind; an image may be the detector's `max_wait` ahead of its faces
MAX_WAITING = 100
COMPANIONS = {
    "landmarks": (LANDMARKS_TOPIC, DETECTIONS_2D),
    "tracks": (TRACKS_TOPIC, DETECTIONS_3D),
}
COMPANION_WAIT = 0.2  # seconds


class DetectorTopics:
    """Passes on the faces of each image, and then the image if it is wanted and comes.

    Boxes whose landmarks or tracks do not come go on without them.

    Attributes:
        boxes: The input of the faces.
        transforms: The TF that has arrived.
    """

    def __init__(
        self,
        health: Health,
        on_faces: Callable[[Detections, Picture | None], None],
        on_picture: Callable[[Detections, Picture], None],
    ) -> None:
        """`on_faces` also gets the newest image, if there is one, for its size."""
        self._health, self._on_faces, self._on_picture = health, on_faces, on_picture
        self.transforms = TransformBuffer()
        self._new_boxes: deque[tuple[Message, float]] = deque(maxlen=MAX_WAITING)
        self._companions = {role: deque[Message](maxlen=2 * KEPT) for role in COMPANIONS}
        self._rejected: deque[Message] = deque(maxlen=KEPT)
        self._pictures: deque[Picture] = deque(maxlen=KEPT)
        self._without_picture: deque[Detections] = deque(maxlen=KEPT)
        self.boxes = self._subscribe(BOXES_TOPIC, self._receive_boxes)
        self._inputs = {
            role: Input(health, "detections", topic, [kind], self._companions[role].append, KEPT)
            for role, (topic, kind) in COMPANIONS.items()
        } | tf_inputs(health, self._receive_tf)

    def _subscribe(self, topic: str, callback: Callable[[Message], None]) -> Input:
        return Input(self._health, "detections", topic, [DETECTIONS_2D], callback, KEPT)

    def _receive_boxes(self, boxes: Message) -> None:
        self._new_boxes.append((boxes, time.monotonic()))

    def _receive_tf(self, role: str, message: Message) -> None:
        self.transforms.add(message, static=role == "tf_static")

    def _receive_image(self, image: Message) -> None:
        self._pictures.append(Picture(image))

    def follow(self, *, pictures: bool) -> None:
        """Adapt to the publishers, and receive images only while `pictures` are wanted."""
        if pictures and "image" not in self._inputs:
            self._inputs["image"] = Input.of_images(
                self._health, "image", self._receive_image, KEPT
            )
            self._inputs["rejected"] = self._subscribe(REJECTED_TOPIC, self._rejected.append)
        elif pictures:
            self._health.note("image_topic", self._inputs["image"].silence())
        elif "image" in self._inputs:
            self._inputs.pop("image").close()
            self._inputs.pop("rejected").close()
            self._pictures.clear()
            self._without_picture.clear()
        for source in (self.boxes, *self._inputs.values()):
            source.follow()

    def awaited(self, *, tf: bool) -> list[Input]:
        """Return the inputs on which a message means work now."""
        late = {"image": bool(self._without_picture), "tf": tf}
        late |= dict.fromkeys(COMPANIONS, bool(self._new_boxes))
        return [self.boxes, *(self._inputs[role] for role, waiting in late.items() if waiting)]

    def step(self) -> None:
        """Read the topics, and pass on what is complete."""
        for source in (self.boxes, *self._inputs.values()):
            source.poll()
        self._join()
        for picture in self._pictures if self._without_picture else ():
            for detections in [d for d in self._without_picture if _same_stamp(d, picture)]:
                self._without_picture.remove(detections)
                with self._health.surviving("image"):
                    self._on_picture(detections, picture)

    def _join(self) -> None:
        while self._new_boxes:
            boxes, received = self._new_boxes[0]
            found = {
                role: next((m for m in reversed(messages) if _same_stamp(m, boxes)), None)
                for role, messages in self._companions.items()
            }
            awaited = any(m is None and self._inputs[role].expected for role, m in found.items())
            if awaited and boxes.detections and time.monotonic() - received < COMPANION_WAIT:
                return
            self._new_boxes.popleft()
            # The rejected faces stand still, so those of the frame before will do.
            recent = [
                m for m in self._rejected if 0 <= seconds(boxes) - seconds(m) < COMPANION_WAIT
            ]
            with self._health.surviving("detections"):
                rejected = faces_from_messages(recent[-1]) if recent else []
                faces = faces_from_messages(boxes, found["landmarks"])
                if found["tracks"]:
                    _add_tracks(faces, people_from_message(found["tracks"]))
                detections = Detections(boxes.header, faces, rejected)
                self._on_faces(detections, self._pictures[-1] if self._pictures else None)
                if "image" in self._inputs:
                    self._without_picture.append(detections)


def _add_tracks(faces: list[Face], tracks: list[Face]) -> None:
    by_id = {track.id: track for track in tracks}
    for face in faces:
        if track := by_id.get(face.id):
            face.person, face.looking = track.person, track.looking
            face.velocity, face.head_pose = track.velocity, track.head_pose


def _same_stamp(first: Message, second: Message) -> bool:
    return nanoseconds(first) == nanoseconds(second)
