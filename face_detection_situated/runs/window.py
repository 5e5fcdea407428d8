"""A live window. It is Tk's, which comes with Python; the headless OpenCV has none."""

import os
import sys
import time

import cv2

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError

SCREEN_SHARE = 0.9  # that the window may take
# In seconds.
POLL_PERIOD = 0.02  # between looks at the keys, while a frame is not yet due
MAX_PAUSE = 1.0  # a longer gap in a recording is not waited out


def has_display() -> bool:
    """Return whether there is a screen to open a window on."""
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


class Window:
    """Shows images no faster than they were taken.

    Attributes:
        closed: Whether the user has closed it, or pressed Q or Escape.
    """

    def __init__(self, title: str) -> None:
        try:
            import tkinter  # noqa: PLC0415 - some systems package it apart
        except ImportError as error:
            raise InputError("a window needs Python's Tk: install python3-tk") from error
        try:
            self._root = root = tkinter.Tk(className="fds")
        except tkinter.TclError as error:
            raise InputError(f"cannot open a window: {error}") from error
        self.closed = False
        self._shown: tuple[float, float] | None = None  # the last stamp, and when it was due
        root.title(title.encode(errors="replace").decode())
        root.resizable(False, False)
        root.protocol("WM_DELETE_WINDOW", self.close)
        for key in ("q", "Q", "<Escape>"):
            root.bind(key, lambda _: self.close())
        self._screen = root.winfo_screenheight(), root.winfo_screenwidth()
        self._photo = tkinter.PhotoImage(master=root)
        tkinter.Label(root, image=self._photo, borderwidth=0).pack()

    def show(self, image: Bytes, stamp: float) -> None:
        """Show a BGR image when its time has come, shrunk to fit the screen."""
        scale = SCREEN_SHARE * min(a / b for a, b in zip(self._screen, image.shape, strict=False))
        fitted = cv2.resize(image, None, fx=scale, fy=scale) if scale < 1 else image
        data = cv2.imencode(".ppm", fitted)[1].tobytes()
        self._wait_for(stamp)
        if not self.closed:
            self._photo.configure(data=data, width=fitted.shape[1], height=fitted.shape[0])
            self._root.update()

    def _wait_for(self, stamp: float) -> None:
        due = time.monotonic()
        if self._shown:
            due = max(due, self._shown[1] + min(stamp - self._shown[0], MAX_PAUSE))
        self._shown = stamp, due
        while not self.closed and (left := due - time.monotonic()) > 0:
            time.sleep(min(left, POLL_PERIOD))
            self._root.update()

    def close(self) -> None:
        """Take the window away."""
        if not self.closed:
            self.closed = True
            self._root.destroy()
