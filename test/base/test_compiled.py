"""The cache of machine code, on a package of two small modules with the same `compiled.py`."""

import inspect
import os
import resource
import shutil
import subprocess
import sys

import pytest

from face_detection_situated.base import compiled

KERNEL = """
from base.compiled import kernel
from constants import STEP

@kernel
def add(number):
    return number + STEP

print(add(1), sum(add.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "base").mkdir()
    shutil.copy(inspect.getfile(compiled), tmp_path / "base")
    (tmp_path / "main.py").write_text(KERNEL)
    (tmp_path / "constants.py").write_text("STEP = 1")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def result_and_hits(**options):
        command = [sys.executable, "-B", tmp_path / "main.py"]
        return subprocess.check_output(command, env=environment, text=True, **options).split()

    assert result_and_hits() == ["2", "0"]
    return result_and_hits


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [("*.nbi", lambda data: b""), ("*.nbc", lambda data: data[:500] + bytes(500) + data[1000:])],
)
@pytest.mark.slow
def test_a_damaged_cache_heals(run, tmp_path, pattern, damage):
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [["2", "0"], ["2", "1"]]


@pytest.mark.slow
def test_compiling_is_announced_once_and_loading_is_not(run, tmp_path):
    announced = "import base.compiled, sys; base.compiled.announce_compiling(sys.stdout)"
    (tmp_path / "main.py").write_text(f"{announced}{KERNEL}add(1.5)")
    assert [run(), run()] == [[*compiled.COMPILING.split(), "2", "0"], ["2", "1"]]


@pytest.mark.slow
def test_a_change_in_another_file_is_seen_even_if_the_disk_was_full(run, tmp_path):
    (tmp_path / "constants.py").write_text("STEP = 5")
    room_for_the_index_alone = 2000, 2000
    full = run(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room_for_the_index_alone)
    )
    assert [full, run(), run()] == [["6", "0"], ["6", "0"], ["6", "1"]]


@pytest.mark.slow
def test_a_loaded_kernel_can_be_a_part_of_a_new_one(run, tmp_path):
    twice = "\nimport sys\nif sys.stdin.read(): print(kernel(lambda n: 2 * add(n))(3))"
    (tmp_path / "main.py").write_text(KERNEL + twice)
    assert [run(input=""), run(input="now")] == [["2", "0"], ["2", "1", "8"]]
