import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from scenes import face_of, person, shot

from face_detection_situated import Detector, InputError
from face_detection_situated.detection.yunet_file import cache_path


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
    assert not cache_path().parent.exists()


def test_a_fetched_file_is_used_by_name(fds, mirror, yunet):
    status, printed, _ = fds("models", "fetch", "--url", f"{mirror}/{yunet.name}")
    assert status == 0 and str(cache_path()) in printed
    taken = shot([person(2, 0)])
    assert face_of(Detector("yunet").detect(taken.frame), taken)


@pytest.mark.parametrize(("name", "cause"), [("README.md", "sha256"), ("missing", "404")])
def test_a_wrong_download_is_not_kept(refused, mirror, name, cause):
    assert cause in refused("models", "fetch", "--url", f"{mirror}/{name}")
    assert not cache_path().exists()


def test_a_wrong_model_is_named(tmp_path):
    (tmp_path / "other.onnx").write_bytes(b"not a network")
    for model, cause in [
        (tmp_path / "other.onnx", "not a YuNet"),
        (tmp_path / "missing.onnx", "does not exist"),
        ("biultin", "no model 'biultin'"),
    ]:
        with pytest.raises(InputError, match=cause):
            Detector(model)
