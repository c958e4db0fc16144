import socket
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from rocm_triage.bot.classify import encoders
from rocm_triage.bot.config import ENCODER_VARIABLE, Config
from support.encoders import use_real_encoder


@pytest.fixture
def use_hub(tmp_path, monkeypatch):
    """Call it with a port: the cache is then empty, and the hub is there."""

    def use(port):
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", f"http://127.0.0.1:{port}/{{filename}}")
        encoders._warn_once.cache_clear()

    return use


@pytest.fixture
def files():
    """A hub that serves `answer(name)`."""
    hub = SimpleNamespace(asked=[], answer=lambda name: b"<html>Please sign in</html>")

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            hub.asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(hub.answer(self.path[1:]))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        hub.port = server.server_port
        yield hub
        server.shutdown()


def test_it_is_downloaded_once(use_hub, files, monkeypatch):
    real, folder = use_real_encoder(monkeypatch), encoders._downloaded()
    files.answer = lambda name: (folder / name).read_bytes()
    use_hub(files.port)
    for _ in range(2):
        assert (encoders.load_encoder("")("it hangs") == real("it hangs")).all()
    assert len(files.asked) == 2


def test_a_silent_hub_costs_one_warning_and_is_not_asked_again_soon(use_hub, files, monkeypatch, caplog):
    monkeypatch.setattr(encoders, "_SILENT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as hub:
        use_hub(hub.getsockname()[1])
        assert (encoders.load_encoder(""), encoders.load_encoder("")) == (None, None)
    assert len(caplog.records) == caplog.text.count("cannot download") == 1
    use_hub(files.port)
    assert (encoders.load_encoder(""), files.asked) == (None, [])


def test_another_answer_than_the_model_is_not_kept(use_hub, files, tmp_path):
    use_hub(files.port)
    assert (encoders.load_encoder(""), len(files.asked)) == (None, 1)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["download-failed"]


def test_offline_asks_nobody(use_hub, files, monkeypatch):
    use_hub(files.port)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert (encoders.load_encoder(""), files.asked) == (None, [])


def test_the_variable_may_name_a_folder_and_one_without_the_files_is_named(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv(ENCODER_VARIABLE, str(tmp_path))
    assert encoders.load_encoder(Config().encoder) is None
    assert f"{tmp_path} does not hold" in caplog.text
