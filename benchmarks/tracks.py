"""How steady the ids are on the real clips: `python -m benchmarks.tracks [NAME...]`."""

import argparse
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import cv2

from benchmarks.clips import MIN_LABEL_WIDTH, Record, read_clip, records
from face_detection_situated import Detector, Face, Tracker
from face_detection_situated.evaluation.scoring import matches

Row = Sequence[float]  # a label: x, y, width, height, track, ignore
TRACK, IGNORE, NO_TRACK = 4, 5, -1


def owners(faces: Sequence[Face], rows: Iterable[Row]) -> dict[Face, Row]:
    """Return the label that each face matches, the nearest first and each only once."""
    pairs = [
        (abs(face.centre[0] - x - w / 2) + abs(face.centre[1] - y - h / 2), index, place, row)
        for place, row in enumerate(rows)
        for x, y, w, h in [row[:TRACK]]
        for index, face in enumerate(faces)
        if matches(face, (x, y, w, h))
    ]
    found, taken = {}, set()
    for _, index, place, row in sorted(pairs, key=lambda pair: pair[:3]):
        if faces[index] not in found and place not in taken:
            found[faces[index]] = row
            taken.add(place)
    return found


def seen_together(record: Record) -> set[tuple[float, float]]:
    """Return the pairs of labelled tracks that share a frame, and so are two people."""
    frames = ({row[TRACK] for row in rows} - {NO_TRACK} for rows in record["faces"])
    return {pair for tracks in frames for pair in itertools.permutations(tracks, 2)}


@dataclass
class Faults:
    """One clip's ids, held against its labelled tracks."""

    wide: set[str] = field(default_factory=set)
    touching: set[str] = field(default_factory=set)
    on_track: dict[str, Counter[float]] = field(default_factory=lambda: defaultdict(Counter))
    persons: dict[str, str] = field(default_factory=dict)

    def add(self, faces: Sequence[Face], rows: Sequence[Row]) -> None:
        """Count one frame."""
        for face in faces:
            self.persons[face.id] = getattr(face, "person", None)
            if face.box[2] >= MIN_LABEL_WIDTH:
                self.wide.add(face.id)
            if any(matches(face, row[:TRACK]) for row in rows):
                self.touching.add(face.id)
        for face, row in owners(faces, rows).items():
            if row[TRACK] != NO_TRACK and not row[IGNORE]:
                self.on_track[face.id][row[TRACK]] += 1

    def counts(self, record: Record) -> tuple[int, ...]:
        """Count the ids, the persons, and the ids that are false, jump, or come second."""
        together = seen_together(record)
        jumps = sum(
            not together.isdisjoint(itertools.combinations(tracks, 2))
            for tracks in self.on_track.values()
        )
        ids_of_track = Counter(track for tracks in self.on_track.values() for track in tracks)
        seconds = sum(ids_of_track.values()) - len(ids_of_track)
        people = len(set(self.persons.values()))
        return len(self.persons), people, len(self.wide - self.touching), jumps, seconds


def main() -> None:
    """Print a row for each clip, and one for all."""
    clips, detector, rows = records(), Detector(), []
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    cv2.setNumThreads(1)
    print("| Clip | Ids | Persons | Never on a face | Jump | Second on a track |")
    for name in parser.parse_args().names or clips:
        tracker, faults = Tracker(detector), Faults()
        for (frame, _), labels in zip(read_clip(clips[name]), clips[name]["faces"], strict=True):
            faults.add(tracker.update(frame), labels)
        rows.append(faults.counts(clips[name]))
        print(f"| `{name}` |", *(f"{count} |" for count in rows[-1]))
    print("| All |", *(f"{sum(column)} |" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
