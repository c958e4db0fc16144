"""Sentence embeddings: all-MiniLM-L6-v2 through ONNX Runtime."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from rocm_triage.classifiers.models.features import Floats
from rocm_triage.data.errors import TriageError

Encoder = Callable[[str], Floats]  # gives a vector of about unit length
Embed = Callable[[str, str], Floats | None]  # takes an encoder's name and a text; None without that encoder

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
NETWORK_FILE, TOKENIZER_FILE = "onnx/model_quantized.onnx", "tokenizer.json"
DIMENSIONS = 384
STEP = np.float32(1 / 400)  # the default encoder's values are whole steps, so the store keeps them exactly in a byte
MAX_TOKENS = 128


def pack_vector(vector: Floats) -> bytes:
    return np.round(vector / STEP).astype(np.int8).tobytes()


def unpack_vector(packed: bytes) -> Floats:
    return np.frombuffer(packed, np.int8) * STEP


@cache
def onnx_encoder(folder: Path) -> Encoder:
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # callers encode several texts at once, which scales better
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(folder / NETWORK_FILE, options, providers=["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
    except Exception as error:  # both libraries raise direct subclasses of Exception
        raise TriageError(f"{folder} does not hold a usable {NETWORK_FILE} and {TOKENIZER_FILE}") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)

    def encode(text: str) -> Floats:
        # One text a run: the network rescales by the range of its whole batch, so neighbours would change the result.
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, inputs)[0][0].mean(axis=0)
        vector: Floats = np.clip(np.round(mean / np.linalg.norm(mean) / STEP), -127, 127) * STEP
        return vector

    return encode
