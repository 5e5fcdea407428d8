import pytest

from face_detection_situated.ros.nodes.losses import Losses


def counted(batches, *, numbered):
    """The losses before each batch of frames, from a 30 Hz camera with some jitter."""

    def details(frame):
        sent = {"source_timestamp": frame * 33_333_333 + frame % 3 * 500_000}
        return sent | {"publication_sequence_number": frame} if numbered else sent

    losses = Losses(queue=2)
    return [losses.before([(b"", details(frame)) for frame in batch]) for batch in batches]


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize(
    ("batches", "lost"),
    [
        ([[5], [6], [7, 8], [9]], [0, 0, 0, 0]),
        ([[1], [2], [3], [4], [15, 16], [17]], [0, 0, 0, 0, 10, 0]),
        ([[1, 2], [6, 7], [11, 12], [14, 15]], [0, 3, 3, 1]),
        ([[8], [9], [1, 2]], [0, 0, 0]),
    ],
    ids=["keeping up", "one stall", "always behind", "a restarted publisher"],
)
def test_losses_are_counted_with_or_without_sequence_numbers(batches, lost, numbered):
    assert counted(batches, numbered=numbered) == lost


def test_without_numbers_a_camera_that_pauses_loses_nothing():
    assert counted([[1], [2], [3], [90], [91]], numbered=False) == [0] * 5
