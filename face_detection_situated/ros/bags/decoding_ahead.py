"""Decoding a bag's compressed images on spare cores, while earlier frames are searched."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.stream.camera_stream import Decoder
from face_detection_situated.ros.stream.synchroniser import MAX_QUEUE

MAX_THREADS = 3
AHEAD = 4  # messages of each role
MAX_READ_AHEAD = 400  # messages of any kind

Arrival = tuple[str, float, Message]  # a role, a recording time, and a message or an error


def spare_threads() -> int:
    """Return how many threads should decode. On one core they would only add their overhead."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores, MAX_THREADS) if cores and cores > 1 else 0


class _Queue:
    """One role's messages in the order of their use. The first few are being decoded."""

    def __init__(self, pool: ThreadPoolExecutor, decode: Callable[[Message], Any]) -> None:
        self._pool, self._decode = pool, decode
        self._messages: deque[Message] = deque()
        self._started: deque[Future[Any]] = deque()

    def add(self, message: Message) -> None:
        self._messages.append(message)
        # Depth that no image asks for would pile up.
        self._advance(len(self._messages) - MAX_QUEUE - 2 * AHEAD)

    def take(self, message: Message) -> Any:
        """Return a message decoded. It stays, since depth may serve the next image too."""
        place = next((i for i, each in enumerate(self._messages) if each is message), None)
        if place is None:
            return self._decode(message)
        self._advance(place)
        return self._started[0].result()

    def _advance(self, passed: int) -> None:
        for _ in range(passed):
            self._messages.popleft()
            if self._started:
                self._started.popleft().cancel()
        while len(self._started) < min(len(self._messages), AHEAD + 1):
            message = self._messages[len(self._started)]
            self._started.append(self._pool.submit(self._decode, message))


class DecodingAhead(Decoder):
    """Gives what `Decoder` gives, sooner. It holds a few decoded images, however many wait."""

    def __init__(self, pool: ThreadPoolExecutor, depth_unit: float) -> None:
        plain = Decoder()
        self._queues: Mapping[str, _Queue] = {
            "image": _Queue(pool, plain.colour),
            "depth": _Queue(pool, lambda message: plain.depth(message, depth_unit)),
        }

    def passing(self, arrivals: Iterable[Arrival]) -> Iterator[Arrival]:
        """Yield the same messages, each when a few more images have been read."""
        held: deque[Arrival] = deque()
        images = 0
        for role, time, message in arrivals:
            held.append((role, time, message))
            images += role == "image"
            if role in self._queues and hasattr(message, "format"):
                self._queues[role].add(message)
            while images > AHEAD or len(held) > MAX_READ_AHEAD:
                images -= held[0][0] == "image"
                yield held.popleft()
        yield from held

    def colour(self, message: Message, reduction: int = 1) -> Bytes:
        """Return an image. A bag's are never reduced."""
        image: Bytes = self._queues["image"].take(message)
        return image

    def depth(self, message: Message, unit: float) -> DepthImage:
        """Return a depth image."""
        depth: DepthImage = self._queues["depth"].take(message)
        return depth
