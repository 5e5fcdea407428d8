import numpy as np

from face_detection_situated import Face, Frame
from face_detection_situated.evaluation.benchmark import FULL_PEER, PEER_NAMES, Benchmark
from face_detection_situated.evaluation.labelled import Label

TRUE, FALSE, TINY = (10, 10, 20, 20), (60, 60, 20, 20), (40, 40, 10, 10)


def finder(*scored):
    faces = [Face(box, score, np.zeros((5, 2))) for box, score in scored]
    return lambda frame: faces


def run(peers, **options):
    contenders = {"ours": finder((TRUE, 0.9))} | dict.fromkeys(PEER_NAMES, finder()) | peers
    benchmark = Benchmark(contenders, **options)
    benchmark.run(Frame(np.zeros((100, 100), np.uint8)), [Label(TRUE)])
    return benchmark


def test_the_tuned_peer_may_lower_or_raise_its_threshold():
    assert run({"YuNet x0.4": finder((TRUE, 0.52))}).tuned_peer("ours") == "YuNet x0.4"
    noisy = finder((TRUE, 0.9), (FALSE, 0.78))
    assert run({"YuNet x0.25": noisy, "YuNet x0.5": noisy}).tuned_peer("ours") == "YuNet x0.25"


def test_a_peer_that_no_threshold_makes_as_accurate_is_passed_over():
    peers = {"YuNet x0.25": finder((TRUE, 0.7), (FALSE, 0.75)), "YuNet x0.6": finder((TRUE, 0.7))}
    assert run(peers).tuned_peer("ours") == "YuNet x0.6"
    assert run({}).tuned_peer("ours") == FULL_PEER


def test_a_peers_row_counts_at_its_usual_threshold():
    result = run({FULL_PEER: finder((TRUE, 0.65), (FALSE, 0.55))}).results[FULL_PEER]
    assert (result.found, result.false_alarms) == (1, 0)


def test_a_box_narrower_than_any_label_can_be_is_no_false_alarm():
    peers = {FULL_PEER: finder((TINY, 0.9), (FALSE, 0.9))}
    assert run(peers).results[FULL_PEER].false_alarms == 2
    assert run(peers, min_false_width=16).results[FULL_PEER].false_alarms == 1
