import json
import logging

import numpy as np
import pytest

from rocm_triage.classifiers.intent import read_intent, training, triage_posts
from rocm_triage.classifiers.intent.model import load_intent_model
from rocm_triage.classifiers.models import multilingual
from rocm_triage.data.types.issues import Post


@pytest.fixture
def words_alone(monkeypatch):
    monkeypatch.setenv("ROCM_TRIAGE_ENCODER", "none")


@pytest.fixture
def encoder(monkeypatch):
    monkeypatch.delenv("ROCM_TRIAGE_ENCODER")
    return multilingual.load_encoder() or pytest.skip(f"{multilingual.MODEL} is not available")


def test_a_post_gives_its_intent_environment_and_known_failure(words_alone):
    [triage] = triage_posts([Post("5", "我的6700XT在ROCm 6.2上报错 HIP error: invalid device function")])
    assert (triage.ref, triage.intent.label, triage.environment.gfx) == ("x:5", "problem", ("gfx1031",))
    assert triage.findings[0].remedy
    assert triage.signatures[0].text == "HIP error: invalid device function"


@pytest.mark.parametrize(
    ("text", "gfx"),
    [("it hangs on my 6800", ("gfx1030",)), ("我的9070崩溃了", ("gfx1201",)), ("my 7600 hangs at step 6800", ())],
)
def test_a_bare_number_is_a_card_only_where_that_is_sure(words_alone, text, gfx):
    assert next(triage_posts([Post("5", text)])).environment.gfx == gfx


def test_handles_and_links_give_no_facts(words_alone):
    [triage] = triage_posts([Post("5", "@mi300x @gfx1100 ROCm crashed https://example.com/rocm-6.4.1")])
    assert (triage.environment.gfx, triage.environment.rocm) == ((), None)


@pytest.mark.parametrize("text", ["", "@a", "🙂", " " * 250_000, "`" * 250_000, "1" * 250_000], ids=len)
def test_a_text_with_no_words_is_no_problem(words_alone, text):
    intent = read_intent(text)
    assert (intent.label, intent.applied) == ("other", False)


def test_without_a_hub_it_warns_once_and_goes_on(monkeypatch, caplog):
    def unreachable(name, may_download):
        raise ConnectionError

    monkeypatch.delenv("ROCM_TRIAGE_ENCODER", raising=False)
    monkeypatch.setattr(multilingual, "_fetch", unreachable)
    multilingual._load.cache_clear()
    with caplog.at_level(logging.WARNING):
        labels = [read_intent(text).label for text in ("ROCm is awful garbage", "pytorch segfaults on my 7900")]
    multilingual._load.cache_clear()
    assert (labels, len(caplog.records)) == (["complaint", "problem"], 1)


def test_the_encoder_agrees_with_sentence_transformers(encoder):
    library = pytest.importorskip("sentence_transformers")
    texts = ["ROCm crashed again 🙃", "显卡识别不到", "word " * 300]
    expected = library.SentenceTransformer(multilingual.MODEL, device="cpu").encode(texts, normalize_embeddings=True)
    assert np.allclose([encoder.encode(text) for text in texts], expected, atol=2e-3)


def test_the_targets_hold_on_the_held_out_posts(encoder):
    scores = training.evaluate(training.read_examples(training.HELD_OUT_POSTS))["encoder"]
    assert scores["accuracy"] >= 0.75
    assert scores["outside_english"] >= 0.65
    assert scores["problems_found"] >= 0.90


def test_the_training_posts_are_marked_and_none_is_held_out():
    records = [json.loads(line) for line in training.TRAINING_POSTS.read_text("utf-8").splitlines()]
    held_out = {example.text for example in training.read_examples(training.HELD_OUT_POSTS)}
    assert {record["origin"] for record in records} == {"model-written"}
    assert sum(record["text"] in held_out for record in records) == 0


def test_a_trained_model_survives_saving(words_alone, tmp_path):
    posts = training.read_examples(training.TRAINING_POSTS)[::6]
    training.fit_model(posts).save(tmp_path / "intent.npz")
    model = load_intent_model(tmp_path / "intent.npz")
    assert sum(model.predict(post.text, None).label == post.intent for post in posts) > 0.9 * len(posts)


def test_cross_validation_tests_each_post_on_a_model_that_never_saw_it(words_alone):
    posts = training.read_examples(training.TRAINING_POSTS)[::8]
    assert 0.35 < training.cross_validate(posts, [], 2)["lexical"]["accuracy"] < 0.9
