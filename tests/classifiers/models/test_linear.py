import pytest

from rocm_triage.classifiers.labelling.cues import Cues
from rocm_triage.classifiers.labelling.evaluation import score_trials
from rocm_triage.classifiers.labelling.training import choose_threshold
from rocm_triage.classifiers.models.features import Space, character_terms, fit_space, word_terms
from rocm_triage.classifiers.models.linear import Head, fit_head, load_arrays, save_arrays
from rocm_triage.data.types.triage import Prediction


def document(text):
    return {"words": word_terms(text), "characters": character_terms(text)}


def trial(right, guess, confidence, applied=True):
    return {"kind": right}, {"kind": Prediction(guess, confidence, applied)}


def test_a_saved_head_gives_the_same_answers_and_holds_no_words(tmp_path):
    texts = {"it crashes": "bug", "it crashed again": "bug", "please add this": "wish", "please add that": "wish"}
    documents = [document(text) for text in texts]
    space = fit_space(documents, {"words": 1, "characters": 1})
    head = fit_head(space.matrix(documents), list(texts.values()))
    save_arrays(tmp_path / "m.npz", {**space.to_arrays(), **head.to_arrays("kind")})
    arrays = load_arrays(tmp_path / "m.npz")
    shares = Head.from_arrays(arrays, "kind").probabilities(Space.from_arrays(arrays).row(document("crashing")))
    assert shares["bug"] > 0.6
    assert shares == pytest.approx(head.probabilities(space.row(document("crashing"))), abs=0.01)
    assert not any(b"please" in array.tobytes().replace(b"\0", b"") for array in arrays.values())


def test_cues_match_endings_phrases_and_wildcards():
    cues = Cues({"symptom:hang": "hang, time out, freeze", "area:math-libs": "*blas*"})
    assert cues.count("hipBLASLt hangs, then timed out; it is freezing. A change of time.") == [3, 1]


def test_scores_separate_best_guesses_from_applied_labels():
    trials = [
        trial("bug", "bug", 0.9),
        trial("bug", "bug", 0.6, False),
        trial("bug", "docs", 0.9),
        trial("docs", "docs", 0.9),
    ]
    score = score_trials(trials)["kind"]
    assert (score.accuracy, score.coverage, score.precision) == (0.75, 0.75, pytest.approx(2 / 3))
    bug = score.labels["bug"]
    assert (bug.f1, bug.precision, bug.coverage, bug.confused_with) == (0.8, 1, pytest.approx(1 / 3), {"docs": 1})


def test_the_threshold_stops_where_precision_falls_and_is_out_of_reach_without_proof():
    trials = [trial("bug", "bug", 0.9)] * 10 + [trial("bug", "docs", 0.7)] * 5
    assert choose_threshold(trials, "kind", 0.9) == 0.9
    assert choose_threshold(trials[:2], "kind", 0.9) > 1
