"""Tests go by words alone, unless they ask for the real encoder or for a stand-in that needs no download."""

import numpy as np

from rocm_triage.bot.classify import encoders
from rocm_triage.bot.config import ENCODER_VARIABLE
from rocm_triage.classifiers.models.encoder import DIMENSIONS, STEP
from rocm_triage.classifiers.models.features import hash_terms, words
from support.testbed import require


def use_real_encoder(monkeypatch):
    monkeypatch.delenv(ENCODER_VARIABLE, raising=False)
    require(encode := encoders.load_encoder(""), "the encoder, from the model hub")
    return encode


def use_word_encoder(monkeypatch):
    """Texts that share words get near vectors. Gives the list of the texts encoded so far."""
    encoded = []

    def encode(text):
        encoded.append(text)
        counts = np.bincount(hash_terms(words(text)) % DIMENSIONS, minlength=DIMENSIONS)
        steps = np.minimum(np.round(counts / (np.linalg.norm(counts) or 1) / STEP), 127)
        return (steps * STEP).astype(np.float32)

    monkeypatch.setenv(ENCODER_VARIABLE, "stand-in")
    monkeypatch.setattr(encoders, "onnx_encoder", lambda folder: encode)
    return encoded
