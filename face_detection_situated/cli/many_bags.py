"""`fds bag` on many bags. Each has a process of its own, so that no failure reaches the rest."""

import argparse
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.processes import end_with_parent
from face_detection_situated.formats.file_kinds import VIDEO_SUFFIXES
from face_detection_situated.ros.bags.jobs import BagJob, plan

MAX_JOBS = 256
_FILE_SUFFIXES = {".jsonl", ".json", ".csv", *VIDEO_SUFFIXES}


def _outputs(args: argparse.Namespace) -> list[Path | None]:
    return [args.out, args.video, args.out_bag, args.visits]


def wanted(args: argparse.Namespace) -> bool:
    """Return whether the outputs name folders. With `--jobs` they may for one bag too."""
    if args.jobs is not None and not 1 <= args.jobs <= MAX_JOBS:
        raise InputError(f"--jobs must be from 1 to {MAX_JOBS}, not {args.jobs}")
    named = [path for path in _outputs(args) if path]
    files = [path for path in named if path.suffix.lower() in _FILE_SUFFIXES or path.is_file()]
    if len(args.bag) == 1:
        return bool(args.jobs and named and not files)
    if not named:
        raise InputError("several bags need a folder for their outputs: add --out FOLDER")
    if files:
        raise InputError(f"with several bags each output names a folder, not the file {files[0]}")
    return True


def run(args: argparse.Namespace, terms: Any, track: Callable[[BagJob], None]) -> None:
    """Call `track` on each bag that is not finished. Raise at the end if any failed."""
    folders = _outputs(args)
    for folder in filter(None, folders):
        folder.mkdir(parents=True, exist_ok=True)
    jobs = plan(args.bag, folders, terms)
    due = [job for job in jobs if not job.finished]
    failed = []
    for job, status in _in_processes(track, due, args.jobs or 1):
        if status < 0:
            _complain(job, f"its process was ended: {signal.strsignal(-status)}")
        if status:
            failed.append(str(job.bag))
    tally = f"{len(due) - len(failed)} done, {len(jobs) - len(due)} skipped as finished"
    if failed:
        names = ", ".join(sorted(failed))
        raise InputError(f"{len(failed)} of {len(jobs)} bags failed ({tally}): {names}")
    if not args.quiet:
        print(f"{len(jobs)} bags: {tally}", file=sys.stderr)


def _in_processes(
    track: Callable[[BagJob], None], jobs: Sequence[BagJob], most: int
) -> Iterator[tuple[BagJob, int]]:
    """Yield each job with its exit status as it ends."""
    context = multiprocessing.get_context("fork")  # the compiled detector is inherited
    waiting = list(reversed(jobs))
    running: dict[Any, tuple[BaseProcess, BagJob]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < most:
                job = waiting.pop()
                started = context.Process(target=_work, args=(track, job, os.getpid()))
                started.start()
                running[started.sentinel] = started, job
            for sentinel in wait(list(running)):
                process, job = running.pop(sentinel)
                process.join()
                yield job, process.exitcode or 0
    finally:
        for process, _ in running.values():
            process.terminate()
        for process, _ in running.values():
            process.join()


def _work(track: Callable[[BagJob], None], job: BagJob, parent: int) -> None:
    # Ctrl-C reaches every process. Only the parent's one SIGTERM may start the unwinding.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        end_with_parent(parent, signal.SIGTERM)
        track(job)
    except (InputError, OSError) as error:
        _complain(job, str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _complain(job: BagJob, cause: str) -> None:
    sys.stderr.write(f"fds: error: {job.bag}: {' '.join(cause.split())}\n")
