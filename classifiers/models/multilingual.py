"""A multilingual sentence encoder, run with numpy alone.

Posts are short and few, so BERT's forward pass needs no runtime. The weights are mapped, not read: four fifths of them
are a vocabulary of which a post touches some dozens of rows.
"""

import json
import logging
import math
import os
from functools import cache
from pathlib import Path

import numpy as np

from rocm_triage.classifiers.models.encoder import ENCODER_VARIABLE
from rocm_triage.classifiers.models.features import Floats
from rocm_triage.classifiers.models.linear import softmax

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"  # the weights on which the intent model was fitted
LAYERS, HEADS, MAX_TOKENS = 12, 12, 128

log = logging.getLogger(__name__)


class MultilingualEncoder:
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        from tokenizers import Tokenizer

        self._weights = _map_safetensors(weights)
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)

    def encode(self, text: str) -> Floats:
        """The mean of the tokens' states, at unit length."""
        ids = self._tokenizer.encode(text).ids
        states = self._weights["embeddings.word_embeddings.weight"][ids]
        states += self._weights["embeddings.position_embeddings.weight"][: len(ids)]
        states += self._weights["embeddings.token_type_embeddings.weight"][0]
        states = self._normalise(states, "embeddings")
        for layer in range(LAYERS):
            states = self._layer(states, f"encoder.layer.{layer}")
        mean = states.mean(axis=0)
        unit: Floats = mean / np.linalg.norm(mean)
        return unit

    def _layer(self, states: Floats, name: str) -> Floats:
        query, key, value = (
            self._dense(states, f"{name}.attention.self.{part}").reshape(len(states), HEADS, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attention = softmax(query @ key.swapaxes(1, 2) / math.sqrt(query.shape[-1]))
        mixed = (attention @ value).swapaxes(0, 1).reshape(states.shape)
        states = states + self._dense(mixed, f"{name}.attention.output.dense")
        states = self._normalise(states, f"{name}.attention.output")
        wide = _gelu(self._dense(states, f"{name}.intermediate.dense"))
        return self._normalise(states + self._dense(wide, f"{name}.output.dense"), f"{name}.output")

    def _dense(self, states: Floats, name: str) -> Floats:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalise(self, states: Floats, name: str) -> Floats:
        centred = states - states.mean(axis=1, keepdims=True)
        scaled: Floats = centred / np.sqrt(centred.var(axis=1, keepdims=True) + 1e-12)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def load_encoder() -> MultilingualEncoder | None:
    """None when encoders are turned off, or, with one warning, when it cannot be had."""
    choice = os.environ.get(ENCODER_VARIABLE, "")
    # Whoever keeps the other encoder in a folder of their own wants no downloads.
    return None if choice.lower() == "none" else _load(may_download=not choice)


@cache
def _load(*, may_download: bool) -> MultilingualEncoder | None:
    try:
        return MultilingualEncoder(*(_fetch(name, may_download) for name in ("model.safetensors", "tokenizer.json")))
    except Exception as error:  # the hub, its HTTP client and the tokenizer share no base class
        log.warning("cannot load %s (%s); posts are read by their words alone", MODEL, type(error).__name__)
        return None


def _fetch(name: str, may_download: bool) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(MODEL, name, revision=REVISION), str):
        return Path(cached)
    if not may_download:
        raise FileNotFoundError(name)
    # Fails at once where there is no hub; the download itself would retry for long.
    get_hf_file_metadata(hf_hub_url(MODEL, name, revision=REVISION), timeout=5)
    return Path(hf_hub_download(MODEL, name, revision=REVISION))


def _map_safetensors(path: Path) -> dict[str, Floats]:
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        name: data[start:][slice(*entry["data_offsets"])].view(np.float32).reshape(entry["shape"])
        for name, entry in json.loads(data[8:start].tobytes()).items()
        if entry.get("dtype") == "F32"
    }


def _gelu(values: Floats) -> Floats:
    result: Floats = 0.5 * values * (1 + np.tanh(0.7978846 * (values + 0.044715 * values * values * values)))
    return result
