import os
import socket
import subprocess
import sys

import pytest

from rocm_triage.classifiers.models import encoder

LOAD = """
from rocm_triage.classifiers.models import encoder
encoder._ANSWER_SECONDS = 1
print(encoder.load_encoder(), encoder.load_encoder())
"""


def test_like_texts_are_nearer_than_unlike_ones(monkeypatch):
    monkeypatch.delenv(encoder.ENCODER_VARIABLE, raising=False)
    encode = encoder.load_encoder()
    if encode is None:
        pytest.skip("the encoder cannot be downloaded")
    freeze, hang, typo = map(encode, ["the computer freezes", "my machine hangs", "a typo in the guide"])
    assert freeze.shape == (encoder.DIMENSIONS,)
    assert freeze @ freeze == pytest.approx(1, abs=0.02)
    assert freeze @ hang > freeze @ typo + 0.2


def test_a_silent_hub_costs_one_warning_and_is_not_asked_again_soon(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        environment = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}"}
        done = subprocess.run(
            [sys.executable, "-c", LOAD],
            env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.stdout == "None None\n"
    assert done.stderr.count("\n") == done.stderr.count("cannot download") == 1
    attempts = []
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.delenv(encoder.ENCODER_VARIABLE, raising=False)
    monkeypatch.setattr(encoder, "_download", lambda: attempts.append(1))
    assert encoder.load_encoder() is None
    assert not attempts


def test_a_folder_without_the_files_is_named(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv(encoder.ENCODER_VARIABLE, str(tmp_path))
    monkeypatch.setattr(encoder, "_warned", set())
    assert encoder.load_encoder() is None
    assert f"{tmp_path} does not hold" in caplog.text
