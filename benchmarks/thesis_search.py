"""The thesis's search experiment, and what a place prior does to the wait for the first face."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from benchmarks.thesis_scenes import Head, Room, Scene, any_adult, compose, place, rooms, scenes
from face_detection_situated import Detector, Frame, Settings
from face_detection_situated.detection.windows.levels import STEP, Levels
from face_detection_situated.evaluation.scoring import Tally, matches
from face_detection_situated.search.place_prior import PlacePrior
from face_detection_situated.search.subject import standing_adults

MODEL = "mixture"
WINDOW_SHARE = 0.95  # of a head's breadth
SPREADS = (2, 2.5, 3, 3.5, 4)

# Tables 5.2 and 5.3 for FM1: windows, faces of 182, false alarms, windows to the first and last.
THESIS = {
    ("A", None): (44_361_050, 180, 2156, 13_005, 94_549),
    ("B", 2): (7_906_227, 170, 265, 2983, 50_277),
    ("B", 2.5): (8_985_523, 173, 289, 3350, 51_845),
    ("B", 3): (9_985_674, 176, 347, 2997, 71_699),
    ("B", 3.5): (10_898_410, 177, 380, 2918, 66_443),
    ("B", 4): (11_751_417, 177, 405, 3974, 62_053),
    ("C", 2): (4_682_867, 151, 97, 4010, 26_243),
    ("C", 2.5): (5_256_959, 152, 104, 2722, 27_078),
    ("C", 3): (5_722_155, 153, 123, 2852, 30_322),
    ("C", 3.5): (6_111_064, 150, 126, 3017, 24_340),
    ("C", 4): (6_421_620, 145, 131, 3005, 22_077),
}


@dataclass
class Run:
    """What one kind of search did over a set of scenes."""

    tally: Tally = field(default_factory=Tally)
    found: list[bool] = field(default_factory=list)  # for each true face
    windows: int = 0
    firsts: list[int] = field(default_factory=list)
    lasts: list[int] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)  # milliseconds to the first true face


def run(detector: Detector, cases: Iterable[tuple[Scene, Frame]]) -> Run:
    """Search each frame to its end, counting every window classified."""
    result, model = Run(), detector._model
    for scene, frame in cases:
        faces, moments, start = [], [], time.process_time()
        for face in detector.search(frame):
            faces.append(face)
            if any(matches(face, label.box) for label in scene.labels):
                moments.append((model.tested, 1000 * (time.process_time() - start)))
        result.found += [face is not None for face in result.tally.add(faces, scene.labels)]
        result.windows += model.tested
        if moments:
            result.firsts.append(moments[0][0])
            result.waits.append(moments[0][1])
            result.lasts.append(moments[-1][0])
    return result


def feasible(room: Room, settings: Settings) -> tuple[int, int]:
    """Count, one by one and without `SearchSpace`, the windows in which a head could be.

    The second count tests only the farthest head that fits a window, as the thesis did.
    """
    levels = Levels(room.camera.width, room.camera.height)
    x, y, width = levels.boxes(np.flatnonzero(levels.exist())).T
    rays = room.camera.rays(np.column_stack([x, y]) - 0.5)
    rise, wall = rays @ room.ground.up / rays[:, 2], room.ideal[y.astype(int), x.astype(int)]
    least = WINDOW_SHARE * settings.min_head_breadth / STEP**0.5
    most = WINDOW_SHARE * settings.max_head_breadth * STEP**0.5
    possible = np.zeros(len(x), bool)
    for metres in np.linspace(least, most, 16):
        z = room.camera.fx * metres / width
        height = room.ground.height + rise * z
        upright = (height >= settings.min_face_height) & (height <= settings.max_face_height)
        possible |= upright & (z <= wall)
    return int(possible.sum()), int((upright & (z <= wall)).sum())


def _row(name: str, spread: float | None, result: Run, exhaustive: Run) -> str:
    kept = np.mean(np.array(result.found)[exhaustive.found])
    ours = [
        f"{result.windows / 1e6:.2f}",
        f"{np.mean(result.found):.1%}",
        f"{len(result.tally.false_alarms):,}",
        *(f"{np.median(counts):,.0f}" for counts in (result.firsts, result.lasts)),
    ]
    if theirs := THESIS.get((name, spread)):
        windows, faces, *counts = theirs
        theirs = f"{windows / 1e6:.2f}", f"{faces / 182:.1%}", *(f"{n:,}" for n in counts)
        ours = [f"{our} ({their})" for our, their in zip(ours, theirs, strict=True)]
    return f"| {name} | {spread or ''} | {' | '.join(ours)} | {kept:.1%} |"


def search_tables(count: int = 50) -> None:
    """Print tables 5.2 and 5.3, with the thesis's figures in brackets, and the cuts."""
    composed, detector = list(scenes(count)), Detector(MODEL)
    places = {id(scene.room): scene.room for scene in composed}
    measured = {key: room.mapped(room.measured) for key, room in places.items()}
    ideal = {key: room.mapped(room.ideal, 0.0) for key, room in places.items()}
    searches = {
        "B": lambda scene: scene.frame(measured[id(scene.room)]),
        "C": lambda scene: scene.frame(ideal[id(scene.room)]),
        "Live": lambda scene: scene.frame(live=scene.room.measured),
        "Live, ideal": lambda scene: scene.frame(live=scene.room.ideal),
    }
    exhaustive = run(detector, ((scene, Frame(scene.image)) for scene in composed))
    print(f"{len(composed)} images, {len(exhaustive.found)} faces\n")
    print(
        "| Search | Spread | Million windows | Recall | False alarms | Windows to the first face "
        "| To the last | A's faces kept |\n" + "| --- " * 8 + "|"
    )
    print(_row("A", None, exhaustive, exhaustive))
    sizes: dict[str, list[int]] = {name: [] for name in searches}
    for name, frame_of in searches.items():
        for spread in SPREADS:
            detector.settings = standing_adults(spread)
            result = run(detector, ((scene, frame_of(scene)) for scene in composed))
            sizes[name].append(result.windows)
            print(_row(name, spread, result, exhaustive), flush=True)

    counts = []
    for spread in SPREADS:
        each = {key: feasible(room, standing_adults(spread)) for key, room in places.items()}
        counts.append(np.sum([each[id(scene.room)] for scene in composed], axis=0))
    sizes["Feasible, by brute force"], sizes["The same, far end only"] = np.transpose(counts)
    print("\n| Windows | Cut, mean over the spreads | Thesis |\n| --- | --- | --- |")
    for name, windows in sizes.items():
        theirs = {"B": "4.48x", "C": "7.87x"}.get(name, "")
        print(f"| {name} | {np.mean(exhaustive.windows / np.array(windows)):.2f}x | {theirs} |")


