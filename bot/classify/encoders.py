"""Gets the encoder that the configuration asks for. The default one is downloaded once."""

import hashlib
import logging
import os
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from rocm_triage.bot.config import ENCODER_VARIABLE
from rocm_triage.classifiers.models.encoder import (
    DEFAULT_ENCODER,
    MAX_TOKENS,
    NETWORK_FILE,
    TOKENIZER_FILE,
    Encoder,
    onnx_encoder,
)
from rocm_triage.classifiers.models.features import Floats
from rocm_triage.data.errors import TriageError

_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
# A proxy's sign-in page must not be kept for good as the model.
_SHA256 = {
    NETWORK_FILE: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    TOKENIZER_FILE: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_SILENT_SECONDS = 5
_RETRY_SECONDS = 900

log = logging.getLogger(__name__)
_loading = threading.Lock()


def embed(choice: str, name: str, text: str) -> Floats | None:
    encode = load_encoder(choice, name)
    return encode(text) if encode else None


@cache
def start_loading(choice: str) -> None:
    """ONNX Runtime sets a network up without holding the interpreter, so the caller can get on with its own start."""
    if choice.lower() != "none":
        import onnxruntime  # noqa: F401  (in the other thread, this would wait for its turn after every file)

        threading.Thread(target=load_encoder, args=[choice]).start()


def load_encoder(choice: str, name: str = DEFAULT_ENCODER) -> Encoder | None:
    """`choice` is `Config.encoder`. None when it is turned off, or, with one warning, when it cannot be had."""
    if choice.lower() == "none":
        return None
    with _loading:
        try:
            if name != DEFAULT_ENCODER:
                return _sentence_transformer(name)
            return onnx_encoder(Path(choice) if choice else _downloaded())
        except TriageError as error:
            _warn_once(str(error))
            return None


@cache
def _warn_once(cause: str) -> None:
    log.warning("no encoder: %s. Going on with words alone, which is a little less accurate", cause)


@cache
def _sentence_transformer(name: str) -> Encoder:
    try:
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(name, device="cpu")
    except ImportError as error:
        raise TriageError(f"{name} needs the `semantic` extra of rocm-triage") from error
    except (OSError, ValueError) as error:
        raise TriageError(f"cannot load {name}") from error
    model.max_seq_length = MAX_TOKENS
    busy = threading.Lock()  # its tokenizer cannot be shared by threads

    def encode(text: str) -> Floats:
        with busy:
            return np.asarray(model.encode(text, normalize_embeddings=True, show_progress_bar=False), np.float32)

    return encode


def _hub_cache() -> Path:
    """Where huggingface_hub keeps its files. Importing it to ask would slow every start."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    home = Path(os.environ.get("HF_HOME") or caches / "huggingface")
    return Path(os.environ.get("HF_HUB_CACHE") or home / "hub").expanduser()


def _downloaded() -> Path:
    root = _hub_cache() / f"models--{DEFAULT_ENCODER.replace('/', '--')}"
    folder = root / "snapshots" / _REVISION
    failed = root / "download-failed"  # spares the next commands the wait
    problem = f"cannot download {DEFAULT_ENCODER}; {ENCODER_VARIABLE} may name a folder that holds it"
    for name in _SHA256:
        if os.path.exists(folder / name):
            continue
        if os.path.exists(failed) and time.time() - failed.stat().st_mtime < _RETRY_SECONDS:
            raise TriageError(problem)
        try:
            _download(name, folder / name)
        except OSError as error:  # the errors of requests are among them
            with suppress(OSError):
                failed.touch()
            raise TriageError(problem) from error
    return folder


def _download(name: str, path: Path) -> None:
    """One request. The hub's own client tries again for minutes when the hub, or its file server, is silent."""
    import requests
    from huggingface_hub import constants, hf_hub_url

    path.parent.mkdir(parents=True, exist_ok=True)
    if constants.HF_HUB_OFFLINE:
        raise ConnectionError("HF_HUB_OFFLINE is set")
    content = requests.get(hf_hub_url(DEFAULT_ENCODER, name, revision=_REVISION), timeout=_SILENT_SECONDS).content
    if hashlib.sha256(content).hexdigest() != _SHA256[name]:
        raise ConnectionError(f"the answer is not {name}")
    partial = path.with_name(f".{os.getpid()}.partial")
    partial.write_bytes(content)
    partial.replace(path)
