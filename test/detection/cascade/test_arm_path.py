"""The kernels as they are built for Arm, on any machine. `.ci/test_arm` runs the real code."""

import os
import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from llvmlite import binding as llvm
from scenes import raw_outputs

from face_detection_situated.base.simd.floats import BYTE_LANES
from face_detection_situated.detection.cascade.tile_networks import TileNetwork

pytestmark = pytest.mark.slow

TILES = 7
PROGRAM = f"""
import sys
from pathlib import Path

import numpy as np

from face_detection_situated.detection.cascade.convolution import _layer, run_tiles
from face_detection_situated.detection.cascade.tile_networks import TileNetwork

folder = Path(sys.argv[1])
layers, weights, *rest = TileNetwork("verifier").packed
results = np.empty(({TILES}, 15), np.float32)
run_tiles(layers, weights, np.load(folder / "pixels.npy"), *rest, results)
np.save(folder / "results.npy", results)
(folder / "layer.ll").write_text(_layer.inspect_llvm(_layer.signatures[0]))
"""
SHUFFLES = ("dup", "ext", "ins", "ld2", "rev", "tbl", "trn", "uzp", "zip")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The folder of a run on a processor that names no x86 feature."""
    folder = tmp_path_factory.mktemp("arm")
    size = TILES * TileNetwork("verifier").side ** 2 * 3 + BYTE_LANES
    np.save(folder / "pixels.npy", np.random.default_rng(0).integers(0, 256, size, np.uint8))
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(folder)}
    subprocess.run([sys.executable, "-c", PROGRAM, folder], env=os.environ | plain, check=True)
    return folder


@pytest.fixture(scope="module")
def blocks(built):
    """The instructions between each two labels of a layer's code for a Cortex-A76."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("aarch64-linux-gnu")
    machine = target.create_target_machine(cpu="cortex-a76", opt=3)
    # Numba's reference counting comes with the module, and is already specific to this machine.
    text = (built / "layer.ll").read_text().replace("linkonce_odr", "available_externally")
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    pieces = re.split(r"^\S+:.*$", machine.emit_assembly(module), flags=re.M)
    return [re.findall(r"^\t(\w\S*)\t(.*)", piece, re.M) for piece in pieces]


def spills_and_shuffles(block):
    return [
        (name, operands)
        for name, operands in block
        if name.startswith(SHUFFLES) or re.match(r"[qd]\d.*\[sp", operands)
    ]


def test_the_arm_layout_gives_this_machines_results(built):
    expected = raw_outputs("verifier", np.load(built / "pixels.npy"), TILES)
    # An x86 with no features does not fuse the depthwise filter's multiply-adds.
    assert np.load(built / "results.npy") == pytest.approx(expected, abs=0.01)


def test_the_matrix_loop_is_widening_multiply_adds(blocks):
    (loop,) = [block for block in blocks if "smlal" in dict(block)]
    counts = Counter(name for name, _ in loop)
    assert counts["smlal"] == counts["smlal2"] == 12
    assert spills_and_shuffles(loop) == []


def test_the_depthwise_filter_stays_in_registers(blocks):
    filters = [block for block in blocks if "fmla" in dict(block)]
    assert filters
    assert [each for block in filters for each in spills_and_shuffles(block)] == []
