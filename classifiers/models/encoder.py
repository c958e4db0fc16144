"""Sentence embeddings: all-MiniLM-L6-v2 through ONNX Runtime, or a model of the user's choice."""

import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from rocm_triage.classifiers.models.features import Floats
from rocm_triage.data.errors import TriageError

Encoder = Callable[[str], Floats]  # gives a vector of about unit length

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
ENCODER_VARIABLE = "ROCM_TRIAGE_ENCODER"  # a folder that holds the default encoder's files, or "none"
DIMENSIONS = 384
STEP = np.float32(1 / 400)  # the default encoder's values are whole steps, so the store keeps them exactly in a byte

_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MAX_TOKENS = 128
_ANSWER_SECONDS = 5
_DOWNLOAD_SECONDS = 120
_RETRY_SECONDS = 900

log = logging.getLogger(__name__)
_loading = threading.Lock()


def load_encoder(name: str = DEFAULT_ENCODER) -> Encoder | None:
    """None when it is turned off, or, with one warning, when it cannot be had."""
    choice = os.environ.get(ENCODER_VARIABLE, "")
    if choice.lower() == "none":
        return None
    with _loading:
        try:
            if name != DEFAULT_ENCODER:
                return _sentence_transformer(name)
            return _onnx_encoder(Path(choice) if choice else _downloaded())
        except TriageError as error:
            _warn_once(name, str(error))
            return None


_warned: set[str] = set()


def _warn_once(name: str, cause: str) -> None:
    if name not in _warned:
        _warned.add(name)
        log.warning("no encoder: %s. Going on with words alone, which is a little less accurate", cause)


@cache
def _onnx_encoder(folder: Path) -> Encoder:
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # callers encode several texts at once, which scales better
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(folder / _FILES[0], options, providers=["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(str(folder / _FILES[1]))
    except Exception as error:  # both libraries raise direct subclasses of Exception
        raise TriageError(f"{folder} does not hold a usable {' and '.join(_FILES)}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)

    def encode(text: str) -> Floats:
        # One text a run: the network rescales by the range of its whole batch, so neighbours would change the result.
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        vector: Floats = np.clip(np.round(mean / np.linalg.norm(mean) / STEP), -127, 127) * STEP
        return vector

    return encode


@cache
def _sentence_transformer(name: str) -> Encoder:
    try:
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(name, device="cpu")
    except ImportError as error:
        raise TriageError(f"{name} needs the `semantic` extra of rocm-triage") from error
    except (OSError, ValueError) as error:
        raise TriageError(f"cannot load {name}") from error
    model.max_seq_length = _MAX_TOKENS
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
    if all(os.path.exists(folder / name) for name in _FILES):
        return folder
    problem = TriageError(f"cannot download {DEFAULT_ENCODER}; {ENCODER_VARIABLE} may name a folder that holds it")
    failed = root / "download-failed"  # spares the next commands the wait
    with suppress(OSError):
        if time.time() - failed.stat().st_mtime < _RETRY_SECONDS:
            raise problem
    try:
        root.mkdir(parents=True, exist_ok=True)
        _download()
    except Exception as error:  # the hub's client passes on the errors of whichever HTTP library it uses
        with suppress(OSError):
            failed.touch()
        raise problem from error
    return folder


def _download() -> None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    def fetch() -> None:
        for name in _FILES:
            hf_hub_download(DEFAULT_ENCODER, name, revision=_REVISION, cache_dir=_hub_cache())

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    url = hf_hub_url(DEFAULT_ENCODER, _FILES[0], revision=_REVISION)
    _within(_ANSWER_SECONDS, lambda: get_hf_file_metadata(url, timeout=_ANSWER_SECONDS))
    _within(_DOWNLOAD_SECONDS, fetch)


def _within(seconds: float, work: Callable[[], object]) -> None:
    """The client's own time-outs cover neither name look-ups nor its retries."""
    done: Future[object] = Future()

    def run() -> None:
        try:
            done.set_result(work())
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    done.result(seconds)
