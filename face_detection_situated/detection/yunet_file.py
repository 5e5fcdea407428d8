"""Where the YuNet file is kept, and downloading it when the user asks."""

import hashlib
import os
from pathlib import Path

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import write_bytes

NAME = "yunet_n_dynamic.onnx"
URL = (
    "https://raw.githubusercontent.com/ShiqiYu/libfacedetection.train/"
    f"0047ac24afb1a50a0c6105001c89d1b5b805dbf1/onnx/{NAME}"
)
SHA256 = "104ee26c71d5c270ce79a6b3dced91c91013260d29a6bf18f9296c5b8c4c2b12"


def cache_path() -> Path:
    """Return where `fetch_yunet` puts the file."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "face_detection_situated" / NAME


def yunet_named(name: str) -> Path:
    """Return the fetched file for "yunet", or else the path that `name` is."""
    if name != "yunet":
        return Path(name).expanduser()
    if not cache_path().is_file():
        raise InputError("YuNet is not installed: run `fds models fetch`, or give its file's path")
    return cache_path()


def fetch_yunet(url: str = URL) -> Path:
    """Download YuNet, unless a good copy is there already, and return its path."""
    from http.client import HTTPException  # noqa: PLC0415 - slow to import, and seldom needed
    from urllib.request import urlopen  # noqa: PLC0415

    path = cache_path()
    if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == SHA256:
        return path
    try:
        with urlopen(url, timeout=30) as response:
            data = response.read(1 << 20)
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(f"cannot download {url}: {error}") from error
    if (digest := hashlib.sha256(data).hexdigest()) != SHA256:
        raise InputError(
            f"the file at {url} has the sha256 {digest}, not {SHA256}; it was not kept"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, data)
    return path
