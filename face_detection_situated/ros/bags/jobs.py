"""Where each bag's outputs go, and whether they are there already."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import read_text
from face_detection_situated.formats.file_kinds import BAG_METADATA, STORAGE_SUFFIXES, ends_in


@dataclass(frozen=True)
class BagJob:
    """One bag and its outputs.

    Attributes:
        receipt: For one of many bags: what its record must hold for it to count as finished.
    """

    bag: Path
    out: Path | None = None
    video: Path | None = None
    out_bag: Path | None = None
    visits: Path | None = None
    receipt: dict[str, str] = field(default_factory=dict)

    @property
    def one_of_many(self) -> bool:
        """Whether other bags share the terminal."""
        return bool(self.receipt)

    @property
    def outputs(self) -> list[Path]:
        """The paths to be written, apart from the record."""
        return [path for path in (self.out, self.video, self.out_bag, self.visits) if path]

    @property
    def record(self) -> Path:
        """The record of the run, beside the first output."""
        return self.outputs[0].parent / f"{self.outputs[0].name}.run.json"

    def recorded(self) -> dict[str, Any]:
        """Return the record that an earlier run left; nothing if it is missing or damaged."""
        try:
            return dict(json.loads(read_text(self.record)))
        except (InputError, ValueError, TypeError, RecursionError):
            return {}

    @property
    def finished(self) -> bool:
        """Whether the outputs are there, from this bag as it is now and with these settings."""
        present = all(path.exists() for path in self.outputs)
        return present and self.receipt.items() <= self.recorded().items()


def plan(bags: Sequence[Path], folders: Sequence[Path | None], terms: Any) -> list[BagJob]:
    """Return a job for each distinct bag, with its outputs named after it in these folders.

    A name that another bag has, in this run or from an earlier one, gets a digest of the bag's path
    added. `terms` is whatever else the outputs depend on, as plain data.
    """
    out, video, out_bag, visits = folders
    jobs: dict[Path, BagJob] = {}
    taken: set[str] = set()
    for given in bags:
        bag = given.parent if given.name == BAG_METADATA else given
        source = Path(os.path.realpath(bag))
        if source in jobs:
            continue
        kinds = [bool(folder) for folder in folders]
        receipt = {"source": str(source), "job": _digest([terms, kinds, _state(source)])}
        stem = Path(os.path.abspath(bag)).name if os.path.isdir(bag) else _stem(bag)  # noqa: PTH100, PTH112
        plain, distinct = (
            BagJob(
                bag,
                out and out / f"{name}.jsonl",
                video and video / f"{name}.mp4",
                out_bag and out_bag / f"{name}_faces",
                visits and visits / f"{name}.csv",
                receipt,
            )
            for name in (stem, f"{stem}-{_digest(str(source))[:8]}")
        )
        earlier = plain.recorded()
        owner = os.path.realpath(str(earlier.get("source") or earlier.get("bag") or source))
        free = stem.casefold() not in taken and owner == str(source) and not distinct.recorded()
        jobs[source] = plain if free else distinct
        taken |= {stem.casefold()} if free else set()
    return list(jobs.values())


def _stem(file: Path) -> str:
    return Path(file.stem).stem if file.suffix in {".zstd", ".zst"} else file.stem


def _state(bag: Path) -> list[tuple[str, int, int]]:
    """Return the size and time of each of a bag's files. Reading an unreadable bag reports it."""
    try:
        files = sorted(bag.iterdir()) if bag.is_dir() else [bag]
        # SQLite leaves side files when it merely reads, and outputs may be kept in the folder.
        kept = [f for f in files if f == bag or ends_in(f, (".yaml", *STORAGE_SUFFIXES))]
        return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in kept]
    except OSError:
        return []


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
