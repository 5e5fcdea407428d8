import numpy as np
import pytest

from benchmarks.recognition import enrolled_face, orl, trials
from face_detection_situated import Detector, Face, Frame, InputError
from face_detection_situated.formats.image_file import read_image
from face_detection_situated.parts import correlation
from face_detection_situated.parts.enrolment import choose, views_in
from face_detection_situated.parts.gallery import Portrait
from face_detection_situated.parts.naming import Namer
from face_detection_situated.parts.pool import Pool, described


@pytest.fixture(scope="module")
def photo(data):
    """One of ORL's ten photos of a person, with a margin."""

    def read(who, number=0):
        image = read_image(sorted((data / "orl" / f"s{who}").iterdir())[number])
        return np.pad(image, 30, "edge")

    return read


@pytest.fixture(scope="module")
def views(photo, recognizer):
    detector = Detector()
    return lambda image: views_in(image, detector, recognizer)


@pytest.fixture(scope="module")
def people(photo, views, recognizer):
    def portraits(who):
        return [described(Portrait.of(views(photo(who, n))[0].picture), recognizer) for n in (0, 1)]

    return {"Ada": portraits(21), "Bob": portraits(22)}


class Scene:
    """Shows a namer photos, as a tracker's faces."""

    def __init__(self, namer):
        self.namer, self.now, self.detector = namer, 0.0, Detector()

    def show(self, image, ids, persons=None, frames=1, seconds=0.3):
        found = sorted(self.detector.detect(Frame(image)), key=lambda face: face.box[0])
        for _ in range(frames):
            faces = [
                Face(f.box, f.score, f.landmarks, id=i, person=p, head_pose=f.head_pose)
                for f, i, p in zip(found, ids, persons or [f"p{i}" for i in ids], strict=True)
            ]
            self.now += seconds
            self.namer.name(image, faces, self.now)
        return [(face.person, face.name) for face in faces]


@pytest.fixture
def scene(people, recognizer):
    return Scene(Namer("unused.json", people=people, recognizer=recognizer))


@pytest.mark.slow
def test_the_correlation_matcher_names_people_in_one_light(data, detector):
    rows = [correlation.signature(enrolled_face(image, detector)) for image in orl(tuning=False)]
    assert rows[0] @ rows[1] == pytest.approx(np.corrcoef(rows[:2])[0, 1], abs=1e-5)
    known, right, strangers = trials(np.inner(rows, rows))
    assert np.mean(right & (known >= correlation.MIN_SIMILARITY)) >= 0.95
    assert np.mean(strangers >= correlation.MIN_SIMILARITY) <= 0.05


@pytest.mark.parametrize("name", ["intel", "correlation"])
def test_photos_are_named_and_a_name_is_given_once(photo, people, network, detector, name):
    namer = Namer("unused.json", people=people, recognizer=network if name == "intel" else name)
    image = np.hstack([photo(22, 1), photo(30), photo(21, 0), photo(21, 5)])
    faces = sorted(detector.detect(Frame(image)), key=lambda face: face.box[0])
    namer.name(image, faces)
    assert [face.name for face in faces] == ["Bob", "unknown", "Ada", "unknown"]


def test_a_name_belongs_to_the_person_and_outlasts_a_track_and_a_bad_view(scene, photo):
    assert scene.show(photo(21, 4), ["a"]) == [("pa", "Ada")]
    turned_away = Face((0, 0, 9, 9), 1, np.zeros((5, 2)), id="b", person="pa")
    scene.namer.name(photo(21), [turned_away], scene.now + 20)
    assert turned_away.name == "Ada"


def test_the_face_corrects_the_trackers_person_either_way(scene, photo):
    assert scene.show(photo(30), ["a"], frames=3) == [("pa", "unknown")]
    assert scene.show(photo(30, 1), ["b"], frames=3) == [("pa", "unknown")]
    assert scene.show(photo(21, 4), ["c"], ["pa"], frames=8) == [("pc", "Ada")]
    both = np.hstack([photo(21, 4), photo(30)])
    assert scene.show(both, ["c", "d"], ["pa", "pd"], frames=8) == [
        ("pc", "Ada"),
        ("pa", "unknown"),
    ]
    scene.now += 100
    assert scene.show(photo(30), ["e"], frames=3) == [("pe", "unknown")]


def test_a_track_that_jumps_to_somebody_else_loses_its_name(scene, photo):
    assert scene.show(photo(21, 4), ["a"], frames=5)[0][1] == "Ada"
    assert scene.show(photo(22, 4), ["a"], frames=20)[0][1] == "Bob"


def test_somebody_who_is_forgotten_is_unknown_at_once(scene, photo, people):
    scene.show(photo(21, 4), ["a"])
    scene.namer.use({"Bob": people["Bob"]})
    face = Face((0, 0, 9, 9), 1, np.zeros((5, 2)), id="a", person="pa")
    scene.namer.name(None, [face], scene.now)
    assert (face.name, face.similarity) == ("unknown", 0)


def test_looks_are_rationed_however_many_come(scene, photo, monkeypatch):
    recognizer, looks = scene.namer.recognizer, []
    real, image = recognizer.describe, np.hstack([photo(who) for who in (21, 22, 23)])
    monkeypatch.setattr(recognizer, "describe", lambda p: looks.append(scene.now) or real(p))
    for group in range(10):
        scene.show(image, [f"{side}{group}" for side in "abc"], frames=15, seconds=1 / 30)
    assert len(looks) == len(set(looks)) and 8 <= len(looks) <= 3 + 150 / 20


def test_a_bystander_and_a_wrong_photo_are_left_out(views, photo, recognizer):
    photos = [photo(21, 0), np.hstack([photo(22), photo(21, 1)]), photo(23), photo(21, 2)]
    first, second, wrong, last = choose([*map(views, photos)], [], recognizer)
    assert wrong is None and min(first.vector @ second.vector, first.vector @ last.vector) > 0.5


def test_two_people_in_one_photo_need_something_to_tell_who_is_meant(views, photo, recognizer):
    both = [views(np.hstack([photo(22), photo(21, 1)]))]
    with pytest.raises(InputError, match="unclear who is meant"):
        choose(both, [], recognizer)
    known = views(photo(21))[0].vector
    assert choose(both, [known], recognizer)[0].vector @ known > 0.5


def test_more_is_asked_of_people_whom_the_recogniser_finds_alike(recognizer):
    random = np.random.default_rng(0)
    common, *own = np.linalg.qr(random.normal(size=(256, 9)))[0].T

    def alike(index):  # any two have a cosine of 0.55
        return 0.55**0.5 * common + 0.45**0.5 * own[index]

    vectors = {f"child {index}": alike(index) for index in range(5)} | {"adult": own[5]}
    people = {
        n: [Portrait(b"", recognizer.key, v.astype("<f2").tobytes())] for n, v in vectors.items()
    }
    pool = Pool(people, recognizer)
    assert pool.verdict(alike(6))[0] == "unknown" and pool.verdict(alike(1))[0] == "child 1"
    assert pool.verdict(0.55 * own[5] + 0.83 * own[7])[0] == "adult"
