"""A stand-in for the encoder, so that tests need no download."""

import numpy as np

from rocm_triage.classifiers.models import encoder
from rocm_triage.classifiers.models.features import hash_terms, words


def use_word_encoder(monkeypatch):
    """Texts that share words get near vectors. Gives the list of the texts encoded so far."""
    encoded = []

    def encode(text):
        encoded.append(text)
        counts = np.bincount(hash_terms(words(text)) % encoder.DIMENSIONS, minlength=encoder.DIMENSIONS)
        steps = np.minimum(np.round(counts / (np.linalg.norm(counts) or 1) / encoder.STEP), 127)
        return (steps * encoder.STEP).astype(np.float32)

    monkeypatch.setenv(encoder.ENCODER_VARIABLE, "stand-in")
    monkeypatch.setattr(encoder, "_onnx_encoder", lambda folder: encode)
    return encoded
