"""This process's memory, and children that do not outlive it even if it is killed."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT_BYTES = 32 << 20  # glibc's limit for the second
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None


def keep_freed_memory() -> None:
    """Have glibc reuse the memory of freed images, and not fault in new pages for each one."""
    if mallopt := getattr(_libc, "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _KEPT_BYTES)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)


def end_with_parent(parent: int, number: int) -> None:
    """In a new child of process `parent`: have Linux send it this signal when the parent ends.

    The signal comes when the thread that started the child ends, so that thread must last.
    """
    if _libc is not None:
        _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(number))
    if os.getppid() != parent:  # it ended before the request was made
        os._exit(1)


def start(
    command: Sequence[str], orphan_signal: int = signal.SIGKILL, **options: Any
) -> subprocess.Popen[bytes]:
    """Start a child, with the options of `Popen`. It gets `orphan_signal` if this process ends."""
    tie = partial(end_with_parent, os.getpid(), orphan_signal)
    return subprocess.Popen(command, preexec_fn=tie, **options)  # noqa: PLW1509 - it takes no lock


def stop(children: Sequence[subprocess.Popen[bytes]], grace: float) -> None:
    """Ask children to end, kill those that are left after `grace` seconds, and wait for all."""
    deadline = time.monotonic() + grace
    try:
        for child in children:
            # Not SIGINT: a shell's background job ignores it, and so do that job's children.
            child.terminate()
            child.send_signal(signal.SIGCONT)
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.wait(max(deadline - time.monotonic(), 0))
    finally:
        for child in children:
            child.kill()
            child.wait()


def run_aside(command: Sequence[str]) -> None:
    """Run a child to its end, with its output on our standard error. Its failure is ignored."""
    child = start(command, stdout=sys.__stderr__, stderr=subprocess.DEVNULL)
    try:
        child.wait()
    finally:
        stop([child], grace=0)
