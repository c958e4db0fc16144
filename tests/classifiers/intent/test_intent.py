import json

import pytest

from rocm_triage.classifiers.intent import read_intent, training, triage_posts
from rocm_triage.classifiers.intent.model import load_intent_model
from rocm_triage.data.types.issues import Post


def test_a_post_gives_its_intent_environment_and_known_failure():
    [triage] = triage_posts([Post("5", "我的6700XT在ROCm 6.2上报错 HIP error: invalid device function")])
    assert (triage.ref, triage.intent.label, triage.environment.gfx) == ("x:5", "problem", ("gfx1031",))
    assert triage.findings[0].remedy
    assert triage.signatures[0].text == "HIP error: invalid device function"


@pytest.mark.parametrize(
    ("text", "gfx"),
    [("it hangs on my 6800", ("gfx1030",)), ("我的9070崩溃了", ("gfx1201",)), ("my 7600 hangs at step 6800", ())],
)
def test_a_bare_number_is_a_card_only_where_that_is_sure(text, gfx):
    assert next(triage_posts([Post("5", text)])).environment.gfx == gfx


def test_handles_and_links_give_no_facts():
    [triage] = triage_posts([Post("5", "@mi300x @gfx1100 ROCm crashed https://example.com/rocm-6.4.1")])
    assert (triage.environment.gfx, triage.environment.rocm) == ((), None)


@pytest.mark.parametrize("text", ["", "@a", "🙂", " " * 250_000, "`" * 250_000, "1" * 250_000], ids=len)
def test_a_text_with_no_words_is_no_problem(text):
    intent = read_intent(text)
    assert (intent.label, intent.applied) == ("other", False)


def test_the_targets_hold_on_the_held_out_posts():
    scores = training.evaluate(training.read_examples(training.HELD_OUT_POSTS))["lexical"]
    assert scores["accuracy"] >= 0.75
    assert scores["outside_english"] >= 0.65
    assert scores["problems_found"] >= 0.90


def test_the_training_posts_are_marked_and_none_is_held_out():
    records = [json.loads(line) for line in training.TRAINING_POSTS.read_text("utf-8").splitlines()]
    held_out = {example.text for example in training.read_examples(training.HELD_OUT_POSTS)}
    assert {record["origin"] for record in records} == {"model-written"}
    assert sum(record["text"] in held_out for record in records) == 0


def test_a_trained_model_survives_saving(tmp_path):
    posts = training.read_examples(training.TRAINING_POSTS)[::6]
    training.fit_model(posts).save(tmp_path / "intent.npz")
    model = load_intent_model(tmp_path / "intent.npz")
    assert sum(model.predict(post.text).label == post.intent for post in posts) > 0.9 * len(posts)


def test_cross_validation_tests_each_post_on_a_model_that_never_saw_it():
    posts = training.read_examples(training.TRAINING_POSTS)[::8]
    assert 0.35 < training.cross_validate(posts, [], 2)["lexical"]["accuracy"] < 0.9


@pytest.mark.parametrize(
    ("text", "intent"),
    [
        ("We run 512 MI300X in prod. RCCL all-reduce hangs since ROCm 7.2 and AMD has ignored our ticket", "problem"),
        ("I filed https://t.co/a in January and nobody has answered. You said every complaint.", "complaint"),
        ("Opened a ticket 3 months back, tumbleweeds. Does anybody work there?", "complaint"),
        ("Week 6 of asking AMD to look at my bug report", "complaint"),
        ("My issue from last year finally got fixed, thanks team", "praise"),
        ("Where do I file my bug report?", "question"),
    ],
)
def test_someone_who_was_left_waiting_is_complaining(text, intent):
    assert read_intent(text).label == intent
