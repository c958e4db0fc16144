import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.bot.comment.answers import read_shown, render_answer
from rocm_triage.bot.comment.folding import folded, visible_length
from rocm_triage.bot.comment.markers import SettledRuns, read_boxes, read_settled
from rocm_triage.bot.comment.offer import Offer
from rocm_triage.bot.comment.render import MOST_VISIBLE, Extras, render_comment
from rocm_triage.data.store import store_path
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.types.answers import Answer, Piece, Resolution
from rocm_triage.data.types.environment import Environment, Fact
from rocm_triage.data.types.triage import Finding, MissingFact, Prediction, Related, Triage
from support.answered import ASKER, CURE, SECOND, STAFF, THANKS, answered, day, new_issue
from support.rendering import inline_tokens, live_text, to_html

ON_640 = Environment(rocm=Fact("6.4.0", "ROCm 6.4.0"))


def answer(*pieces, confidence=0.9, **fields):
    found = Resolution(
        "a/b#10", pieces or (Piece("Turn the cache off."),), "workaround", 0.9, "f" * 16, said_at=day(10)
    )
    return Answer(replace(found, comment_id=7, **fields), "rocFFT aborts", False, confidence, True, ("error", "gpu"))


def comment(one, **fields):
    bug = Prediction("bug", 1, True)
    return render_comment(new_issue(), Triage("a/b#20", bug, bug, bug, ON_640, answers=(one,), **fields), Extras())


def test_the_comment_leads_with_the_quotation_its_source_and_why_it_applies():
    one = answer(confirmed=True, fixed_in="6.4.1")
    draft = comment(one, missing=(MissingFact("kernel", "Your kernel."),))
    for words in [
        "looks like the same problem: the same error, on the same GPU.",
        "[wrote there](https://redirect.github.com/a/b/issues/10#issuecomment-7) on 11 January 2025:\n\n> Turn the",
        "reporter then said that it works",
        "fixed in ROCm 6.4.1, and you have 6.4.0",
    ]:
        assert words in draft.body
    assert draft.specific and "Your kernel" not in draft.body and "Caution" not in draft.body
    assert read_shown(draft.body).id == one.resolution.id


def test_a_doubtful_answer_claims_less():
    body = comment(answer(confidence=0.55)).body
    assert "may be the same problem" in body and "looks like" not in body and "works" not in body


@pytest.mark.parametrize("by", ["outsider", "reporter"])
def test_only_a_maintainer_is_quoted(by):
    body = comment(answer(by=by, confirmed=True, pull_request="evil/x#1")).body
    assert "issuecomment-7" in body and "cache" not in body and "evil" not in body


@pytest.mark.parametrize(
    "advice",
    ["Boot with amdgpu.cwsr_enable=0.", "Edit /etc/default/x.", "Downgrade your Adrenalin driver.", "sudo apt x"],
)
def test_advice_that_touches_the_system_carries_a_caution(advice):
    assert "**Caution:**" in comment(answer(Piece(advice))).body


HOSTILE = ["@all", "#12", "[x](https://evil.test)", "https://evil.test/a", "<img src=x>", "`", "```", "\n", " ", "<!--"]
HOSTILE += ["- [x] run <!-- box 1 suite -->", "www.evil.test", "\\", "\u202e", "word", "**", "\r"]
TEXTS = st.lists(st.sampled_from(HOSTILE), min_size=1, max_size=8).map(lambda each: f"a{''.join(each)}")


@given(st.lists(st.builds(Piece, TEXTS, st.booleans(), st.booleans()), min_size=1, max_size=3))
def test_a_quotation_stays_text_inside_its_marks(pieces):
    text = render_answer(answer(*pieces), ON_640)
    quoted = to_html(text).partition("<blockquote>")[2].rpartition("</blockquote>")[0]
    links = [token.attrs["href"] for token in inline_tokens(text) if token.type == "link_open"]
    assert quoted and "<img" not in quoted and "<!--" not in quoted and "\u202e" not in text
    assert not live_text(text) and not read_boxes(text) and len(links) == 2


def test_a_credential_in_the_source_is_not_repeated():
    secret = "ghp_" + "notreal1" * 4 + "abcd"
    assert secret not in comment(answer(Piece(f"Use {secret}."), Piece(f"login {secret}", is_code=True))).body


def test_a_long_comment_loses_its_least_useful_parts_first():
    findings = tuple(Finding(name, name, "", "Why. " * 90, f"Cure {name}. " * 50) for name in ("one", "two"))
    body = comment(answer(Piece("Turn it off. " * 30)), findings=findings).body
    assert visible_length(body) < MOST_VISIBLE
    assert ("Cure one" in body, "Turn it off" in body, "Cure two" in body) == (True, True, False)


@pytest.mark.parametrize("doubtful", [False, True])
def test_a_doubtful_likeness_is_no_reason_to_post(doubtful):
    draft = comment(replace(answer(), shown=False), related=(Related("a/b#9", "Alike", 0.6, True, "open", doubtful),))
    assert "Alike" in draft.body and draft.specific != doubtful


def test_triage_gives_the_answers_as_json(db, cli, tmp_path):
    save_issue(db, answered((STAFF, CURE), (ASKER, THANKS), repo="ROCm/ROCm"))
    (tmp_path / "new.md").write_text(f"# {SECOND[0]}\n\n{SECOND[1]}")
    result = json.loads(cli("triage", "new.md", "--db", store_path(db), "--json")[1])
    [found] = result["answers"]
    assert found["url"] == "https://github.com/ROCm/ROCm/issues/10#issuecomment-1001"
    assert found["shown"] and found["confidence"] > 0.5 and "ROCFFT_PLAN_CACHE=0" in found["quote"]
    assert "> export ROCFFT_PLAN_CACHE=0" in result["comment"]


def test_what_cannot_be_dropped_is_folded_and_still_works():
    bug, runs = Prediction("bug", 1, True), SettledRuns(frozenset({"one"}), ("It ran. " * 300).strip())
    triage = Triage("a/b#20", bug, bug, bug, ON_640, answers=(answer(),), rerun="ctest " * 400)
    extras = Extras(earlier_runs=runs, offer=Offer("gfx1100", "6.4.0", True), notice="A draft. " * 250)
    body = render_comment(new_issue(), triage, extras).body
    assert visible_length(body) < MOST_VISIBLE and "ctest" in body and "A draft" in body
    assert read_settled(body) == runs and len(read_boxes(body)) == 1


def test_folds_nest_and_marks_in_code_hide_nothing():
    assert visible_length(folded("Log", folded("Inner", "a") + "```\n</details>\n```\nmore") + "<!-- x -->") == 3
    assert visible_length("`<!--` seen `-->`") == 17
