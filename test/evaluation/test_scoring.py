import json

import cv2
import numpy as np
import pytest

from face_detection_situated import Face, InputError
from face_detection_situated.evaluation.labelled import Label, read_examples
from face_detection_situated.evaluation.scoring import Tally
from face_detection_situated.simulation.rendering.people import stock_portrait


def face(x, width, score):
    return Face((x, 0, width, width), score, np.zeros((5, 2)))


def test_hits_repeats_wrong_sizes_and_ignored_faces():
    tally = Tally()
    labels = [Label((0, 0, 20, 20)), Label((50, 0, 20, 20), ignore=True), Label((90, 0, 20, 20))]
    tally.add([face(2, 20, 0.7), face(1, 20, 0.9), face(50, 20, 0.8), face(95, 9, 0.95)], labels)
    assert (tally.faces, tally.hits, tally.false_alarms) == (2, [0.9], [0.95, 0.7])
    assert [values.tolist() for values in tally.curve()] == [[1, 1, 2], [0, 0.5, 0.5]]


@pytest.mark.parametrize(
    "text",
    [
        "file,x,y,width,height\na.png,1.5,2,30,40\nb.png,,,,\n",
        "My labels\r\n\r\nImage;Top;Left;W;H\r\n;;;;\r\n a.png ;2;1,5;30;40\r\nb.png\r\n",
        '\ufeff"FILE"\t"X"\t"Y"\t"WIDTH"\t"HEIGHT"\tignore\n"a.png"\t1.5\t2\t30\t40\tFALSE\nb.png',
        '[{"file": "a.png", "faces": [{"Box": [1.5, 2, 30, 40]}]}, {"file": "b.png", "faces": []},'
        ' {"file": "unlabelled.png"}]',
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    (tmp_path / "labels").write_text(text, encoding="utf-8")
    found = {example.path.name: example.labels for example in read_examples(tmp_path / "labels")}
    assert found == {"a.png": [Label((1.5, 2, 30, 40))], "b.png": []}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.png,1,2,3,4", "no header"),
        ("file,x,y,w,h\na.png,1,2,three,4", "line 2"),
        ("file;x;y;w;h\na.png;1,200;2;3;4", "decimals or thousands"),
        ('[{"file": "a.png", "faces": [{"box": [1, 2]}]}]', "record 1"),
        ("file;x;y;w;h\na.png;1,5;2;3;4\na.png;1.200;2;3;4", "line 3.*decimals or thousands"),
        ("[]", "no labelled image"),
    ],
)
def test_wrong_labels_are_named(tmp_path, text, cause):
    (tmp_path / "labels").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_examples(tmp_path / "labels")


def test_evaluate_scores_and_plots(fds, tmp_path, yunet):
    cv2.imwrite(str(tmp_path / "a.png"), stock_portrait()[0])
    (tmp_path / "labels.csv").write_text("file,x,y,w,h\na.png,170,118,182,214\na.png,0,0,30,30")
    plot = tmp_path / "plot.png"
    _, printed, _ = fds(
        "evaluate", tmp_path / "labels.csv", "--peer", yunet, "--plot", plot, "--json"
    )
    assert [json.loads(line)["recall"] for line in printed.splitlines()] == [0.5, 0.5]
    assert cv2.imread(str(plot)).std() > 10
