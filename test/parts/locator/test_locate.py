import cv2
import numpy as np
import pytest
from scenes import SMALL, changed, person, shot

from benchmarks.parts import is_located, proposed
from face_detection_situated import InputError
from face_detection_situated.evaluation.portraits import Portrait, displaced, portraits, scenes
from face_detection_situated.parts.locator.locate import locate_face
from face_detection_situated.parts.locator.prodigy import FORMS
from face_detection_situated.parts.normalisation import Layout, normalise
from face_detection_situated.simulation.rendering.people import stock_portrait

STOCK = Portrait(stock_portrait()[0], np.array([(222.0, 194), (306, 190), (266, 238), (268, 274)]))


@pytest.mark.parametrize("scale", [0.11, 0.2, 0.5, 1, 3])
@pytest.mark.parametrize("form", FORMS)
def test_a_face_of_any_size_is_located(scale, form):
    portrait = STOCK.scaled(scale)
    found = locate_face(portrait.image, form=form)
    assert portrait.errors(found.parts).max() < 0.25
    assert found.left_eye[0] < found.right_eye[0]
    assert list(found.evidence) == ["left_eye", "right_eye", "nose", "mouth", "springs"]


def test_grey_dim_and_strided_images_give_the_same_face():
    grey = cv2.cvtColor(STOCK.image, cv2.COLOR_BGR2GRAY)
    for image in (
        grey,
        grey[..., None],
        grey // 5,
        np.asfortranarray(grey),
        STOCK.image[..., ::-1],
    ):
        assert STOCK.errors(locate_face(image).parts).max() < 0.25


@pytest.mark.parametrize(
    "shape", [(1, 1), (3, 500), (17, 17), (900, 21), (256, 256), (200, 300, 3)]
)
def test_noise_and_blank_images_have_no_face(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for image in (noise, cv2.GaussianBlur(noise, (0, 0), 2), noise * 0):
        assert locate_face(image) is None


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="uint8"):
        locate_face(np.zeros((50, 50)))
    with pytest.raises(InputError, match="compromise"):
        locate_face(STOCK.image, form="neural")


def test_depth_gives_the_scale_and_unknown_depth_hides_nothing():
    taken = shot([person(1.0, 0.1, 1.3)], SMALL)
    frame, (x, y, width, height) = taken.frame, taken.true_boxes[0][0]
    for depth in (frame.depth, frame.depth * np.nan, np.zeros_like(frame.depth)):
        nose = locate_face(changed(frame, depth=depth)).nose
        assert x < nose[0] < x + width and y < nose[1] < y + height
    assert locate_face(changed(frame, depth=frame.depth * 4)) is None


@pytest.mark.slow
def test_unseen_people_are_located_and_empty_scenes_are_not(data):
    faces = [face for face in portraits("test", 80) if face.frontal]
    assert proposed(faces, 3).min() >= 0.95
    random = np.random.default_rng(0)
    assert np.mean([is_located(displaced(face, random)) for face in faces]) >= 0.9
    assert sum(bool(locate_face(scene)) for scene in scenes("tuning", 15)) == 0


@pytest.mark.parametrize("scale", [0.5, 4])
def test_normalising_puts_eyes_and_mouth_on_fixed_points(scale):
    parts = np.array([(60, 80), (100, 60), (88, 90), (100, 110)]) * scale
    image = np.zeros((round(200 * scale),) * 2 + (3,), np.uint8)
    for channel, point in enumerate(parts[[0, 1, 3]]):
        cv2.circle(
            image,
            point.astype(int).tolist(),
            round(6 * scale),
            (255 * np.eye(3)[channel]).tolist(),
            -1,
        )
    layout = Layout(96, 128)
    face = normalise(image, parts, layout)
    assert face.shape == (128, 96, 3)
    for channel, wanted in enumerate(layout.fixed_points):
        moments = cv2.moments(face[..., channel].copy())
        assert np.array([moments["m10"], moments["m01"]]) / moments["m00"] == pytest.approx(
            wanted, abs=0.3
        )
    landmarks = np.vstack([parts[:3], parts[3] - (8, -4), parts[3] + (8, -4)])
    assert np.array_equal(normalise(image, landmarks, layout), face)
    with pytest.raises(InputError, match="five landmarks"):
        normalise(image, parts * np.nan)
