import subprocess
import sys
from dataclasses import replace

import numpy as np
from scenes import SMALL, face_of, person, shot

from face_detection_situated import Detector, FacePipeline, InputError, PlacePrior, RoomMap
from face_detection_situated.geometry.poses import from_angles

TAKEN = shot([person(3.05, 0)], SMALL)
PLAIN = replace(TAKEN.frame, depth=None)


def test_it_tracks_warns_and_learns_where_faces_appear(tmp_path):
    pipeline = FacePipeline(Detector(prior=PlacePrior("map")), name="front")
    first, second = (pipeline.process(TAKEN.frame) for _ in range(2))
    assert face_of(first.faces, TAKEN).id == second.faces[0].id and not first.warnings
    pipeline.save_places(tmp_path / "places.json")
    assert PlacePrior.load(tmp_path / "places.json").familiarity([TAKEN.people[0].face]) > 0.5
    wrong_unit = replace(TAKEN.frame, depth=TAKEN.frame.depth * 1000)
    assert list(FacePipeline().process(wrong_unit).warnings) == ["depth"]


def test_its_room_map_is_placed_by_the_localiser_and_left_out_without_an_answer():
    in_map, room = from_angles((5, 2, 0), yaw=1), RoomMap(frame="map")
    room.add(np.full((240, 320), 0.8, np.float32), SMALL, in_map @ PLAIN.pose)
    (face,) = FacePipeline(room=room).process(PLAIN, lambda name, stamp: in_map).faces
    assert face.unexpected

    def lost(name, stamp):
        raise InputError(f"no transform to {name}")

    result = FacePipeline(room=room).process(PLAIN, lost)
    assert not result.faces[0].unexpected and result.warnings == {"room": "no transform to map"}


def test_importing_the_package_loads_neither_stereo_nor_the_locator():
    code = (
        "import sys, face_detection_situated as fds;"
        "heavy = lambda: sorted({w for w in ('stereo', 'locator', 'scipy.optimize')"
        " for name in sys.modules if w in name and name != 'cv2.stereo'});"
        "print(heavy()); fds.estimate_depth, fds.locate_face; print(heavy())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "[]\n['locator', 'stereo']\n"