def prior_table(count: int = 60) -> None:
    """Print the wait for the first face in rooms where people keep to three spots, or do not."""
    random, runs = np.random.default_rng(1), {}
    for room in (choices[0] for choices in rooms()):
        spots = place(room, lambda room=room: any_adult(room, random), 3)

        def regular(spots: list[Head] = spots) -> Head:
            spot = spots[random.integers(len(spots))]
            return Head(spot.centre + random.normal(0, (0.15, 0.05, 0.15)), spot.breadth)

        def stranger(room: Room = room) -> Head:
            return any_adult(room, random)

        lessons, usual, unusual = (
            [compose(room, place(room, draw, 1), random) for _ in range(count // 2)]
            for draw in (regular, regular, stranger)
        )
        detector, prior = Detector(MODEL), PlacePrior()
        for scene in lessons:
            prior.learn(scene.frame(), detector.detect(scene.frame()))
        for people, composed in (("At the usual spots", usual), ("Anywhere", unusual)):
            for detector.prior in (None, prior):
                detector.detect(composed[0].frame())
                result = run(detector, ((scene, scene.frame()) for scene in composed))
                runs.setdefault((people, detector.prior is not None), []).append(result)
    print("| People | Prior | Found | Windows to the first face | ms |\n" + "| --- " * 5 + "|")
    for (people, learnt), results in runs.items():
        found, firsts, waits = (
            np.concatenate([getattr(result, name) for result in results])
            for name in ("found", "firsts", "waits")
        )
        print(
            f"| {people} | {'learnt' if learnt else 'none'} | {found.sum()} of {len(found)} "
            f"| {np.median(firsts):,.0f} | {np.median(waits):.1f} |"
        )
