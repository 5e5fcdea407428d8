import hashlib
import os
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from scenes import face_of, person, shot

from face_detection_situated import Detector, InputError
from face_detection_situated.cli import models
from face_detection_situated.formats.model_files import INTEL_FILES, YUNET_FILES
from face_detection_situated.parts.intel_network import IntelRecognizer
from face_detection_situated.parts.naming import Namer


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def mirror(yunet):
    handler = partial(SimpleHTTPRequestHandler, directory=yunet.parent)
    handler.func.log_message = lambda *_: None
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_nothing_downloads_unasked():
    with pytest.raises(InputError, match="fds models fetch"):
        Detector("yunet")
    assert not YUNET_FILES.paths[0].parent.exists()


def test_a_fetched_file_is_used_by_name(fds, mirror, yunet):
    status, printed, _ = fds("models", "fetch", "--url", f"{mirror}/{yunet.name}")
    assert status == 0 and str(YUNET_FILES.paths[0]) in printed
    taken = shot([person(2, 0)])
    assert face_of(Detector("yunet").detect(taken.frame), taken)


@pytest.mark.parametrize(("name", "cause"), [("README.md", "sha256"), ("missing", "404")])
def test_a_wrong_download_is_not_kept(refused, mirror, name, cause):
    assert cause in refused("models", "fetch", "--url", f"{mirror}/{name}")
    assert not YUNET_FILES.paths[0].exists()


def test_a_wrong_model_is_named(tmp_path):
    (tmp_path / "other.onnx").write_bytes(b"not a network")
    for model, cause in [
        (tmp_path / "other.onnx", "not a YuNet"),
        (tmp_path / "missing.onnx", "does not exist"),
        ("biultin", "no model 'biultin'"),
    ]:
        with pytest.raises(InputError, match=cause):
            Detector(model)


def test_one_command_fetches_both_networks(fds, mirror, network, monkeypatch, tmp_path):
    # The test copy is of another release than the one whose checksums are shipped.
    digests = {n: hashlib.sha384(network.with_name(n).read_bytes()) for n in INTEL_FILES.checksums}
    files = replace(INTEL_FILES, checksums={n: digest.hexdigest() for n, digest in digests.items()})
    monkeypatch.setitem(models._DOWNLOADS, "intel", files)
    with pytest.raises(InputError, match="run `fds models fetch`"):
        Namer(tmp_path / "people.json", people={})
    assert fds("models", "fetch", "--url", mirror)[0] == 0
    assert YUNET_FILES.installed and Namer(tmp_path / "people.json", people={}).recognizer.key
    files.paths[1].write_bytes(b"damaged")
    assert fds("models", "fetch", "--url", f"{mirror}/{network.name}")[0] == 0
    assert files.paths[1].read_bytes() == network.with_suffix(".bin").read_bytes()


def test_one_failed_download_does_not_stop_the_other(refused, mirror):
    complaint = refused("models", "fetch", "--url", mirror)
    assert "intel: " in complaint and "sha384" in complaint
    assert YUNET_FILES.installed and not any(path.exists() for path in INTEL_FILES.paths)


def test_a_wrong_recogniser_is_named(network, tmp_path):
    (tmp_path / "alone.xml").write_bytes(network.read_bytes())
    (tmp_path / "short.xml").write_bytes(network.read_bytes())
    (tmp_path / "short.bin").write_bytes(b"\0" * 100)
    for name, cause in [
        (tmp_path / "alone.xml", "alone.bin"),
        (tmp_path / "short.xml", "not an OpenVINO network"),
        (network.with_name("head-pose-estimation-adas-0001.xml"), "network"),
        ("intl", "no recognizer 'intl'"),
    ]:
        with pytest.raises(InputError, match=cause):
            Namer("people.json", people={}, recognizer=name)


@pytest.mark.slow
def test_the_runtime_keeps_no_telemetry(yunet, tmp_path):
    """With its telemetry on, ONNX Runtime writes a device id and a queue of events."""
    home = tmp_path / "home"
    home.mkdir()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_"))}
    program = (
        f"import os, face_detection_situated as f; f.Detector({str(yunet)!r}); "
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    subprocess.run([sys.executable, "-c", program], env=environment | {"HOME": home}, check=True)
    assert not [path for path in home.rglob("*") if "onnxruntime" in str(path).lower()]


def test_without_onnx_the_advice_keeps_the_numpy_that_is_installed(network, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=f"`pip install onnx numpy=={np.__version__}`"):
        IntelRecognizer(network)
