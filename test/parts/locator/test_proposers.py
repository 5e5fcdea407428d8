import cv2
import numpy as np
import pytest

from face_detection_situated.parts.directions import DOWN, LEFT, RIGHT, UP, shares, summed_votes
from face_detection_situated.parts.locator import control, proposers, zones
from face_detection_situated.parts.locator.prodigy import FORMS, Prodigy

Y, X = np.mgrid[:40, :60]


def rows_of(profile):
    return np.tile(np.uint8(profile), (30, 1))


def test_a_ridge_is_a_nose_line_and_a_groove_is_a_mouth_line():
    ridge = np.uint8(80 + 90 * np.exp(-((X - 20 - Y // 8) ** 2) / 8))
    points, starts = proposers.nose_lines(ridge)
    assert starts.tolist() == [0, 40]
    assert np.abs(points[:, 0] - 20 - points[:, 1] // 8).max() <= 1
    points, starts = proposers.mouth_lines(np.ascontiguousarray(~ridge.T))
    assert starts.tolist() == [0, 40]
    assert np.abs(points[:, 1] - 20 - points[:, 0] // 8).max() <= 1


def test_ripples_and_short_chains_propose_nothing():
    assert not proposers.row_peaks(np.float32(100 + X % 2)).any()
    marks = np.zeros((40, 60), np.uint8)
    marks[3:8, 10] = marks[3:9, 30] = 1
    points, starts = proposers.vertical_chains(marks)
    assert starts.tolist() == [0, 6] and set(points[:, 0]) == {30}


@pytest.mark.parametrize("side", [1, -1])
def test_a_side_lit_nose_is_found_at_its_plateau(side):
    image = rows_of(np.interp(np.arange(41), [0, 16, 20, 24, 40], [20, 36, 130, 130, 200])[::side])
    assert side * proposers.light_direction(np.float32(image))[15, 20] > proposers.LIGHT_MARGIN
    assert not len(proposers.nose_lines(image, side_lighting=False)[0])
    points, _ = proposers.nose_lines(image)
    assert len(points) == 30 and np.abs(points[:, 0] - 20).max() <= 1


def test_an_eye_needs_edges_all_round():
    image = np.uint8(200 - 150 * np.exp(-((X - 15) ** 2 + (Y - 22) ** 2) / 5))
    image[:, 40:] = 30
    assert proposers.eye_points(image).tolist() == [[15, 22]]


@pytest.mark.parametrize(
    ("ramp", "direction"), [(X, RIGHT), (-X, LEFT), (Y, DOWN), (-Y, UP), (X + Y, 4)]
)
def test_a_ramp_votes_for_one_direction(ramp, direction):
    table = summed_votes(np.uint8(2 * (ramp - ramp.min())))
    (found,) = shares(table, np.int32([[(10, 10, 20, 20)]]), 0.0)[0]
    assert found[direction] > 0.9 and np.count_nonzero(found) == 1


def test_shares_stay_exact_where_the_packed_sums_have_overflowed():
    image = np.random.default_rng(0).integers(0, 256, (300, 300), np.uint8)
    far = shares(summed_votes(image), np.int32([[(281, 281, 297, 297)]]), 0.0)
    near = shares(summed_votes(image[280:, 280:].copy()), np.int32([[(1, 1, 17, 17)]]), 0.0)
    assert np.array_equal(far, near)


def test_a_lips_zone_ends_where_the_direction_changes():
    profile = np.interp(np.abs(np.arange(41) - 20), [0, 2, 6], [40, 160, 40])
    table = summed_votes(np.ascontiguousarray(rows_of(profile).T))
    _, upper, _, _ = zones.mouth_zones(table, np.int32([(15, 20)]))[0]
    assert upper[3] == 20 and upper[1] == 20 - 2
    taller = cv2.resize(rows_of(profile).T, None, fx=1, fy=3)
    assert zones.mouth_zones(summed_votes(taller), np.int32([(15, 61)]))[0, 1, 1] == 61 - 3


@pytest.mark.parametrize("form", FORMS)
def test_each_form_separates_shares_whose_covariance_is_singular(form):
    random = np.random.default_rng(0)
    real, false = (random.dirichlet(mix, (500, 2)) for mix in ([9, 5, 1, 1, 1, 1, 1, 1], [2] * 8))
    means = np.array([real.mean(axis=0), false.mean(axis=0)])
    covariances = np.array([[np.cov(rows[:, z].T) for z in range(2)] for rows in (real, false)])
    assert np.linalg.matrix_rank(covariances[0, 0], 1e-12) == 7
    prodigy = Prodigy.of(means, covariances, form)
    assert np.mean(prodigy.ratios(np.float32(real)) > 0) > 0.95
    assert np.mean(prodigy.ratios(np.float32(false)) < 0) > 0.95
    joint = {"standard": 0, "compromise": 4 * 3, "vector": 8 * 7}[form]
    assert np.count_nonzero(prodigy.square) == 2 * (8 + joint)
    if form == "standard":
        spread = np.sqrt(np.diagonal(covariances, axis1=2, axis2=3))
        logs = -np.log(spread) - ((real[0] - means) / spread) ** 2 / 2
        assert prodigy.ratios(np.float32(real[:1]))[0] == pytest.approx(
            (logs[0] - logs[1]).sum(), abs=1e-2
        )


def test_the_control_loop_leaves_only_parts_that_make_a_face():
    eyes = np.int32([(14, 13), (26, 13), (64, 13), (76, 13), (114, 13)])
    noses, mouths = np.int32([(20, 20), (70, 20), (120, 20)]), np.int32([(20, 26), (120, 26)])
    points = [eyes, noses, mouths]
    alive = control.prune(points, [np.ones(len(p), bool) for p in points])
    assert [np.flatnonzero(mask).tolist() for mask in alive] == [[0], [1], [0], [0]]
    ratios = tuple(np.zeros(len(p), np.float32) for p in points)
    rows = control.combinations(tuple(points), ratios, tuple(alive))
    assert rows.tolist() == [[0, 1, 0, 0]]
    (stretch,) = control.stretches(tuple(points), np.int32([8, 8, 8]), rows)
    assert stretch == pytest.approx([8 / 14, 12, 0, 0, 7 / 12, 0, 13 / 12])
