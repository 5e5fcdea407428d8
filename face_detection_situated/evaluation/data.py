"""Where training, the benchmarks and the tests find the real data and the peer."""

import os
import zlib
from pathlib import Path

DATA = Path(os.environ.get("FDS_DATA") or Path(__file__).resolve().parents[3] / "shared" / "data")
YUNET = DATA.parent / "models" / "yunet_n_dynamic.onnx"
RECOGNIZER = YUNET.with_name("face-reidentification-retail-0095.xml")


def is_held_out(path: Path) -> bool:
    """Return whether a photo is in the tenth that no network is trained on."""
    return zlib.crc32(path.name.encode()) % 10 == 0
