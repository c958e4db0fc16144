import pytest

from rocm_triage.classifiers.models import encoder
from support.encoders import use_real_encoder


def test_like_texts_are_nearer_than_unlike_ones(monkeypatch):
    encode = use_real_encoder(monkeypatch)
    freeze, hang, typo = map(encode, ["the computer freezes", "my machine hangs", "a typo in the guide"])
    assert freeze.shape == (encoder.DIMENSIONS,)
    assert freeze @ freeze == pytest.approx(1, abs=0.02)
    assert freeze @ hang > freeze @ typo + 0.2
