"""Other people's networks: where they are kept, and downloading them when the user asks."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import urljoin

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import write_bytes

MAX_DOWNLOAD = 8 << 20  # bytes


def file_suffix(url: str) -> str:
    """Return the suffix of the file that an address names, or nothing for a folder."""
    return (
        "" if url.endswith("/") else PurePosixPath(url.partition("://")[2].partition("/")[2]).suffix
    )


@dataclass(frozen=True)
class ModelFiles:
    """One network as its makers publish it.

    Attributes:
        name: What the user calls it.
        folder_url: Where its files are.
        algorithm: That of the checksums, by its name in `hashlib`.
        checksums: By file name. The first file is the one that is opened.
    """

    name: str
    folder_url: str
    algorithm: str
    checksums: dict[str, str]

    @property
    def paths(self) -> list[Path]:
        """Where `fetch` puts the files."""
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return [cache / "face_detection_situated" / name for name in self.checksums]

    @property
    def installed(self) -> bool:
        """Whether the files have been fetched."""
        return all(path.is_file() for path in self.paths)

    def named(self, name: str) -> Path:
        """Return the fetched file if `name` is this network's, or else the path that it is."""
        if name != self.name:
            return Path(os.path.expanduser(name))  # noqa: PTH111 - Path's raises on an unknown user
        if not self.installed:
            raise InputError(
                f"the network {name!r} is not installed: run `fds models fetch`, "
                "or give its file's path"
            )
        return self.paths[0]

    def fetch(self, url: str = "") -> None:
        """Download what is missing or damaged. `url` is a mirror's folder, or its first file."""
        urls = [f"{(url or self.folder_url).rstrip('/')}/{name}" for name in self.checksums]
        if file_suffix(url):
            urls = [url, *(urljoin(url, name) for name in list(self.checksums)[1:])]
        downloaded = {
            path: self._download(source, path)
            for path, source in zip(self.paths, urls, strict=True)
            if not path.is_file() or self._digest(path.read_bytes()) != self.checksums[path.name]
        }
        for path, data in downloaded.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_bytes(path, data)

    def _digest(self, data: bytes) -> str:
        return hashlib.new(self.algorithm, data).hexdigest()

    def _download(self, url: str, path: Path) -> bytes:
        from http.client import HTTPException  # noqa: PLC0415 - slow to import, and seldom needed
        from urllib.request import urlopen  # noqa: PLC0415

        try:
            with urlopen(url, timeout=30) as response:
                data: bytes = response.read(MAX_DOWNLOAD)
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(f"cannot download {url}: {error}") from error
        if (digest := self._digest(data)) != (wanted := self.checksums[path.name]):
            raise InputError(
                f"{url} has the {self.algorithm} {digest}, not {wanted}; it was not kept"
            )
        return data


YUNET_FILES = ModelFiles(
    "yunet",
    "https://raw.githubusercontent.com/ShiqiYu/libfacedetection.train/"
    "0047ac24afb1a50a0c6105001c89d1b5b805dbf1/onnx",
    "sha256",
    {"yunet_n_dynamic.onnx": "104ee26c71d5c270ce79a6b3dced91c91013260d29a6bf18f9296c5b8c4c2b12"},
)
INTEL_FILES = ModelFiles(
    "intel",
    "https://storage.openvinotoolkit.org/repositories/open_model_zoo/2023.0/models_bin/1/"
    "face-reidentification-retail-0095/FP16",
    "sha384",
    {
        "face-reidentification-retail-0095.xml": (
            "689fb39e94bbd0d22cfeeb9292d0b91ac753424a7ee2c0555070e4038a00bfca"
            "ad473b47303012b9a393027dbad0dbce"
        ),
        "face-reidentification-retail-0095.bin": (
            "6d51703e854509dafdab9dfc6b932136d301d95be6d52c9c23b5a4f5de1ffec8"
            "0e8d38b87e0e9556ad36f0dded1588ed"
        ),
    },
)
