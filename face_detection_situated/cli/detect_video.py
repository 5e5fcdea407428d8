"""`fds detect` on a video or a webcam."""

import argparse
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import replacing
from face_detection_situated.cli.detect_job import DetectJob
from face_detection_situated.formats.video_file import VideoFile, VideoFrame
from face_detection_situated.formats.webcam import Webcam, webcam_number
from face_detection_situated.parts.naming import Namer
from face_detection_situated.pipeline import FacePipeline, FrameResult
from face_detection_situated.runs.outputs import Output, lines_to, picture_of, video_output
from face_detection_situated.runs.totals import deliver, with_progress
from face_detection_situated.runs.window import Window, has_display
from face_detection_situated.tracking.visits import Visit

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def _ending_on_signals(stop: threading.Event) -> Iterator[None]:
    """Make Ctrl-C and its like set `stop`. A webcam has no other end, so its files are kept."""
    heeded = [number for number in ENDING if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _at_once(lines: Output, stop: threading.Event) -> Output:
    """Flush each line. Ctrl-C ends their reader too, which must not cost the other outputs."""

    def write(shot: VideoFrame, result: FrameResult | None) -> None:
        try:
            lines(shot, result)
            sys.stdout.flush()
        except OSError:
            stop.set()

    return write


def _window(args: argparse.Namespace, title: str, *, other_outputs: bool) -> Window | None:
    """Open the window that was asked for, or that a user at a desktop would expect."""
    if args.show is not None:
        return Window(title) if args.show else None
    if other_outputs or not (has_display() and sys.stdout.isatty()):
        return None
    try:
        return Window(title)
    except InputError as error:
        print("fds: warning:", error, file=sys.stderr)
        return None


def _print_visits(visits: Sequence[Visit], start: float) -> None:
    """Print a row for each visit, with its times from the first frame."""
    if visits:
        print("person      from (s)   to (s)  looking (s)  nearest (m)  name")
    for visit in visits:
        nearest = "-" if visit.place is None else f"{visit.nearest:.2f}"
        times = f"{visit.start - start:9.1f}{visit.end - start:9.1f}{visit.looking:13.1f}"
        print(f"{visit.person:<11}{times}{nearest:>13}  {visit.name}".rstrip())


def track(
    job: DetectJob, args: argparse.Namespace, path: Path, drawing: Path | None, *, named: bool
) -> None:
    """Track the faces of one video or webcam. One of several is `named` in what is printed."""
    number, lens = webcam_number(path), job.calibration
    live, stop = number is not None, threading.Event()
    size = (lens.width, lens.height) if lens else None
    video = VideoFile(path) if number is None else Webcam(number, size)
    namer = job.namer and Namer.of(job.naming)  # it remembers people, so each video has its own
    pipeline = FacePipeline(job.detector, name=path.name, namer=namer)
    shade_for = job.detector if args.shade else None
    other_outputs = bool(args.json or drawing or args.visits)
    if live:
        job.detector.warm_up()  # frames would grow stale meanwhile
    first_stamp = 0.0

    def results() -> Iterator[tuple[VideoFrame, FrameResult]]:
        nonlocal first_stamp
        for shot in video.frames():
            first_stamp = first_stamp if shot.index else shot.stamp
            frame = job.frame(path, shot.image, shot.orientation, stamp=shot.stamp)
            yield shot, pipeline.process(frame)
            if stop.is_set():
                return

    def show(shot: VideoFrame, result: FrameResult | None) -> None:
        if window and result and not window.closed:
            window.show(picture_of(result, shade_for), 0.0 if live else shot.stamp)
            if window.closed and (live or not other_outputs):  # a file's outputs are finished
                stop.set()

    with ExitStack() as stack:
        if live:
            stack.enter_context(_ending_on_signals(stop))
        outputs: list[Output] = []
        if args.json:
            lines = lines_to(sys.stdout, job.place, {"video": str(path)} if named else {})
            outputs.append(_at_once(lines, stop) if live else lines)
        if drawing:
            drawing.parent.mkdir(parents=True, exist_ok=True)
            drawn = video_output(drawing, video.rate, shade_for, args.command, timed=True)
            outputs.append(stack.enter_context(drawn))
        table = args.visits and stack.enter_context(replacing(args.visits))
        if window := _window(args, f"{path.name} (Q closes)", other_outputs=other_outputs):
            stack.enter_context(closing(window))
            outputs.append(show)
        if live and not args.quiet:
            print(f"Reading {video.path}. Ctrl-C ends it.", file=sys.stderr)
        quiet = args.quiet or (args.json and sys.stdout.isatty())
        totals = deliver(with_progress(results(), video.count, quiet=quiet), outputs, job.place)
        if table:
            totals.write_visits(table)

    if not args.json:
        print(*[f"{path}:\n"] * named, end="")
        _print_visits(totals.log.visits(), first_stamp)
    for warning in totals.warnings.values():
        print("fds: warning:", warning, file=sys.stderr)
    if video.problem and not live:
        print("fds: warning:", video.problem, file=sys.stderr)
    if not args.quiet:
        hint = "; to see them, add --annotate faces.mp4" * (not outputs and not other_outputs)
        print(f"{path}: " * named + totals.closing_line() + hint, file=sys.stderr)
    if video.problem and live:
        raise InputError(video.problem)
